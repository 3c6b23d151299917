"""Knowing the object by its colours, and finding it again."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from phitrack.geometry import Box, Outline, Pose, Window
from phitrack.terms import View
from phitrack.terms.images import window_image
from phitrack.tracking.colours import colour_codes, likeness, shares

_SEARCH_PIXELS = 320**2
_RATE = 0.03
_SURE = 0.8
_MARGIN = 0.02


class Finder:
    """It has its own, coarse, colours: they outlast a change of view, and work with any data terms."""

    def __init__(self) -> None:
        self.memory: dict[str, np.ndarray] = {}

    def learn_keyframe(self, view: View, outline: Outline) -> None:
        """Learn the object's colours, and how like it the rest of this frame can look."""
        inside, outside = colours_of(view)
        known = self.memory.get("keyframe", inside)
        size = np.array(outline.box[2:], float)
        self.memory |= {"keyframe": (known + inside) / 2, "recent": inside, "surroundings": outside, "size": size}
        self.memory["lookalike"] = np.array(self._best(view.frame, _all_of(view.frame), [outline])[1])

    def learn(self, inside: np.ndarray, outside: np.ndarray, box: Box) -> None:
        """From a frame in which nothing covers the object."""
        seen = {"surroundings": (outside, 0.1)}
        if self.likeness(inside) > _SURE:
            seen |= {"recent": (inside, _RATE), "size": (np.array(box[2:]), _RATE)}
        for name, (value, rate) in seen.items():
            self.memory[name] = self.memory[name] + rate * (value - self.memory[name])

    def likeness(self, colours: np.ndarray) -> float:
        return max(likeness(colours, self.memory["keyframe"]), likeness(colours, self.memory["recent"]))

    def belief(self, codes: np.ndarray) -> np.ndarray:
        """The chance that each pixel is the object's, against the colours of these pixels as a whole."""
        wanted = (self.memory["keyframe"] + self.memory["recent"]) / 2
        return (wanted / (wanted + shares(codes) + 1e-4))[codes]

    def search(self, frame: np.ndarray, expected: Pose, missed: int, taken: Sequence[Outline]) -> Box:
        """The likeliest place: near the expected one, or anywhere if it beats every look-alike of the keyframe."""
        width, height = self.memory["size"].tolist()
        reach = min(0.5 + 0.15 * missed, 2) * math.sqrt(width * height)
        near = expected.x - width / 2 - reach, expected.y - height / 2 - reach, width + 2 * reach, height + 2 * reach
        box, score = self._best(frame, near, taken)
        anywhere, best = self._best(frame, _all_of(frame), taken)
        return anywhere if best > max(score, float(self.memory["lookalike"])) + _MARGIN else box

    def _best(self, frame: np.ndarray, area: Box, taken: Sequence[Outline]) -> tuple[Box, float]:
        width, height = self.memory["size"].tolist()
        window = Window.around(area, 0, _SEARCH_PIXELS, frame.shape, finest=max(math.sqrt(width * height) / 20, 1))
        codes = colour_codes(window_image(frame, window))
        belief = self.belief(codes)
        for outline in taken:
            belief[outline.level_on(window) > -1] = 0
        columns, rows = (max(round(0.7 * side / window.step), 1) for side in (width, height))
        response = cv2.blur(belief * belief, (columns, rows), borderType=cv2.BORDER_CONSTANT)
        column, row = cv2.minMaxLoc(cv2.blur(response, (columns // 2 + 1, rows // 2 + 1)))[3]
        place = np.s_[max(row - rows, 0) : row + rows + 1, max(column - columns, 0) : column + columns + 1]
        x, y = window.to_image(np.array([column, row])).tolist()
        return (x - width / 2, y - height / 2, width, height), self.likeness(shares(codes[place][belief[place] > 0.5]))


def colours_of(view: View) -> tuple[np.ndarray, np.ndarray]:
    """Inside and outside the contour."""
    stride = 2 if view.phi.size > 10_000 else 1
    codes, inside = colour_codes(view.image[::stride, ::stride]), view.phi[::stride, ::stride] > 0
    return shares(codes[inside]), shares(codes[~inside])


def _all_of(frame: np.ndarray) -> Box:
    return 0, 0, frame.shape[1], frame.shape[0]
