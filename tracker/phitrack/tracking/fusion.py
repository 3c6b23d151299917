"""One result from two: a frame as tracked from the keyframe before it and from the keyframe after it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phitrack.geometry import Outline, Window, enclosing_box, redistance
from phitrack.settings import Settings
from phitrack.terms.images import window_image
from phitrack.tracking.anchor import SMALLEST_SIDE, Anchor
from phitrack.tracking.result import Result

_PIXELS = 320**2
_SUREST = 6.0
_TILT = 0.7  # Beside its own keyframe a side has this much more than half of the say, as a share of that half.
_LEANING = 0.04  # To the inside, as a share of the carried votes' weight: flow smooths thin parts away.


class Side(NamedTuple):
    result: Result
    nearness: float
    """1 at its own keyframe, and 0 at the other."""
    anchor: Anchor | None = None


def fuse(forward: Side, backward: Side, frame: np.ndarray, settings: Settings) -> Result:
    """At each pixel the sides' log-odds are added, so each counts as far as it is sure there.

    Blending the distance functions would instead erase any limb on whose place they disagree.
    """
    sides = [side for side in (forward, backward) if not side.result.outline.is_empty]
    if len(sides) < 2:
        return (sides[0] if sides else forward).result
    box = enclosing_box((side.result.whole.box for side in sides), pad=2)
    window = Window.around(box, 0.05, _PIXELS, frame.shape, finest=2 / 3 if min(box[2:]) > 30 else 0.4)
    odds = _odds(forward, window) + _odds(backward, window)
    anchored = [(side, side.anchor) for side in sides if side.anchor and min(window.shape) >= SMALLEST_SIDE]
    if anchored:
        image = window_image(frame, window, settings.window.denoise)
        for side, anchor in anchored:
            vote = anchor.vote(window, image, side.result.whole) + _LEANING
            odds += np.float32(settings.keyframes.carry * side.nearness) * vote
    leader = max(sides, key=lambda side: side.nearness * side.result.confidence).result
    visible = whole = Outline(window, redistance(odds)).trimmed()
    if visible.is_empty:
        return leader
    if covered := [side.result for side in sides if side.result.whole is not side.result.visible]:
        one, other = (side.nearness * np.tanh(side.result.whole.level_on(window) / 2) for side in sides)
        whole = Outline(window, redistance(np.maximum(odds, one + other))).trimmed()
    return replace(
        leader,
        outline=whole if any(result.outline is result.whole for result in covered) else visible,
        visible=visible,
        whole=whole,
        confidence=_confidence(odds, sides),
        hidden=max(1 - visible.area / whole.area, 0.0),
        odds=Outline(window, odds),
    )


def _odds(side: Side, window: Window) -> np.ndarray:
    found = side.result.odds or side.result.visible
    odds = found.window.resample(found.phi, window, -_SUREST).clip(-_SUREST, _SUREST)
    return np.float32(0.5 + _TILT * (side.nearness - 0.5)) * odds


def _confidence(odds: np.ndarray, sides: list[Side]) -> float:
    """The geometric mean of the sides' confidence and of the overlap with the truth that the odds expect."""
    chance, inside = (1 + np.tanh(odds / 4)) / 2, odds > 0  # Halved, because the votes are not independent.
    shared = chance[inside].sum()
    overlap = shared / (np.count_nonzero(inside) + chance.sum() - shared)
    return float(np.sqrt(overlap * sum(side.nearness * side.result.confidence for side in sides)))
