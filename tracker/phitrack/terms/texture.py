"""The texture term: region densities in a nonlinearly diffused feature space (Rousson et al., section 5.3)."""

import cv2
import numpy as np

from phitrack.settings.papers import TextureSettings
from phitrack.settings.tracking import RegionSettings
from phitrack.terms.base import View
from phitrack.terms.region import Densities

_LEVELS = 32
_STEPS = 10


def texture_features(grey: np.ndarray) -> np.ndarray:
    """(I, I_x²/|∇I|, I_y²/|∇I|, I_x·I_y/|∇I|), [row, column, feature]. The paper misprints the last as I_xy/|∇I|."""
    intensity = grey.astype(np.float32)
    dy, dx = np.gradient(intensity)
    length = np.hypot(dx, dy) + 1e-6
    return np.dstack((intensity, dx * dx / length, dy * dy / length, dx * dy / length))


def diffuse(features: np.ndarray, time: float) -> np.ndarray:
    """∂u_i/∂t = div(∇u_i / √Σ|∇u_k|²): total variation flow, in which all the features share their edges.

    The steps are semi-implicit and split by axis, so they are stable at any length.
    """
    for _ in range(_STEPS):
        dy, dx = np.gradient(cv2.GaussianBlur(features, (0, 0), 0.7), axis=(0, 1))
        conductance = 2 * time / _STEPS / np.sqrt((dx * dx + dy * dy).sum(2) + 0.01)
        down = _along_rows(features.swapaxes(0, 1), conductance.T).swapaxes(0, 1)
        features = (_along_rows(features, conductance) + down) / 2
    return features


def _along_rows(values: np.ndarray, conductance: np.ndarray) -> np.ndarray:
    """One implicit step. The rows are laid end to end, unlinked, to make one tridiagonal system."""
    from scipy.linalg import solveh_banded

    links = np.pad((conductance[:, 1:] + conductance[:, :-1]) / 2, ((0, 0), (0, 1))).ravel()
    system = np.array([1 + links + np.roll(links, 1), -links])
    return solveh_banded(system, values.reshape(len(links), -1), lower=True).reshape(values.shape)


class Texture(Densities):
    """A non-parametric density for the intensity, and a Gaussian for each of the other three features."""

    def __init__(self, settings: TextureSettings, adaptation: RegionSettings) -> None:
        super().__init__(adaptation.model_copy(update={"weight": settings.weight}))
        self._time = settings.time
        self._cached: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def statistics(self, view: View, weights: np.ndarray) -> np.ndarray:
        """The histogram of intensity, then the sums of the other features and of their squares."""
        (levels, others), w = self._features(view), weights.ravel()
        return np.concatenate((np.bincount(levels, w, _LEVELS), w @ others, w @ others**2), dtype=np.float32)

    def log_odds(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        levels, others = self._features(view)
        statistics = np.array([sums / (sums[:_LEVELS].sum() + 1e-9) for sums in (inside, outside)])
        histograms, means, squares = np.split(statistics, [_LEVELS, _LEVELS + 3], axis=1)
        # Diffusion leaves a plain side with almost no variance, and the other would then claim all of the blurred rim.
        variances = np.maximum(squares - means**2, 0) + 0.25 * (means[0] - means[1]) ** 2 + 0.1
        logs = []
        for histogram, mean, variance in zip(histograms, means, variances, strict=True):
            density = np.convolve(histogram, [0.25, 0.5, 0.25], "same") + 0.01
            logs.append(np.log(density)[levels] - ((others - mean) ** 2 / variance + np.log(variance)).sum(1) / 2)
        return (logs[0] - logs[1]).clip(-4, 4).astype(np.float32).reshape(view.window.shape)

    def _features(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's bin of intensity, and its other features. One picture is diffused only once."""
        if self._cached is None or self._cached[0] is not view.image:
            features = diffuse(texture_features(view.grey), self._time).reshape(-1, 4)
            levels = (features[:, 0] * (_LEVELS / 256)).astype(int).clip(0, _LEVELS - 1)
            self._cached = view.image, levels, features[:, 1:]
        return self._cached[1:]
