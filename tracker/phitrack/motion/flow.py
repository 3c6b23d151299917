"""Optical flow between the last frame's window and this one's."""

from dataclasses import dataclass

import cv2
import numpy as np

from phitrack.geometry import Window
from phitrack.settings.tracking import MotionSettings


@dataclass(frozen=True)
class Flow:
    """Where each pixel of this window was in the last one."""

    before: np.ndarray
    """The last window's image."""
    sources: np.ndarray
    """[row, column, (x, y)], in the last window's grid."""

    def carry(self, values: np.ndarray) -> np.ndarray:
        """Values on the last window, moved onto this one."""
        return cv2.remap(values, self.sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def measure_flow(last: Window, before: np.ndarray, window: Window, image: np.ndarray, settings: MotionSettings) -> Flow:
    """`last` is the last frame's window, already moved to where its content is expected now."""
    height, width = window.shape
    sources = np.empty((height, width, 2), np.float32)
    sources[..., 0], sources[..., 1] = np.arange(width), np.arange(height)[:, None]
    if settings.flow and min(height, width) >= 2 * settings.patch << settings.detail:
        matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        matcher.setFinestScale(settings.detail)
        matcher.setPatchSize(settings.patch)
        matcher.setPatchStride(settings.patch // 2)
        matcher.setVariationalRefinementIterations(settings.smoothing)
        now, then = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (image, before))
        sources += matcher.calc(now, last.resample(then, window), None)
    ratio = window.step / last.step
    onto_last = np.array([[ratio, 0, (window.x - last.x) / last.step], [0, ratio, (window.y - last.y) / last.step]])
    return Flow(before, cv2.transform(sources, onto_last))
