"""Where to look for a lost object."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from phitrack.geometry import Box, Outline, Pose, Window, enclosing_box
from phitrack.terms import View
from phitrack.terms.colours import COARSE, colour_codes, in_any_light, palette
from phitrack.terms.images import UNCHANGED, Gain, exposed, window_image
from phitrack.tracking.appearance import Appearance
from phitrack.tracking.track import Track

TOP_SPEED = 8.0
"""In its own sizes, how far an object may have gone after one frame. Later it is the root of the frames times that."""
_SEARCH_PIXELS = 320**2
_MARGIN = 0.02


def within_reach(track: Track, expected: Pose, size: float) -> Box | None:
    """Where the object can have got to since it was lost. After a cut that is anywhere."""
    reach = size * (0.5 + TOP_SPEED * math.sqrt(max(track.missed, 1)))
    return None if track.cut else (expected.x - reach, expected.y - reach, 2 * reach, 2 * reach)


class ColourRedetector:
    """Back-projects the object's palette."""

    def __init__(self, appearance: Appearance) -> None:
        self.memory: dict[str, np.ndarray] = {}
        self._appearance = appearance

    def start(self, frame: np.ndarray, outline: Outline, survey: bool) -> None:
        """Note the object's proportions and, with `survey`, how like it the rest of the keyframe can look."""
        self.memory["proportions"] = np.array(outline.box[2:]) / math.sqrt(max(outline.area, 1))
        self.memory["lookalike"] = np.array(
            self._best(frame, None, outline.box[2:], UNCHANGED, [outline])[1] if survey else 0.0
        )

    def search(self, frame: np.ndarray, track: Track, expected: Pose, taken: Sequence[Outline]) -> Box:
        """The likeliest place: near the expected one, or further if it beats every look-alike of the keyframe."""
        width, height = (self.memory["proportions"] * math.sqrt(track.size.area)).tolist()
        size, lookalike = math.sqrt(width * height), float(self.memory["lookalike"])
        reach = min(0.5 + 0.15 * track.missed, 2) * size
        places = expected, track.pose  # It may have gone on, or stopped.
        near = enclosing_box(((pose.x - width / 2, pose.y - height / 2, width, height) for pose in places), reach)
        box, score = self._best(frame, near, (width, height), track.gain, taken)
        further, best = self._best(frame, within_reach(track, expected, size), (width, height), track.gain, taken)
        return further if best > max(score, lookalike) + _MARGIN else box

    def force(self, view: View) -> np.ndarray:
        """Log-odds for a place that a search suggests, where the data terms know nothing of the background yet."""
        belief = self._belief(view.colours).clip(0.03, 0.97)
        return 0.7 * np.log(belief / (1 - belief)) + 0.35

    def _belief(self, codes: np.ndarray) -> np.ndarray:
        """The chance that each pixel is the object's, against the colours of these pixels as a whole."""
        wanted, present = self._appearance.colours, in_any_light(palette(codes, np.ones(codes.shape, bool)))
        return (wanted / (wanted + present + 5e-5))[COARSE].take(codes)

    def _best(
        self, frame: np.ndarray, area: Box | None, sides: tuple[float, ...], gain: Gain, taken: Sequence[Outline]
    ) -> tuple[Box, float]:
        """The box in an area, or in the whole frame, whose colours are most the object's; and their likeness."""
        width, height = sides
        area = area or (0, 0, frame.shape[1], frame.shape[0])
        window = Window.around(area, 0, _SEARCH_PIXELS, frame.shape, finest=max(math.sqrt(width * height) / 20, 1))
        codes = colour_codes(exposed(window_image(frame, window), gain))
        belief = self._belief(codes)
        for outline in taken:
            belief[outline.level_on(window) > -1] = 0
        columns, rows = (max(round(0.7 * side / window.step), 1) for side in (width, height))
        response = cv2.blur(belief * belief, (columns, rows), borderType=cv2.BORDER_CONSTANT)
        # What goes on beyond the box, as an arm does, is less likely to be the object than what ends there.
        response -= cv2.blur(belief * belief, (3 * columns, 3 * rows), borderType=cv2.BORDER_REPLICATE)
        column, row = cv2.minMaxLoc(cv2.blur(response, (columns // 2 + 1, rows // 2 + 1)))[3]
        place = np.s_[max(row - rows, 0) : row + rows + 1, max(column - columns, 0) : column + columns + 1]
        x, y = window.to_image(np.array([column, row])).tolist()
        colours = in_any_light(palette(codes[place], belief[place] > 0.5))
        return (x - width / 2, y - height / 2, width, height), self._appearance.likeness(colours)
