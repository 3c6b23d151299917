"""λ's own dynamics: a shape that has been repeating itself will go on doing so."""

import numpy as np

LENGTH = 96
"""The frames of λ that are remembered."""
_SHORTEST, _OVERLAP = 6, 6


def next_coefficients(history: np.ndarray, shares: np.ndarray, ahead: int = 1) -> np.ndarray:
    """λ this many frames on: as it was a period earlier, if the history has a period; otherwise the last λ."""
    count = len(history)
    lags = np.arange(_SHORTEST, count - _OVERLAP + 1)
    if not len(lags) or not history.shape[1]:
        return history[-1]
    scaled = history * np.sqrt(shares)
    errors = np.array([np.square(scaled[lag:] - scaled[:-lag]).mean() for lag in lags])
    # A true period is a dip after a rise; a slow drift only rises.
    repeats = errors < 0.4 * np.maximum.accumulate(errors)
    period = lags[np.argmin(np.where(repeats, errors, np.inf))]
    return history[(ahead - 1) % period - period] if repeats.any() else history[-1]
