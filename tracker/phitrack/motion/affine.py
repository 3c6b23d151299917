"""The affine motion that most of a region's flow agrees with."""

import numpy as np

from phitrack.kernels import kernel


def fit_affine(sources: np.ndarray, where: np.ndarray, default: np.ndarray) -> np.ndarray:
    """The 2×3 map from each pixel `where` to its source, robustly; `default` if there are too few."""
    samples = _departures(sources, where, default, 5 if np.count_nonzero(where) > 1500 else 3)
    if len(samples) < 3:
        return default
    change = np.zeros((2, 3))
    change[:, 2] = np.sort(samples[:, 2:], axis=0)[len(samples) // 2]
    _reweighted_fit(samples, change)
    change[:, :2] += default[:, :2]
    return change


@kernel
def _departures(sources: np.ndarray, where: np.ndarray, linear: np.ndarray, stride: int) -> np.ndarray:
    """A row for some of the pixels: x, y, and the source less the linear map of those."""
    samples, count = np.empty(((where.shape[0] // stride + 1) * (where.shape[1] // stride + 1), 4)), 0
    for y in range(0, where.shape[0], stride):
        for x in range(0, where.shape[1], stride):
            if where[y, x]:
                samples[count, 0], samples[count, 1] = x, y
                for axis in range(2):
                    samples[count, 2 + axis] = sources[y, x, axis] - linear[axis, 0] * x - linear[axis, 1] * y
                count += 1
    return samples[:count]


@kernel
def _reweighted_fit(samples: np.ndarray, fit: np.ndarray) -> None:
    """Geman-McClure weights of shrinking width. A ridge keeps a thin region's fit close to a translation."""
    for width in (4.0, 2.0, 1.0, 1.0):
        n = x = y = xx = xy = yy = u = v = xu = yu = xv = yv = 0.0
        for i in range(len(samples)):
            px, py, su, sv = samples[i, 0], samples[i, 1], samples[i, 2], samples[i, 3]
            eu, ev = fit[0, 0] * px + fit[0, 1] * py + fit[0, 2] - su, fit[1, 0] * px + fit[1, 1] * py + fit[1, 2] - sv
            w = 1 / (1 + (eu * eu + ev * ev) / width**2) ** 2
            n, x, y, u, v = n + w, x + w * px, y + w * py, u + w * su, v + w * sv
            xx, xy, yy = xx + w * px * px, xy + w * px * py, yy + w * py * py
            xu, yu, xv, yv = xu + w * px * su, yu + w * py * su, xv + w * px * sv, yv + w * py * sv
        x, y = x / n, y / n
        xx, xy, yy = xx / n - x * x + 20, xy / n - x * y, yy / n - y * y + 20
        for axis, mean, by_x, by_y in ((0, u / n, xu / n, yu / n), (1, v / n, xv / n, yv / n)):
            cx, cy = by_x - x * mean, by_y - y * mean
            a, b = (yy * cx - xy * cy) / (xx * yy - xy * xy), (xx * cy - xy * cx) / (xx * yy - xy * xy)
            fit[axis, 0], fit[axis, 1], fit[axis, 2] = a, b, mean - a * x - b * y
