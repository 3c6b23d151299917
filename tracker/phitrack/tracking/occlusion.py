"""What is hidden: found where the image denies a part that the shape must have."""

from dataclasses import replace

import cv2
import numpy as np

from phitrack.geometry import Outline, redistance
from phitrack.settings import Settings
from phitrack.solver import Prior
from phitrack.terms import View
from phitrack.tracking.claim import Claim
from phitrack.tracking.colours import colour_codes, shares
from phitrack.tracking.track import Track

_DEEP, _THICK, _SEED_AREA = 1.5, 0.5, 4.0
"""What makes a gap count, in model pixels: its depth in the outline, its half-width and its area."""
_SHRUNK = 0.9
"""An object with more of its area than this has moved, not gone behind something."""
_LEAST_HIDDEN = 0.08
"""A smaller share is as likely to be a limb that has moved."""


def complete(
    claim: Claim, track: Track, surroundings: np.ndarray, settings: Settings
) -> tuple[Outline, Prior, np.ndarray | None]:
    """The whole outline, the prior fitted to it, and the pixels of what covers it, if anything does.

    Other tracked objects are known to cover it; other occluders are looked for.
    """
    view, cover = claim.view, claim.covered
    usual = max(track.area, Outline(track.window, track.whole).area)
    search = settings.prior.adaptive and settings.prior.enabled and claim.seen.area < _SHRUNK * usual
    if view.flow and (search or cover is not None):
        # `presence` remembers what an occluder has crept over too slowly to leave a gap in any one frame.
        expected = np.maximum(view.window.sample(track.whole, view.flow.of_object), redistance(view.presence - 0.6))
        if search and (found := _find_cover(view, expected, claim.prior, surroundings)) is not None:
            cover = found if cover is None else cover | found
        if cover is not None:
            whole, prior = _fill(view, expected, cover, claim.prior, settings)
            if claim.covered is not None or claim.seen.area < (1 - _LEAST_HIDDEN) * whole.area:
                return whole, prior, cover
    return claim.seen, claim.fitted(track.misfit, settings), None


def _find_cover(view: View, expected: np.ndarray, prior: Prior, surroundings: np.ndarray) -> np.ndarray | None:
    """The pixels of whatever is in front of the object, or None if nothing is.

    A limb that has moved leaves a gap in the expected outline too. So a gap counts only if it is thick, lies deep or
    where all the model's shapes have a part, and does not show the usual `surroundings`. Whatever joins the gap and
    has its colours is the occluder.
    """
    unit, model = prior.pose.scale / view.window.step, prior.model
    sure = model.place(model.field(prior.coefficients) - model.spread, prior.pose, view.window, outside=-1) > 0
    gap = ((sure & (expected > 0)) | ((expected > _DEEP * unit) & (view.presence > 0.5))) & (view.phi < 0)
    seed = cv2.erode(gap.view(np.uint8), np.ones((2 * round(_THICK * unit) + 1,) * 2, np.uint8)) > 0
    if (size := np.count_nonzero(seed)) <= _SEED_AREA * unit**2:
        return None
    codes = colour_codes(view.image)
    occluder, others = shares(codes[seed]), shares(codes[view.phi > 0]) + 3 * surroundings
    alike = cv2.blur((occluder / (occluder + others + 0.005))[codes], (3, 3)) > 0.5
    if np.count_nonzero(seed & alike) < size / 2:
        # An occluder in the background's colours shows only against a model that fits, and only where that is sure.
        return _grown(gap & sure) if _is_trained_and_fits(prior) and (seed & sure).any() else None
    seed &= alike
    count, parts = cv2.connectedComponents((alike & (view.phi < 1)).view(np.uint8), connectivity=4)
    joined = np.bincount(parts[seed], minlength=count) > 0
    return _grown(joined[parts])


def _is_trained_and_fits(prior: Prior) -> bool:
    return bool(len(prior.model.scores) and np.mean(prior.weight) > 0.5)


def _grown(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _fill(
    view: View, expected: np.ndarray, cover: np.ndarray, prior: Prior, settings: Settings
) -> tuple[Outline, Prior]:
    """The whole outline, and the prior fitted to what can be seen of it.

    Under the cover, the outline that was last seen gives way to the model's, the faster the better the model fits.
    """
    # Near an occluder, φ is the distance to the occluder's edge, which says nothing about the shape.
    clearance = cv2.distanceTransform((~cover).view(np.uint8), cv2.DIST_L2, 3)
    trust = (clearance > np.abs(view.phi) + 0.5).astype(np.float32)
    prior = replace(prior, trust=trust, inertia=100).refitted(view.window, view.phi, settings)
    if _is_trained_and_fits(prior):
        # What cannot be seen drifts to the mean, whose limbs are stumps. A training shape has them whole.
        scores = prior.model.scores
        nearest = scores[np.square(scores - prior.coefficients).sum(1).argmin()].astype(float)
        prior = replace(prior, coefficients=nearest, inertia=300).refitted(view.window, view.phi, settings)
    guess = expected + prior.weight**2 * (prior.level(view.window) - expected)
    return Outline(view.window, redistance(np.where(cover, np.maximum(guess, view.phi), view.phi))), prior
