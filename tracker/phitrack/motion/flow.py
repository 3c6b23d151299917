"""Optical flow between the last frame's window and this one's, and the two rigid motions that it holds."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numba import njit

from phitrack.geometry import Window
from phitrack.settings.tracking import MotionSettings

_CONSISTENT = 12
CLEARANCE = 8.0
"""Beyond this distance from the contour, in grid pixels, flow and colours are the background's alone."""


@dataclass(frozen=True)
class Flow:
    """Where each pixel of this window was in the last one."""

    before: np.ndarray
    """The last window's image."""
    now: np.ndarray
    sources: np.ndarray
    """[row, column, (x, y)], in the last window's grid."""
    last_phi: np.ndarray
    drift: np.ndarray
    """The affine map from this grid to the last that the prediction alone gives."""
    trust: float = 1.0
    """How far the object's motion is taken from its flow, and not from the prediction."""

    def carry(self, values: np.ndarray) -> np.ndarray:
        """Values on the last window, moved onto this one."""
        return cv2.remap(values, self.sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    @cached_property
    def phi(self) -> np.ndarray:
        """The last φ, carried."""
        return self.carry(self.last_phi)

    @cached_property
    def image(self) -> np.ndarray:
        """The last image, carried."""
        return self.carry(self.before)

    def brightening(self, white: float) -> float:
        """The factor by which the exposure has changed. Values near `white` are clipped, and say nothing."""
        now, before = (each[3::7, 3::7].astype(np.float32).ravel() for each in (self.now, self.image))
        usable = (np.minimum(now, before) > 15) & (np.maximum(now, before) < 0.92 * white)
        ratios = np.sort(now[usable] / before[usable])
        quarter = len(ratios) // 4
        return float(ratios[quarter:-quarter].mean()) if quarter > 10 else 1.0

    @cached_property
    def consistent(self) -> np.ndarray:
        """Where the carried image matches this one. Elsewhere something was covered, or the flow is wrong."""
        return cv2.blur(cv2.cvtColor(cv2.absdiff(self.image, self.now), cv2.COLOR_RGB2GRAY), (5, 5)) < _CONSISTENT

    @cached_property
    def of_object(self) -> np.ndarray:
        """The affine map from this grid to the last that fits the object's flow, for `Window.sample`."""
        fit = fit_affine(self.sources, (self.phi > 0.5) & self.consistent, self.drift)
        return self.drift + self.trust * (fit - self.drift)

    @cached_property
    def of_background(self) -> np.ndarray:
        """The same for the surroundings: the camera's motion."""
        return fit_affine(self.sources, (self.phi < -CLEARANCE) & self.consistent, self.drift)


def measure_flow(
    last: Window, before: np.ndarray, phi: np.ndarray, window: Window, image: np.ndarray, settings: MotionSettings
) -> Flow:
    """`last` is the last frame's window, already moved to where its content is expected now."""
    ratio = window.step / last.step
    drift = np.array([[ratio, 0, (window.x - last.x) / last.step], [0, ratio, (window.y - last.y) / last.step]])
    height, width = window.shape
    sources = np.empty((height, width, 2), np.float32)
    sources[..., 0], sources[..., 1] = np.arange(width), np.arange(height)[:, None]
    # DIS needs room for two patches at its finest scale.
    detail = min(settings.detail, (min(height, width) // (2 * settings.patch)).bit_length() - 1)
    if settings.flow and detail >= 0:
        matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        matcher.setFinestScale(detail)
        matcher.setPatchSize(settings.patch)
        matcher.setPatchStride(settings.patch // 2)
        matcher.setVariationalRefinementIterations(settings.smoothing)
        now, then = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (image, before))
        sources += matcher.calc(now, window.sample(then, drift), None)
    return Flow(before, image, cv2.transform(sources, drift), phi, drift)


def fit_affine(sources: np.ndarray, where: np.ndarray, default: np.ndarray) -> np.ndarray:
    """The map that fits most of the flow in a region, by reweighted least squares that start from its median."""
    stride = 4 if np.count_nonzero(where) > 1000 else 2
    rows, columns = np.nonzero(where[::stride, ::stride])
    if len(rows) < 3:
        return default
    points = np.stack((columns, rows)) * float(stride)
    shifts = sources[rows * stride, columns * stride].T - default[:, :2] @ points
    centre = points.mean(1)
    change = np.zeros((2, 3))
    change[:, 2] = np.sort(shifts)[:, len(rows) // 2]
    _reweighted_fit(points - centre[:, None], np.ascontiguousarray(shifts), change)
    return np.column_stack((default[:, :2] + change[:, :2], change[:, 2] - change[:, :2] @ centre))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _reweighted_fit(points: np.ndarray, shifts: np.ndarray, fit: np.ndarray) -> None:
    """Geman-McClure weights of shrinking width. A ridge keeps a thin region's fit close to a translation."""
    for width in (4.0, 2.0, 1.0, 1.0):
        n = x = y = xx = xy = yy = u = v = xu = yu = xv = yv = 0.0
        for i in range(points.shape[1]):
            px, py, su, sv = points[0, i], points[1, i], shifts[0, i], shifts[1, i]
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
