"""One result from two: a frame as tracked from the keyframe before it and from the keyframe after it."""

from dataclasses import replace

import numpy as np

from phitrack.geometry import Outline, Window, redistance
from phitrack.tracking.result import Result


def fuse(forward: Result, backward: Result, share: float) -> Result:
    """`share` is how far the frame lies from the keyframe before (0) to the one after (1)."""
    if forward.outline.is_empty or backward.outline.is_empty:
        return backward if forward.outline.is_empty else forward
    sides = (forward, backward)
    weights = ((1 - share) * forward.confidence, share * backward.confidence)
    window = _covering([side.whole for side in sides])
    local = [
        weight * (0.2 + side.outline.window.resample(side.certainty, window))
        for weight, side in zip(weights, sides, strict=True)
    ]

    def vote(outlines: list[Outline]) -> Outline:
        # Distances are capped: a limb that only one side has is far outside the other's contour, and would lose.
        one, other = (w * np.tanh(each.level_on(window) / 2) for w, each in zip(local, outlines, strict=True))
        return Outline(window, redistance(one + other)).trimmed()

    visible = vote([side.visible for side in sides])
    whole = visible if all(side.whole is side.visible for side in sides) else vote([side.whole for side in sides])
    leader = backward if weights[1] > weights[0] else forward
    outline = whole if any(side.outline is not side.visible for side in sides) else visible
    return leader if outline.is_empty else replace(leader, outline=outline, visible=visible, whole=whole)


def _covering(outlines: list[Outline]) -> Window:
    boxes = np.array([outline.box for outline in outlines])
    low, high = boxes[:, :2].min(0), (boxes[:, :2] + boxes[:, 2:]).max(0)
    finest = min(outline.window.step for outline in outlines)
    pixels = 2 * sum(outline.phi.size for outline in outlines)
    pad = 3 * finest
    return Window.around((*(low - pad).tolist(), *(high - low + 2 * pad).tolist()), 0, pixels, finest=finest)
