"""The principal modes of aligned distance functions."""

import numpy as np

from phitrack.shape.registration import BAND

MAX_MODES = 64


def modes_for_share(shares: np.ndarray, wanted: float) -> int:
    """The fewest leading modes that hold this share of the variance (Zhao et al., equation 5)."""
    return min(int(np.searchsorted(np.cumsum(shares), wanted - 1e-9)) + 1, len(shares))


def principal_modes(fields: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The modes, each one standard deviation long; their shares of the variance; each shape's coefficients.

    Pixels are weighted by how often a contour passes near, as the prior is only used there; unweighted, the first
    modes would describe the grid's empty corners. A randomised range finder keeps the work linear in the
    number of shapes, and is exact for a few of them.
    """
    count = len(fields)
    nearness = sum(1 / (1 + (field * np.float32(3 / BAND)) ** 2) for field in fields)
    centred = (fields - mean).reshape(count, -1)
    weighted = centred * np.ravel(nearness / count)
    probe = np.random.default_rng(0).standard_normal((count, min(count, MAX_MODES + 24)), np.float32)
    span = np.linalg.qr(probe)[0]
    for _ in range(2 if count > span.shape[1] else 0):
        span = np.linalg.qr(weighted @ (weighted.T @ span))[0]
    reduced = (span.T @ weighted).astype(float)
    eigenvalues, vectors = np.linalg.eigh(reduced @ reduced.T)
    # Variation of a few hundredths of a pixel is rounding, not shape.
    keep = np.flatnonzero(eigenvalues > max(0.2 * count, 1e-7 * eigenvalues[-1]))[::-1][: min(MAX_MODES, count - 1)]
    scores = span @ vectors[:, keep].astype(np.float32) * np.float32(np.sqrt(count))
    scores *= np.where(scores[np.abs(scores).argmax(0), np.arange(len(keep))] < 0, -1, 1)
    modes = (scores.T @ centred / count).reshape(len(keep), *mean.shape)
    return modes, eigenvalues[keep] / max(np.einsum("ij,ij->", weighted, weighted, dtype=float), 1e-9), scores
