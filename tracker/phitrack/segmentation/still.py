"""One image and a box in, one outline out."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import Box, Outline, Pose, Window, redistance
from phitrack.segmentation.patch import MARGIN, Patch, blur
from phitrack.segmentation.search import Estimate, with_model, without_model
from phitrack.settings import Config, Settings, load_settings
from phitrack.shape import ShapeModel
from phitrack.shape.alignment import Moments
from phitrack.solver import Prior, Solution, minimise
from phitrack.terms import Evidence, Term, View, combined, terms_for
from phitrack.terms.images import eight_bit, window_image

SMALLEST_BOX = 3
_FINEST = 0.5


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
    patch = Patch(image, box, following, settings.window.denoise)
    estimates = list(with_model(patch, model) if model and settings.prior.enabled else without_model(patch))
    found, searched = estimates[-1], settings.segment.start == "search"

    window = Window.around(box, MARGIN, settings.segment.size**2, image.shape, _FINEST)
    on_box = _box_level(box, window)
    odds, covered = (patch.window.resample(blur(each, 0.7), window) for each in (found.odds.clip(-4, 4), found.covered))
    view = View(
        image, window, window_image(image, window, settings.window.denoise), redistance(odds) if searched else on_box
    )
    prior = _starting_prior(model, found, view, settings)
    stages = [_stage(window, on_box, None if searched else prior)] if evolution else []
    if evolution and searched:
        stages += [_stage(patch.window, redistance(blur(each.odds, 0.7)), None) for each in estimates]

    def watch(solution: Solution) -> None:
        stages.append(_stage(window, solution.phi, solution.prior))

    phi = view.phi
    if (phi > 0).any():
        listen = partial(_evidence, [*terms_for(settings), *terms], view, on_box > 0)
        data = listen(1 - covered, settings.segment.weight * odds, phi) if searched else partial(listen, 1, 0)
        solution = minimise(window, phi, data, prior, settings, watch if evolution else None)
        phi, prior = solution.phi, solution.prior
        if searched and settings.prior.mask == "visible":
            phi = redistance(np.minimum(phi, 4 * (0.5 - covered)))
    return _result(image.shape, Outline(window, phi).trimmed(), model, prior, tuple(stages))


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


def _starting_prior(model: ShapeModel | None, found: Estimate, view: View, settings: Settings) -> Prior | None:
    if model is None or found.pose is None:
        return None
    prior = Prior(model, found.pose, np.zeros(len(model.modes)))
    return prior.refitted(view.window, view.phi, settings, steps=6) if settings.segment.start == "search" else prior


def _evidence(
    terms: list[Term],
    view: View,
    boxed: np.ndarray,
    seen: np.ndarray | float,
    force: np.ndarray | float,
    phi: np.ndarray,
) -> Evidence:
    """Learn every term afresh from the pixels `seen` on each side of φ, and add a force of one's own."""
    view = replace(view, phi=phi)
    for term in terms:
        term.memory = {}
        term.learn(view, seen * phi.clip(0, 1), seen * (-phi).clip(0, 1), keyframe=True)
    data = combined(terms, view)
    return Evidence(np.where(boxed, seen * data.force + force, np.float32(-20)), data.edge)


def _stage(window: Window, phi: np.ndarray, prior: Prior | None) -> Stage:
    return Stage(Outline(window, phi).trimmed(), prior.model.outline(prior.coefficients, prior.pose) if prior else None)


def _result(
    shape: tuple[int, ...], outline: Outline, model: ShapeModel | None, prior: Prior | None, stages: tuple[Stage, ...]
) -> Segmentation:
    if model is None or outline.is_empty:
        moments = Moments.of(outline)
        return Segmentation(shape[:2], outline, Pose(moments.x, moments.y, moments.scale), np.zeros(0), None, stages)
    pose, coefficients = (prior.pose, prior.coefficients) if prior else model.project(outline)
    return Segmentation(shape[:2], outline, pose, coefficients, model.outline(coefficients, pose), stages)
