"""Densities of appearance for object and background that vary across the picture."""

import numpy as np

from phitrack.segmentation.grid import SearchGrid

COLOURS = 64
_CELLS = 12
_BANDWIDTH = 0.15  # in appearance, whose total variance is about one
_NEAR_RADIUS = 0.33  # in box sides
_FAR_WEIGHT = 0.05  # the weight of pixels that are not nearby
_DENSITY_FLOOR = 0.05


class SearchDensities:
    """The grid reduced to a few appearances and cells, so that estimating densities again costs one histogram."""

    def __init__(self, grid: SearchGrid) -> None:
        height, width = grid.window.shape
        centres, labels = _cluster(grid.features.reshape(height * width, -1))
        self.labels = labels.reshape(height, width)
        cells = (np.arange(height) * _CELLS // height)[:, None] * _CELLS + np.arange(width) * _CELLS // width
        self._bins = cells * COLOURS + self.labels
        places = np.indices((_CELLS, _CELLS)).reshape(2, -1).T * (height, width) / (_CELLS * grid.side)
        self._near = _affinity(places, _NEAR_RADIUS) + _FAR_WEIGHT
        self._alike = _affinity(centres, _BANDWIDTH)
        self._alike /= self._alike.sum(1, keepdims=True)
        self._all = self._histograms(np.ones((height, width)))

    def log_odds(self, inside: np.ndarray) -> np.ndarray:
        """log p_in / p_out of each pixel's appearance, given how likely each pixel is to be the object's."""
        within = self._histograms(inside)
        p_in, p_out, p_any = (h / (h.sum(1, keepdims=True) + 1e-6) for h in (within, self._all - within, self._all))
        floor = _DENSITY_FLOOR * p_any + 1e-5
        return np.log((p_in + floor) / (p_out.clip(0) + floor), dtype=np.float32).ravel()[self._bins]

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weighted mean of the values over all the pixels that look like each pixel."""
        sums, totals = (np.bincount(self.labels.ravel(), w.ravel(), COLOURS) for w in (values * weights, weights))
        return (sums / (totals + 5)).astype(np.float32)[self.labels]

    def _histograms(self, weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(self._bins.ravel(), weights.ravel(), _CELLS**2 * COLOURS).astype(np.float32)
        return self._near @ counts.reshape(-1, COLOURS) @ self._alike


def _affinity(points: np.ndarray, width: float) -> np.ndarray:
    lengths = (points**2).sum(1)
    squares = (lengths[:, None] + lengths - 2 * points @ points.T) / width**2
    return np.exp(-0.5 * squares.clip(0, 60), dtype=np.float32)


def _cluster(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """k-means with a seed of its own: OpenCV's draws on a generator that the whole thread shares."""
    sample = points[np.random.default_rng(0).integers(len(points), size=len(points) // 10 + COLOURS)]
    centres = sample[:COLOURS]

    def nearest(some: np.ndarray) -> np.ndarray:
        return (some @ (-2 * centres.T) + (centres**2).sum(1)).argmin(1)

    for _ in range(3):
        members = np.eye(COLOURS, dtype=np.float32)[nearest(sample)]
        centres = (members.T @ sample + 1e-3 * centres) / (members.sum(0)[:, None] + 1e-3)
    return centres, nearest(points)
