"""The texture term: region densities in a nonlinearly diffused feature space (Rousson et al., section 5.3)."""

import cv2
import numpy as np

from phitrack.kernels import kernel
from phitrack.settings.papers import TextureSettings
from phitrack.settings.tracking import RegionSettings
from phitrack.terms.base import View
from phitrack.terms.region import Densities

_LEVELS = 32
_STEPS = 10
_SUM = np.ones((1, 4), np.float32)


def texture_features(grey: np.ndarray) -> np.ndarray:
    """(I, I_x²/|∇I|, I_y²/|∇I|, I_x·I_y/|∇I|), [row, column, feature]. The paper misprints the last as I_xy/|∇I|."""
    intensity = grey.astype(np.float32)
    dy, dx = np.gradient(intensity)
    length = np.hypot(dx, dy) + 1e-6
    return np.dstack((intensity, dx * dx / length, dy * dy / length, dx * dy / length))


def diffuse(features: np.ndarray, time: float) -> np.ndarray:
    """∂u_i/∂t = div(∇u_i / √Σ|∇u_k|²): total variation flow, in which the four features share their edges.

    The steps are semi-implicit and split by axis, so they are stable at any length.
    """
    features = np.ascontiguousarray(features, np.float32)
    for _ in range(_STEPS):
        smooth = cv2.GaussianBlur(features, (5, 5), 0.7)
        dx, dy = (cv2.Sobel(smooth, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
        conductance = 2 * time / _STEPS / np.sqrt(cv2.transform(dx * dx + dy * dy, _SUM) + 0.01)
        across = _down_columns(cv2.transpose(features), cv2.transpose(conductance))
        features = cv2.addWeighted(_down_columns(features.copy(), conductance), 0.5, cv2.transpose(across), 0.5, 0)
    return features


@kernel
def _down_columns(features: np.ndarray, conductance: np.ndarray) -> np.ndarray:
    """One implicit step, in place, by Thomas's algorithm on all columns at once. LAPACK takes them one by one."""
    height, width = conductance.shape
    passed = np.zeros((height, width), np.float32)  # The share of the next row's result in each pixel's.
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            up = np.float32((y - above) / 2) * (conductance[above, x] + conductance[y, x])
            down = np.float32((below - y) / 2) * (conductance[below, x] + conductance[y, x])
            share = np.float32(1) / (np.float32(1) + up + down - up * passed[above, x])
            passed[y, x] = down * share
            for k in range(4):
                features[y, x, k] = (features[y, x, k] + up * features[above, x, k]) * share
    for y in range(height - 2, -1, -1):
        for x in range(width):
            for k in range(4):
                features[y, x, k] += passed[y, x] * features[y + 1, x, k]
    return features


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
        """From a Gaussian of each feature on each side."""
        levels, others = self._features(view)
        statistics = np.array([sums / (sums[:_LEVELS].sum() + 1e-9) for sums in (inside, outside)])
        histograms, means, squares = np.split(statistics, [_LEVELS, _LEVELS + 3], axis=1)
        # Diffusion leaves a plain side with almost no variance, and the other would then claim all of the blurred rim.
        variances = np.maximum(squares - means**2, 0) + 0.25 * (means[0] - means[1]) ** 2 + 0.1
        logs = []
        for histogram, mean, variance in zip(histograms, means, variances, strict=True):
            density = np.convolve(histogram, [0.25, 0.5, 0.25], "same") + 0.01
            logs.append(np.log(density)[levels] - ((others - mean) ** 2 @ (1 / variance) + np.log(variance).sum()) / 2)
        return (logs[0] - logs[1]).clip(-4, 4).astype(np.float32).reshape(view.window.shape)

    def _features(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's bin of intensity, and its other features. One picture is diffused only once."""
        if self._cached is None or self._cached[0] is not view.image:
            features = diffuse(texture_features(view.grey), self._time).reshape(-1, 4)
            levels = (features[:, 0] * (_LEVELS / 256)).astype(int).clip(0, _LEVELS - 1)
            self._cached = view.image, levels, features[:, 1:]
        return self._cached[1:]
