"""A trusted outline, carried to another frame in one step, so that nothing has drifted."""

import numpy as np

from phitrack.geometry import Outline, Window
from phitrack.motion.flow import carry_outline
from phitrack.shape.alignment import Moments
from phitrack.terms.images import window_image

_MARGIN, _PIXELS = 0.4, 480**2
_INSIDE_BIAS = 0.04
"""Flow wears thin parts away."""


class Anchor:
    """Tracking loses thin parts and the exact edge. Wherever the object still looks as it did, this has them.

    It holds the `outline` of a keyframe, or of a frame that the network has looked at, and that `frame` round it.
    """

    def __init__(self, frame: np.ndarray, outline: Outline, denoise: bool) -> None:
        self._moments = Moments.of(outline)
        self._window = Window.around(outline.box, _MARGIN, _PIXELS)
        self._image, self._phi = window_image(frame, self._window, denoise), outline.level_on(self._window)

    def vote(self, window: Window, image: np.ndarray, tracked: Outline) -> np.ndarray:
        """From −1 (outside) to 1 (inside), and near 0 wherever the anchor's picture does not match the `image`.

        `tracked` is the object in that image, which lies on the `window`.
        """
        there, here = self._moments, Moments.of(tracked)
        placing = window.placed_in(self._window, (here.x, here.y), (there.x, there.y), there.scale / here.scale)
        sides, match = carry_outline(self._image, self._phi, placing, image)
        return sides * match + np.float32(_INSIDE_BIAS)
