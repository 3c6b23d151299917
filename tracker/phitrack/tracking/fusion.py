"""One result from several opinions on a frame: the passes that tracked it, and the anchors before and after it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phitrack.geometry import Outline, Window, enclosing_box, redistance
from phitrack.settings import Settings
from phitrack.solver import Prior
from phitrack.terms.images import window_image
from phitrack.tracking.anchor import Anchor
from phitrack.tracking.body import count_parts, without_specks
from phitrack.tracking.confidence import CONFIDENT, UNCLEAR
from phitrack.tracking.result import Result

_MARGIN, _PIXELS = 0.08, 320**2
_SUREST = 6.0
_TILT = 0.7
"""Beside its own keyframe a pass has this much more than half of the say, as a share of that half."""


def fuse(
    forward: Result,
    backward: Result,
    progress: float,
    anchors: tuple[Anchor | None, Anchor | None],
    frame: np.ndarray,
    settings: Settings,
) -> Result:
    """A `frame` as tracked `forward` from the keyframe before it and `backward` from the keyframe after it.

    `progress` runs from 0 at the first to 1 at the second, and `anchors` are those keyframes'.
    """
    if forward.outline.is_empty or backward.outline.is_empty:
        return backward if not backward.outline.is_empty else forward
    nearness = 1 - progress, progress
    passes = [(each, 0.5 + _TILT * (near - 0.5)) for each, near in zip((forward, backward), nearness, strict=True)]
    votes = [(each, settings.keyframes.carry * near) for each, near in zip(anchors, nearness, strict=True) if each]
    fused = pooled(passes, votes, frame, settings)
    leader = forward if nearness[0] * forward.confidence >= nearness[1] * backward.confidence else backward
    if fused is forward:
        return leader
    trust = _confidence(fused, nearness[0] * forward.confidence + nearness[1] * backward.confidence)
    reason = "" if trust >= CONFIDENT else leader.reason or UNCLEAR
    return replace(fused, confidence=trust, reason=reason, looked=forward.looked or backward.looked)


def pooled(
    passes: Sequence[tuple[Result, float]],
    anchors: Sequence[tuple[Anchor, float]],
    frame: np.ndarray,
    settings: Settings,
) -> Result:
    """The first of the `passes`, redrawn from the weighted sum of all their log-odds and of the `anchors`' votes.

    So each counts as far as it is sure at a pixel. Blending the distance functions would instead erase any limb on
    whose place they disagree.
    """
    results = [result for result, _ in passes]
    box = enclosing_box((result.whole.box for result in results), pad=2)
    window = Window.around(box, _MARGIN, _PIXELS, frame.shape, finest=2 / 3 if min(box[2:]) > 30 else 0.4)
    odds = np.zeros(window.shape, np.float32)
    for result, weight in passes:
        found = result.odds or result.visible
        odds += np.float32(weight) * found.window.resample(found.phi, window, -_SUREST).clip(-_SUREST, _SUREST)
    if anchors:
        image = window_image(frame, window, settings.window.denoise)
        for n, (anchor, weight) in enumerate(anchors):
            odds += np.float32(weight) * anchor.vote(window, image, results[min(n, len(results) - 1)].visible)
    visible = whole = Outline(window, redistance(odds)).trimmed()
    if visible.is_empty:
        return results[0]
    if settings.prior.adaptive:
        visible = whole = without_specks(visible, min(count_parts(result.visible) for result in results))[0]
    if covered := [result for result in results if result.whole is not result.visible]:
        completion = sum(np.float32(weight) * np.tanh(result.whole.level_on(window) / 2) for result, weight in passes)
        whole = Outline(window, redistance(np.maximum(visible.level_on(window), completion))).trimmed()
    completes = any(result.outline is result.whole for result in covered)
    return _refitted(
        replace(
            results[0],
            outline=whole if completes else visible,
            visible=visible,
            whole=whole,
            hidden=max(1 - visible.area / whole.area, 0.0),
            odds=Outline(window, odds),
        ),
        settings,
    )


def _refitted(result: Result, settings: Settings) -> Result:
    """With the pose and λ of its new outline."""
    if result.model is None:
        return result
    prior = Prior(result.model, result.pose, result.coefficients)
    prior = prior.refitted(result.whole.window, result.whole.phi, settings, steps=4)
    return replace(result, pose=prior.pose, coefficients=prior.coefficients)


def _confidence(fused: Result, of_passes: float) -> float:
    """The geometric mean of the passes' confidence and of the overlap with the truth that the odds expect."""
    assert fused.odds
    odds = fused.odds.phi
    chance, inside = (1 + np.tanh(odds / 4)) / 2, odds > 0  # Halved, because the votes are not independent.
    shared = chance[inside].sum()
    return float(np.sqrt(of_passes * shared / (np.count_nonzero(inside) + chance.sum() - shared)))
