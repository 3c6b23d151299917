"""Optical flow between the last frame's window and this one's, and the two rigid motions that it holds."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from phitrack.geometry import Window
from phitrack.kernels import kernel
from phitrack.motion.affine import fit_affine
from phitrack.settings.tracking import MotionSettings

_NOTICEABLE = 0.015
"""A smaller change of exposure is more likely the flow's error, and the densities can follow it anyway."""
_UNCHANGED = 0.008
"""Where no channel's mean has changed by more, nothing noticeable has happened."""
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_CONSISTENT = 12
_TEXTURED = 12
"""Grey levels across a patch."""
_ENOUGH_TEXTURE = 0.2
"""The share of an object that must have measurable flow, for its motion to be taken wholly from that."""
_MISMATCH = 12.0
"""The mean difference in grey levels at which a match has faded to 1/e."""
_SMALLEST_SIDE = 32
_PATCH = np.ones((5, 5), np.uint8)
CLEARANCE = 8.0
"""Beyond this distance from the contour, in grid pixels, flow and colours are the background's alone."""


@dataclass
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

    def brightening(self, white: float) -> np.ndarray:
        """The factor by which each channel has changed. Values near `white` are clipped, and say nothing."""
        if all(abs(a - b) <= _UNCHANGED * b for a, b in zip(cv2.mean(self.now), cv2.mean(self.image), strict=True)):
            return np.ones(3)
        now, before = (each.reshape(-1, 3)[::37].astype(np.float32) for each in (self.now, self.image))
        usable = ((np.minimum(now, before) > 15) & (np.maximum(now, before) < 0.92 * white)).all(axis=1)
        ratios = now[usable] / before[usable]
        if len(ratios) < 40:
            return np.ones(3)
        exposures, quarter = ratios @ _LUMA, len(ratios) // 4
        middle = np.sort(exposures)[quarter:-quarter]
        exposed = abs(middle.mean() - 1) > max((middle[-1] - middle[0]) / 3, _NOTICEABLE)
        low, balance, high = np.sort(ratios / exposures[:, None], axis=0)[quarter::quarter][:3]
        # Wrong flow scatters the ratios, where a new exposure or balance moves them all alike.
        rebalanced = (np.abs(balance - 1) > np.maximum(high - low, _NOTICEABLE)).any()
        return (balance if rebalanced else np.ones(3)) * (middle.mean() if exposed else 1)

    @cached_property
    def consistent(self) -> np.ndarray:
        """Where the carried image matches this one. Elsewhere something was covered, or the flow is wrong."""
        return cv2.blur(cv2.cvtColor(cv2.absdiff(self.image, self.now), cv2.COLOR_RGB2GRAY), (5, 5)) < _CONSISTENT

    @cached_property
    def measurable(self) -> np.ndarray:
        """Where the flow can be trusted. In a flat area any flow is consistent, so there must be texture too."""
        grey = cv2.cvtColor(self.now, cv2.COLOR_RGB2GRAY)
        return self.consistent & (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _PATCH) > _TEXTURED)

    @cached_property
    def with_background(self) -> np.ndarray:
        """Where the flow is the background's, and clearly not the object's."""
        return self.measurable & _nearer(self.sources, self.of_background, self.of_object)

    @cached_property
    def of_object(self) -> np.ndarray:
        """The affine map from this grid to the last that fits the object's flow, for `Window.sample`."""
        inside = self.phi > 0.5
        where = inside & self.measurable
        share = np.count_nonzero(where) / (np.count_nonzero(inside) or 1)
        trust = self.trust * min(share / _ENOUGH_TEXTURE, 1)
        return self.drift + trust * (fit_affine(self.sources, where, self.drift) - self.drift)

    @cached_property
    def of_background(self) -> np.ndarray:
        """The same for the surroundings: the camera's motion."""
        return fit_affine(self.sources, (self.phi < -CLEARANCE) & self.consistent, self.drift)

    @property
    def own_speed(self) -> float:
        """How far the object has moved against its surroundings, in grid pixels, at the window's centre."""
        centre = (self.now.shape[1] / 2, self.now.shape[0] / 2, 1)
        return float(np.hypot(*(self.of_object - self.of_background) @ centre))


def measure_flow(
    last: Window, before: np.ndarray, phi: np.ndarray, window: Window, image: np.ndarray, settings: MotionSettings
) -> Flow:
    """`last` is the last frame's window, already moved to where its content is expected now."""
    ratio = window.step / last.step
    drift = np.array([[ratio, 0, (window.x - last.x) / last.step], [0, ratio, (window.y - last.y) / last.step]])
    shifts = np.zeros((*window.shape, 2), np.float32)
    # DIS needs room for two patches at its finest scale.
    detail = min(settings.detail, (min(window.shape) // (2 * settings.patch)).bit_length() - 1)
    if settings.flow and detail >= 0:
        now, then = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (image, before))
        shifts = dense_flow(now, window.sample(then, drift), detail, settings.patch, settings.smoothing)
    return Flow(before, image, cv2.transform(destinations(shifts), drift), phi, drift)


def dense_flow(grey: np.ndarray, other: np.ndarray, detail: int, patch: int = 8, smoothing: int = 0) -> np.ndarray:
    """How far each pixel is from its match in the other image, by DIS. `MotionSettings` explains the options."""
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    matcher.setFinestScale(detail)
    matcher.setPatchSize(patch)
    matcher.setPatchStride(patch // 2)
    matcher.setVariationalRefinementIterations(smoothing)
    return matcher.calc(grey, other, None)  # type: ignore[call-overload]


def carry_outline(
    source: np.ndarray, phi: np.ndarray, placing: np.ndarray, image: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Bend an outline from its `source` picture onto an image that may be many frames away.

    `placing` is the affine map from the image to the source that is already known. Gives each pixel's side, from −1
    (outside) to 1, and how well the two pictures match round it, from 0 to 1.
    """
    if min(image.shape[:2]) < _SMALLEST_SIDE:
        return np.zeros(image.shape[:2], np.float32), np.zeros(image.shape[:2], np.float32)
    now, then = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (image, source))
    placed = Window(0, 0, 1, now.shape[1], now.shape[0]).sample(then, placing)
    sources = cv2.transform(destinations(dense_flow(now, placed, detail=1)), placing)
    level, carried = (
        cv2.remap(each, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for each in (phi, source)
    )
    mismatch = cv2.boxFilter(cv2.cvtColor(cv2.absdiff(carried, image), cv2.COLOR_RGB2GRAY), cv2.CV_32F, (11, 11))
    return np.tanh(2 * level), np.exp(mismatch / np.float32(-_MISMATCH))


@kernel
def destinations(shifts: np.ndarray) -> np.ndarray:
    """Each pixel's (x, y) plus its shift, in place."""
    for y in range(shifts.shape[0]):
        for x in range(shifts.shape[1]):
            shifts[y, x, 0] += x
            shifts[y, x, 1] += y
    return shifts


@kernel
def _nearer(sources: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Where the flow is much nearer to one affine motion than to the other."""
    nearer = np.empty(sources.shape[:2], np.bool_)
    for y in range(sources.shape[0]):
        for x in range(sources.shape[1]):
            first = second = 0.0
            for axis in range(2):
                first += (one[axis, 0] * x + one[axis, 1] * y + one[axis, 2] - sources[y, x, axis]) ** 2
                second += (other[axis, 0] * x + other[axis, 1] * y + other[axis, 2] - sources[y, x, axis]) ** 2
            nearer[y, x] = 4 * first + 0.25 < second
    return nearer
