"""One image and a box in, one outline out."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from phitrack.depth import eight_bit
from phitrack.errors import InputError
from phitrack.geometry import Box, Outline, Pose, Window, redistance
from phitrack.segmentation.patch import MARGIN, Patch, blur
from phitrack.segmentation.poses import PoseSearch
from phitrack.segmentation.search import with_model, without_model
from phitrack.settings import Config, Settings, load_settings
from phitrack.shape import ShapeModel
from phitrack.shape.alignment import Moments
from phitrack.solver import Prior, Solution, minimise
from phitrack.terms import Evidence, Term, View, combined, terms_for
from phitrack.terms.images import window_image

SMALLEST_BOX = 3
_STEP_WITH_MODEL = 1.5  # The shapes supply the detail that a coarser search misses, and it is quicker.


class Stage(NamedTuple):
    """A contour on the way to the result, and the model's instance at that time."""

    outline: Outline
    projection: Outline | None = None


@dataclass(frozen=True, eq=False)
class Segmentation:
    image_shape: tuple[int, ...]
    outline: Outline
    """Empty if the box holds nothing that stands out."""
    pose: Pose
    """Of the model. Without one, it gives the outline's centroid and size."""
    coefficients: np.ndarray
    """λ, in standard deviations. Without a model there are none."""
    projection: Outline | None
    """The model's instance at that pose and those coefficients."""
    evolution: tuple[Stage, ...]
    """The box, then each round of the search and each step of the solver. Empty unless asked for."""

    @cached_property
    def mask(self) -> np.ndarray:
        return self.outline.mask(self.image_shape)


def segment(
    image: np.ndarray,
    box: Sequence[float],
    model: ShapeModel | None = None,
    config: Config = "default",
    *,
    terms: Iterable[Term] = (),
    following: np.ndarray | None = None,
    evolution: bool = False,
) -> Segmentation:
    """Find the object in the box (x, y, width, height), which should leave a little room all round it.

    `terms` are further data terms. `following` is a video's next frame: what moves in its own way is the object.
    """
    settings, levels = load_settings(config), dict[str, np.ndarray]()
    image = eight_bit(image, levels)
    if following is not None and (following := eight_bit(following, levels)).shape[:2] != image.shape[:2]:
        raise InputError("the following frame is not the size of the image")
    box = _within(box, image.shape)
    patch = Patch(image, box, settings, following, _STEP_WITH_MODEL if model else 1)
    window = Window.around(box, MARGIN, settings.segment.size**2, image.shape, min(patch.window.step, 1))
    view = View(image, window, window_image(image, window, settings.window.denoise), _box_level(box, window))
    begin = _from_search if settings.segment.start == "search" else _from_box
    start = begin(patch, view, model if settings.prior.enabled else None, [*terms_for(settings), *terms], settings)

    steps: list[Solution] = []
    phi, prior = start.phi, start.prior
    if (phi > 0).any():
        minimise(window, phi, start.evidence, prior, settings, steps.append)
        phi, prior = steps[-1].phi, steps[-1].prior
    if settings.prior.mask == "visible":
        phi = redistance(np.minimum(phi, 4 * (0.5 - start.covered)))
    stages = []
    if evolution:
        stages = [Stage(outline) for outline in (Outline(window, view.phi), *start.trail)]
        stages += [Stage(Outline(window, step.phi), _projection(step.prior)) for step in steps]

    outline = Outline(window, phi).trimmed()
    if model and not prior and not outline.is_empty:
        prior = Prior(model, *model.project(outline))
    moments = Moments.of(outline)
    pose, coefficients = (
        (prior.pose, prior.coefficients) if prior else (Pose(moments.x, moments.y, moments.scale), np.zeros(0))
    )
    return Segmentation(image.shape[:2], outline, pose, coefficients, _projection(prior), tuple(stages))


class _Start(NamedTuple):
    phi: np.ndarray
    evidence: Evidence | Callable[[np.ndarray], Evidence]
    prior: Prior | None
    covered: np.ndarray | float = 0.0
    trail: Iterable[Outline] = ()


def _from_search(patch: Patch, view: View, model: ShapeModel | None, terms: list[Term], settings: Settings) -> _Start:
    """The search gives the contour its start, teaches the data terms, and stays on as one of them."""
    estimates = list(with_model(patch, model) if model else without_model(patch))
    found = estimates[-1]
    odds, covered = (patch.window.resample(blur(a, 0.7), view.window) for a in (found.odds.clip(-4, 4), found.covered))
    phi, prior = redistance(odds), None
    data = _evidence(terms, view, phi, 1 - covered) if (phi > 0).any() else Evidence(odds)
    if model and found.pose:
        prior = Prior(model, found.pose, np.zeros(len(model.modes))).refitted(view.window, phi, settings, steps=6)
    trail = (Outline(patch.window, redistance(blur(each.odds, 0.7))) for each in estimates)
    return _Start(phi, replace(data, force=data.force + settings.segment.weight * odds), prior, covered, trail)


def _from_box(patch: Patch, view: View, model: ShapeModel | None, terms: list[Term], settings: Settings) -> _Start:
    """As in the papers: from the box, or the mean shape in it, with densities that adapt at every step."""
    adapting = partial(_evidence, terms, view)
    if model is None:
        return _Start(view.phi, adapting, None)
    _, pose = PoseSearch(model, patch).vote(np.zeros_like(patch.depth))
    prior = Prior(model, pose, np.zeros(len(model.modes)))
    phi = redistance(prior.level(view.window))
    return _Start(phi, adapting, prior, trail=[Outline(view.window, phi)])


def _evidence(terms: list[Term], on_box: View, phi: np.ndarray, seen: np.ndarray | float = 1.0) -> Evidence:
    """What the terms say within the box, once they have learnt afresh from the pixels `seen` on each side of φ."""
    view = replace(on_box, phi=phi)
    for term in terms:
        term.memory = {}
        term.learn(view, seen * phi.clip(0, 1), seen * (-phi).clip(0, 1), keyframe=True)
    data = combined(terms, view)
    return replace(data, force=np.where(on_box.phi > 0, seen * data.force, np.float32(-100)))


def _projection(prior: Prior | None) -> Outline | None:
    return prior.model.outline(prior.coefficients, prior.pose) if prior else None


def _within(box: Sequence[float], shape: tuple[int, ...]) -> Box:
    """The part of the box that is in the image."""
    if len(box) != 4 or not all(math.isfinite(number) for number in box):
        raise InputError(f"the box {tuple(box)}: expected the four numbers x, y, width, height")
    x, y, width, height = map(float, box)
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, shape[1]), min(y + height, shape[0])
    if min(right - left, bottom - top) < SMALLEST_BOX:
        raise InputError(
            f"the box {x:g},{y:g},{width:g},{height:g} (x, y, width, height) holds less than "
            f"{SMALLEST_BOX}x{SMALLEST_BOX} pixels of the {shape[1]}x{shape[0]} image"
        )
    return left, top, right - left, bottom - top


def _box_level(box: Box, window: Window) -> np.ndarray:
    """The box's distance function."""
    (left, top), (right, bottom) = window.to_grid(np.cumsum(np.reshape(box, (2, 2)), axis=0) - 0.5)
    rows, columns = np.ogrid[: window.height, : window.width]
    return redistance(np.minimum(np.minimum(columns - left, right - columns), np.minimum(rows - top, bottom - rows)))
