"""The motion cue: how badly does the camera's motion explain a pixel?"""

import cv2
import numpy as np

from phitrack.terms.base import Evidence, Term, View

_LEVELS = 21
_CHANNEL_MEAN = np.full((1, 3), 1 / 3)
_LOG_ERROR = np.log1p(np.arange(256, dtype=np.float32) ** 2 / 9)  # Above what compression leaves in any video.


class Change(Term):
    """Densities of that error, measured afresh on both sides of each warm start.

    So the cue falls silent when the object rests against its background.
    """

    def __init__(self, weight: float) -> None:
        super().__init__()
        self._weight = weight

    def evidence(self, view: View) -> Evidence:
        """The log-odds of each pixel's error; none for a `view` without flow."""
        if (flow := view.flow) is None:
            return Evidence(np.zeros(view.window.shape, np.float32))
        difference = cv2.absdiff(view.image, view.window.sample(flow.before, flow.of_background))
        error = cv2.GaussianBlur(cv2.LUT(cv2.transform(difference, _CHANNEL_MEAN), _LOG_ERROR), (5, 5), 1)
        levels = cv2.convertScaleAbs(error, alpha=2.2)
        inside, outside = (_density(levels, side) for side in (view.phi > 1.5, view.phi < -2.5))
        table = np.zeros(256, np.float32)
        table[:_LEVELS] = self._weight * np.log((inside + 0.01) / (outside + 0.01))
        return Evidence(cv2.LUT(levels, table))


def _density(levels: np.ndarray, where: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([levels], [0], where.view(np.uint8), [_LEVELS], [0, _LEVELS]).ravel()
    return np.convolve(counts, (0.25, 0.5, 0.25), "same") / (counts.sum() + 1)
