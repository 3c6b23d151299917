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
_CONSISTENT = 12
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

    def brightening(self, white: float) -> float:
        """The factor by which the exposure has changed. Values near `white` are clipped, and say nothing."""
        now, before = (each.ravel()[::89].astype(np.float32) for each in (self.now, self.image))
        usable = (np.minimum(now, before) > 15) & (np.maximum(now, before) < 0.92 * white)
        ratios = np.sort(now[usable] / before[usable])
        quarter = len(ratios) // 4
        ratio = float(ratios[quarter:-quarter].mean()) if quarter > 10 else 1.0
        return ratio if abs(ratio - 1) > _NOTICEABLE else 1.0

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


@kernel
def destinations(shifts: np.ndarray) -> np.ndarray:
    """Each pixel's (x, y) plus its shift, in place."""
    for y in range(shifts.shape[0]):
        for x in range(shifts.shape[1]):
            shifts[y, x, 0] += x
            shifts[y, x, 1] += y
    return shifts
