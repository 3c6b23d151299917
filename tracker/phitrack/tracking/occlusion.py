"""What covers the object: found where the image denies a part that the shape must have."""

from typing import NamedTuple

import cv2
import numpy as np

from phitrack.solver import Prior
from phitrack.terms import View
from phitrack.terms.colours import COARSE, in_any_light, likeness, palette
from phitrack.tracking.appearance import Appearance
from phitrack.tracking.body import label_parts

_DEEP, _THICK, _SEED_AREA = 1.5, 0.5, 4.0
"""What makes a gap count, in model pixels: its depth in the outline, its half-width and its area."""
_USUAL_PRESENCE = 0.8
"""The share of the recent frames in which a pixel must have been inside, to be missed."""
_BACKGROUND_LIKENESS = 0.6, 0.8
"""A gap that is more like the usual surroundings shows them: a limb has moved. The second is for a known occluder."""
_OBJECT_LIKENESS = 0.75, 0.85
"""A gap that is more like the object is a part that the data terms have missed."""
_UNIFORM = 0.5, 0.1
"""The share of a gap that must have the occluder's colours."""
_CERTAIN = 0.75
_COLOUR_MEMORY = 0.7
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Cover(NamedTuple):
    """What is in front of the object."""

    pixels: np.ndarray
    """The occluder, with a rim in which its colours mix with the object's."""
    certain: np.ndarray
    """Its pixels whose colours the object hardly has, whatever the data terms make of them."""
    colours: np.ndarray


def find_cover(view: View, phi: np.ndarray, prior: Prior, appearance: Appearance, known: np.ndarray) -> Cover | None:
    """Whatever is in front of the object whose visible outline is `phi`, or None if nothing is.

    A limb that has moved leaves a gap in the outline that the `prior` expects too. So a gap counts only if its colours
    are neither the object's nor the usual surroundings' in `appearance`. Whatever joins the gap and has its colours is
    the occluder. `known` is the last frame's palette of it, or empty.
    """
    unit, again = prior.pose.scale / view.window.step, bool(known.size)
    seed = _gaps(view, phi, prior, appearance, unit)
    if (size := np.count_nonzero(seed)) <= _SEED_AREA * unit**2:
        return None
    colours = palette(view.colours, seed)
    if again:
        colours += _COLOUR_MEMORY * (known - colours)
    if likeness(colours, appearance.surroundings) > _BACKGROUND_LIKENESS[again]:
        return None
    if appearance.likeness(in_any_light(colours)) > _OBJECT_LIKENESS[again]:
        return None
    others = palette(view.colours, phi > 0) + appearance.surroundings
    chance = cv2.blur((colours / (colours + others + 0.005))[COARSE].take(view.colours), (3, 3))
    seed &= (alike := chance > 0.5)
    if np.count_nonzero(seed) <= _UNIFORM[again] * size:
        return None
    count, parts = label_parts(alike, connectivity=4)
    joined = (np.bincount(parts[seed], minlength=count) > 0)[parts]
    return Cover(cv2.dilate(joined.view(np.uint8), _NEIGHBOURS) > 0, joined & (chance > _CERTAIN), colours)


def _gaps(view: View, phi: np.ndarray, prior: Prior, appearance: Appearance, unit: float) -> np.ndarray:
    """The thick parts that the shape must have, and that are missing or have suddenly taken strange colours."""
    assert prior.carried is not None and view.flow
    model = prior.model
    core = model.place(model.field(prior.coefficients) - model.spread, prior.pose, view.window, -1) > prior.misfit
    deep = (prior.carried > _DEEP * unit) & (view.presence > 0.5)
    changed = ~view.flow.consistent
    strange = in_any_light(palette(view.colours, changed & (view.phi > 0))) > 3 * appearance.colours
    gap = (core | deep | (view.presence > _USUAL_PRESENCE)) & (phi < 0) | deep & changed & strange[COARSE].take(
        view.colours
    )
    return cv2.erode(gap.view(np.uint8), np.ones((2 * round(_THICK * unit) + 1,) * 2, np.uint8)) > 0
