"""A keyframe's outline, carried to another frame in one step, so that nothing has drifted."""

import cv2
import numpy as np

from phitrack.geometry import Outline, Window
from phitrack.motion.flow import dense_flow, destinations
from phitrack.shape.alignment import Moments
from phitrack.terms.images import window_image

SMALLEST_SIDE = 32
"""Of a window on which flow can be measured."""
_MISMATCH = 12.0  # The mean difference in grey levels at which a vote has faded to 1/e.
_NEIGHBOURHOOD = (11, 11)


class Anchor:
    """Tracking wears away thin parts and the exact edge. Wherever the object still looks as it did, this has them."""

    def __init__(self, frame: np.ndarray, outline: Outline, denoise: bool) -> None:
        self._outline, self._moments = outline, Moments.of(outline)
        self._window = Window.around(outline.box, 0.4, 480**2)
        self._image = window_image(frame, self._window, denoise)

    def vote(self, window: Window, image: np.ndarray, tracked: Outline) -> np.ndarray:
        """From −1 (outside) to 1 (inside), and near 0 wherever the keyframe's picture does not match this one.

        `tracked` is the object in this frame. It takes out the shift and the change of size, which flow could not.
        """
        there, here = self._moments, Moments.of(tracked)
        ratio = there.scale / here.scale
        x, y = there.x + (window.x - here.x) * ratio, there.y + (window.y - here.y) * ratio
        aligned = Window(x, y, window.step * ratio, window.width, window.height)
        picture = self._window.resample(self._image, aligned)
        now, then = (cv2.cvtColor(each, cv2.COLOR_RGB2GRAY) for each in (image, picture))
        sources = destinations(dense_flow(now, then, detail=1))
        phi, carried = (
            cv2.remap(each, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            for each in (self._outline.level_on(aligned), picture)
        )
        difference = cv2.transform(cv2.absdiff(carried, image), np.full((1, 3), 1 / 3))
        mismatch = cv2.boxFilter(difference, cv2.CV_32F, _NEIGHBOURHOOD)
        return np.tanh(2 * phi) * np.exp(mismatch / np.float32(-_MISMATCH))
