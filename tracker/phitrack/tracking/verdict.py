"""Is a solution the object, and how well does it fit?"""

from typing import NamedTuple

import numpy as np

from phitrack.terms import View
from phitrack.tracking.track import Track

_KEEP_AREA, _STEADY_AREA, _RUNAWAY = 0.04, 0.5, 3.5
"""Shares of the usual area."""
_KEEP, _GRADUAL, _BEYOND_DOUBT, _STANDS_OUT = 0.7, 0.7, 0.9, 0.2
_FADED, _BLENDS_IN = 0.86, 0.28
"""Likenesses."""
_STRIKING = 0.3
"""In the same scene, what stands out strongly need be less like the object, by this share of its further contrast."""
_AT_REST = 0.5
"""Grid pixels a frame."""
_SCENES, _CUT = (0.6, 0.72), 0.08
"""The likeness of the surroundings in another scene, and in the same one; and what a cut takes off it."""
_FIND, _FIND_STANDS_OUT, _FIND_AREA = (0.95, 0.83), (0.4, 0.2), (0.55, 0.15)
"""For those two scenes."""


class Likeness(NamedTuple):
    """Of a solution's colours, from 0 to 1."""

    to_object: float
    to_last_frame: float
    of_outside: float
    """Of the colours round it to the object's."""
    of_scene: float
    """Of the colours round it to those that were round the object."""


def is_cut(view: View, likeness: Likeness) -> bool:
    """Whether the picture has changed altogether: the flow explains next to nothing, and the object is in doubt."""
    return bool(view.flow and likeness.to_object < _BEYOND_DOUBT and view.flow.consistent.mean() < 0.1)


def is_background(view: View, likeness: Likeness) -> bool:
    """Whether the outline has been left behind: it stands with the scene, and looks little more like the object."""
    faded = likeness.to_object < min(_FADED, likeness.of_outside + _BLENDS_IN)
    return bool(faded and view.flow and view.flow.own_speed < _AT_REST)


def is_object(track: Track, area: float, likeness: Likeness) -> bool:
    """It takes more to find an object, above all in a new scene, than to keep one whose look changes gradually."""
    share, contrast = area / track.area, likeness.to_object - likeness.of_outside
    if track.missed:
        scene = likeness.of_scene - _CUT * track.cut
        alike, apart, large = (np.interp(scene, _SCENES, each) for each in (_FIND, _FIND_STANDS_OUT, _FIND_AREA))
        alike -= _STRIKING * max(contrast - 0.4, 0) * (scene > _SCENES[1])
        return bool(likeness.to_object > alike and contrast > apart and large < share < _RUNAWAY)
    if share > _RUNAWAY:  # An object that is coming into view, or a leak.
        return likeness.to_object > _KEEP and contrast > _STANDS_OUT
    if likeness.to_object > _KEEP:
        return share > _KEEP_AREA
    return share > _STEADY_AREA and likeness.to_last_frame > _GRADUAL


def confidence(sides: np.ndarray, likeness: Likeness, track: Track) -> float:
    """The overlap with the truth that the solver's own odds expect.

    It is less for strange colours, for surroundings like the object, far from a keyframe, and after a doubtful frame.
    `sides` runs from −1 for surely outside to 1 for surely inside. Neighbouring pixels err together, which the odds
    do not know, so the expected overlap is raised to a power.
    """
    inside = int(np.count_nonzero(sides > 0))
    shared = (inside + float(np.maximum(sides, 0).sum())) / 2
    overlap = shared / (inside + (sides.size + float(sides.sum())) / 2 - shared)
    colours = min(likeness.to_object, 1) ** 0.5 * (1 - 0.1 * likeness.of_outside)
    drift = 0.12 * track.age / (track.age + 15)
    now = min(overlap, 1) ** 2.3 * colours * (1 - drift)
    return min(now, 0.55 * now + 0.45 * track.confidence)
