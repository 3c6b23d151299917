"""The motion cue: does the object's motion or the camera's explain a pixel better?"""

import cv2
import numpy as np

from phitrack.terms.base import Evidence, Term, View

_LEVELS = 21
_CHANNEL_MEAN = np.full((1, 3), 1 / 3)
_LOG_ERROR = np.log1p(np.arange(256, dtype=np.float32) ** 2 / 9)
_MEMORY = 0.7


class Change(Term):
    """Two cues that both fall silent when the object rests against its background.

    One has densities of the background's matching error, measured afresh on both sides of each warm start. The other
    is the log ratio of the two motions' errors, summed over a few frames so that slow motion shows too.
    """

    def __init__(self, weight: float) -> None:
        super().__init__()
        self._weight = np.float32(weight)

    def evidence(self, view: View) -> Evidence:
        if (flow := view.flow) is None:
            self.memory.clear()
            return Evidence(np.zeros(view.window.shape, np.float32))
        as_background = _mismatch(view.image, view.window.sample(flow.before, flow.of_background))
        as_object = _mismatch(view.image, view.window.sample(flow.before, flow.of_object))
        levels = cv2.convertScaleAbs(as_background, alpha=2.2)
        inside, outside = (_density(levels, side) for side in (view.phi > 1.5, view.phi < -2.5))
        table = np.zeros(256, np.float32)
        table[:_LEVELS] = np.log((inside + 0.01) / (outside + 0.01))
        ratio = (1 - _MEMORY) * (as_background - as_object).clip(-3, 3)
        if self.memory:
            ratio += _MEMORY * flow.carry(self.memory["ratio"])
        self.memory["ratio"] = ratio
        return Evidence(self._weight * (cv2.LUT(levels, table) + ratio))

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        if keyframe:
            self.memory.clear()


def _mismatch(image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The log of the squared difference, above what compression leaves in any video."""
    return cv2.GaussianBlur(cv2.LUT(cv2.transform(cv2.absdiff(image, other), _CHANNEL_MEAN), _LOG_ERROR), (5, 5), 1)


def _density(levels: np.ndarray, where: np.ndarray) -> np.ndarray:
    counts = cv2.calcHist([levels], [0], where.view(np.uint8), [_LEVELS], [0, _LEVELS]).ravel()
    return np.convolve(counts, (0.25, 0.5, 0.25), "same") / (counts.sum() + 1)
