"""Is a solution the object, and how well does it fit?"""

from typing import NamedTuple

import numpy as np

from phitrack.terms import View
from phitrack.tracking.track import Track

_KEEP_AREA, _FIND_AREA, _STEADY_AREA, _RUNAWAY = 0.04, 0.15, 0.5, 3.5
"""Shares of the usual area."""
_KEEP, _FIND, _GRADUAL = 0.7, 0.8, 0.7
_SAME_SCENE, _FIND_ELSEWHERE, _STANDS_OUT = 0.4, 0.9, 0.2
"""Likenesses."""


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
    return bool(view.flow and likeness.to_object < _FIND_ELSEWHERE and view.flow.consistent.mean() < 0.1)


def is_object(track: Track, area: float, likeness: Likeness) -> bool:
    """It takes more to find an object, above all in a new scene, than to keep one whose look changes gradually."""
    share, stands_out = area / track.area, likeness.to_object > likeness.of_outside + _STANDS_OUT
    if track.missed:
        needed = _FIND if likeness.of_scene > _SAME_SCENE and not track.cut else _FIND_ELSEWHERE
        return likeness.to_object > needed and stands_out and _FIND_AREA < share < _RUNAWAY
    if share > _RUNAWAY:  # An object that is coming into view, or a leak.
        return stands_out
    if likeness.to_object > _KEEP:
        return share > _KEEP_AREA
    return share > _STEADY_AREA and likeness.to_last_frame > _GRADUAL


def confidence(sides: np.ndarray, likeness: Likeness, track: Track) -> float:
    """The overlap with the truth that the solver's own odds expect, less for strange colours and a doubtful past.

    `sides` runs from −1 for surely outside to 1 for surely inside. Neighbouring pixels err together, which the odds
    do not know, so the expected overlap is raised to a power.
    """
    inside = int(np.count_nonzero(sides > 0))
    shared = (inside + float(np.maximum(sides, 0).sum())) / 2
    overlap = shared / (inside + (sides.size + float(sides.sum())) / 2 - shared)
    now = min(overlap, 1) ** 2.5 * min(likeness.to_object, 1) ** 0.5
    return min(now, 0.55 * now + 0.45 * track.confidence)
