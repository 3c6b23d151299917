"""Knowing the object by its colours, and finding it again."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from phitrack.geometry import Box, Outline, Pose, Window
from phitrack.terms import View
from phitrack.terms.images import exposed, window_image
from phitrack.tracking.colours import colour_codes, in_any_light, likeness, shares
from phitrack.tracking.verdict import Likeness

_SEARCH_PIXELS = 320**2
_RATE = 0.03
_SURE = 0.88  # The likeness from which colours are learnt. Any lower, and a leak teaches the background.
_MARGIN = 0.02


class Finder:
    """It has its own, coarse, colours: they outlast a change of view, and work with any data terms."""

    def __init__(self) -> None:
        self.memory: dict[str, np.ndarray] = {}

    def learn_keyframe(self, view: View, outline: Outline, survey: bool) -> None:
        """Learn the object's colours and, with `survey`, how like it the rest of this frame can look."""
        inside, outside = colours_of(view)
        self.memory["keyframe"] = (self.memory.get("keyframe", inside) + inside) / 2
        self.memory |= {
            "recent": inside,
            "last": inside,
            "surroundings": outside,
            "size": np.array(outline.box[2:], float),
        }
        self.memory["lookalike"] = np.array(self._best(view.frame, None, 1, [outline])[1] if survey else 0.0)

    def learn(self, inside: np.ndarray, outside: np.ndarray | None, box: Box, compared: Likeness) -> None:
        """From a tracked frame. `outside` is None while something covers the object."""
        seen = {"last": (inside, 1.0)}
        if outside is not None:
            seen["surroundings"] = outside, 0.1
            if compared.to_object > _SURE:
                seen |= {"recent": (inside, _RATE), "size": (np.array(box[2:]), _RATE)}
        for name, (value, rate) in seen.items():
            self.memory[name] = self.memory[name] + rate * (value - self.memory[name])

    def compare(self, inside: np.ndarray, outside: np.ndarray) -> Likeness:
        around, last = in_any_light(outside), likeness(inside, self.memory["last"])
        scene = likeness(around, in_any_light(self.memory["surroundings"]))
        return Likeness(self._likeness(inside), last, self._likeness(around), scene)

    def force(self, view: View) -> np.ndarray:
        """Log-odds for a place that a search suggests, where the data terms know nothing of the background yet."""
        belief = self._belief(colour_codes(view.image)).clip(0.03, 0.97)
        return 0.7 * np.log(belief / (1 - belief)) + 0.35

    def search(self, frame: np.ndarray, expected: Pose, missed: int, gain: float, taken: Sequence[Outline]) -> Box:
        """The likeliest place: near the expected one, or anywhere if it beats every look-alike of the keyframe."""
        width, height = self.memory["size"].tolist()
        reach = min(0.5 + 0.15 * missed, 2) * math.sqrt(width * height)
        near = expected.x - width / 2 - reach, expected.y - height / 2 - reach, width + 2 * reach, height + 2 * reach
        box, score = self._best(frame, near, gain, taken)
        anywhere, best = self._best(frame, None, gain, taken)
        return anywhere if best > max(score, float(self.memory["lookalike"])) + _MARGIN else box

    def _likeness(self, colours: np.ndarray) -> float:
        return max(likeness(colours, self.memory["keyframe"]), likeness(colours, self.memory["recent"]))

    def _belief(self, codes: np.ndarray) -> np.ndarray:
        """The chance that each pixel is the object's, against the colours of these pixels as a whole."""
        wanted = (self.memory["keyframe"] + self.memory["recent"]) / 2
        return (wanted / (wanted + in_any_light(shares(codes)) + 5e-5))[codes]

    def _best(self, frame: np.ndarray, area: Box | None, gain: float, taken: Sequence[Outline]) -> tuple[Box, float]:
        """The box in an area, or in the whole frame, whose colours are most the object's; and their likeness."""
        width, height = self.memory["size"].tolist()
        area = area or (0, 0, frame.shape[1], frame.shape[0])
        window = Window.around(area, 0, _SEARCH_PIXELS, frame.shape, finest=max(math.sqrt(width * height) / 20, 1))
        codes = colour_codes(exposed(window_image(frame, window), gain))
        belief = self._belief(codes)
        for outline in taken:
            belief[outline.level_on(window) > -1] = 0
        columns, rows = (max(round(0.7 * side / window.step), 1) for side in (width, height))
        response = cv2.blur(belief * belief, (columns, rows), borderType=cv2.BORDER_CONSTANT)
        column, row = cv2.minMaxLoc(cv2.blur(response, (columns // 2 + 1, rows // 2 + 1)))[3]
        place = np.s_[max(row - rows, 0) : row + rows + 1, max(column - columns, 0) : column + columns + 1]
        x, y = window.to_image(np.array([column, row])).tolist()
        colours = in_any_light(shares(codes[place][belief[place] > 0.5]))
        return (x - width / 2, y - height / 2, width, height), self._likeness(colours)


def colours_of(view: View) -> tuple[np.ndarray, np.ndarray]:
    """Inside and outside the contour."""
    codes, inside = colour_codes(view.image).ravel(), (view.phi > 0).ravel()
    stride = 5 if codes.size > 10_000 else 1
    return in_any_light(shares(codes[inside][::stride])), shares(codes[::stride][~inside[::stride]])
