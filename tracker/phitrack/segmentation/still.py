"""One image and a prompt in, one outline out."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from phitrack.depth import eight_bit
from phitrack.errors import InputError
from phitrack.geometry import Box, Outline, Pose, Window, enclosing_box, redistance
from phitrack.networks import sam2_for
from phitrack.segmentation.clicks import box_from_clicks
from phitrack.segmentation.decoding import PromptDecoder
from phitrack.segmentation.grid import MARGIN
from phitrack.segmentation.network_mask import NetworkMask
from phitrack.segmentation.prompt import Prompt, loosened
from phitrack.segmentation.result import EvolutionStep, Segmentation
from phitrack.segmentation.search import BoxSearch
from phitrack.segmentation.specks import without_specks
from phitrack.segmentation.starts import Initialiser
from phitrack.settings import Config, load_settings
from phitrack.shape import ShapeModel
from phitrack.shape.alignment import Moments
from phitrack.solver import Prior, Solution, minimise
from phitrack.terms import Term, View, terms_for
from phitrack.terms.images import window_image

FINER_WITH_NETWORK = 1.5  # Its estimate has detail that the search's lacks.
SPECK_SHARE = 0.01


def segment(
    image: np.ndarray,
    box: Sequence[float] | Prompt | None = None,
    model: ShapeModel | None = None,
    config: Config = "default",
    *,
    points: Iterable[Sequence[float]] = (),
    outside: Iterable[Sequence[float]] = (),
    terms: Iterable[Term] = (),
    following: np.ndarray | None = None,
    evolution: bool = False,
) -> Segmentation:
    """Outline one object in an RGB or grey `image`.

    The object is in the `box` (x, y, width, height), at the (x, y) `points` and not at those `outside`. A `Prompt` in
    place of the box gives clicks of both kinds in any order. A shape `model` completes hidden parts. `config` is a
    preset, a file or settings, and `terms` are further data terms. `following` is a video's next frame: what moves in
    its own way is the object. With `evolution`, the result keeps the contour at each step.
    """
    prompt = Prompt.of(box, points, outside)
    return Segmenter(image, model, config, terms=terms, following=following).segment(prompt, evolution)


class Segmenter:
    """`segment` for many prompts on one image, with the same arguments.

    A prompt that adds a click to the last one reuses its encoding and its mask.
    """

    def __init__(
        self,
        image: np.ndarray,
        model: ShapeModel | None = None,
        config: Config = "default",
        *,
        terms: Iterable[Term] = (),
        following: np.ndarray | None = None,
    ) -> None:
        settings, levels = load_settings(config), dict[str, np.ndarray]()
        image = eight_bit(image, levels)
        if following is not None and (following := eight_bit(following, levels)).shape[:2] != image.shape[:2]:
            raise InputError("the following frame is not the size of the image")
        self._image, self._model, self._settings = image, model, settings
        self._terms = [*terms_for(settings), *terms]
        self._search = BoxSearch(image, model, settings, following)
        network = sam2_for(settings.network) if settings.segment.start == "search" else None
        self._decoder = PromptDecoder(network, image, settings, self._search) if network else None

    def segment(self, prompt: Prompt, evolution: bool = False) -> Segmentation:
        """Outline the object that `prompt` describes. The answer does not depend on earlier prompts."""
        image, settings = self._image, self._settings
        prompt = prompt.within(image.shape)
        seen = self._decoder.decode(prompt) if self._decoder else None
        box = self._box(prompt, seen)
        size = settings.segment.size * (FINER_WITH_NETWORK if seen else 1)
        window = Window.around(box, MARGIN, size**2, image.shape, min(self._search.grid(box).window.step, 1))
        view = View(image, window, window_image(image, window, settings.window.denoise), _box_level(box, window))
        initialiser = Initialiser(view, box, prompt.clicks, self._search, self._terms, settings)
        if seen:
            start = initialiser.from_network(seen)
        else:
            start = initialiser.from_colour() if settings.segment.start == "search" else initialiser.from_box()

        steps: list[Solution] = []
        phi, prior = start.phi, start.prior
        if (phi > 0).any():
            minimise(window, phi, start.evidence, prior, settings, steps.append)
            phi, prior = steps[-1].phi, steps[-1].prior
        if seen:
            phi = redistance(without_specks(phi, SPECK_SHARE, window.to_grid(prompt.points)))
        if settings.prior.mask == "visible":
            phi = redistance(np.minimum(phi, 4 * (0.5 - start.covered * (initialiser.marks <= 0))))
        stages = []
        if evolution:
            stages = [EvolutionStep(outline) for outline in (Outline(window, view.phi), *start.trail)]
            stages += [EvolutionStep(Outline(window, step.phi), _projection(step.prior)) for step in steps[:-1]]
            stages += [EvolutionStep(Outline(window, phi), _projection(prior))]
        return self._result(Outline(window, phi).trimmed(), prior, stages)

    def outline_each(self, prompts: Sequence[Prompt]) -> list[Outline]:
        """An object for each of `prompts`; one that finds nothing is refused.

        No object takes in the first click of another, as a horse would its rider.
        """
        points = [prompt.within(self._image.shape).points[:1] for prompt in prompts]
        outlines = []
        for own, prompt in zip(points, prompts, strict=True):
            result = self.segment(prompt)
            for x, y in np.vstack(points).tolist():
                if result.mask[math.floor(y + 0.5), math.floor(x + 0.5)] and [x, y] not in own.tolist():
                    result = self.segment(prompt := prompt.clicked(x, y, inside=False))
            if not result.mask.any():
                raise InputError(f"nothing {prompt.place} stands out from its surroundings")
            outlines.append(result.outline)
        return outlines

    def _box(self, prompt: Prompt, seen: NetworkMask | None) -> Box:
        """The box beyond which nothing is the object."""
        shape = self._image.shape
        if prompt.box:
            clicked = enclosing_box([prompt.box, *prompt.pixels])
            return prompt.box if np.allclose(clicked, prompt.box) else loosened([clicked], shape)
        if seen:
            return loosened(seen.boxes + prompt.pixels, shape)
        return box_from_clicks(self._image, prompt, self._settings.window.denoise)

    def _result(self, outline: Outline, prior: Prior | None, stages: list[EvolutionStep]) -> Segmentation:
        if self._model and not prior and not outline.is_empty:
            prior = Prior(self._model, *self._model.project(outline))
        moments = Moments.of(outline)
        pose, coefficients = (
            (prior.pose, prior.coefficients) if prior else (Pose(moments.x, moments.y, moments.scale), np.zeros(0))
        )
        shape, used_network = self._image.shape[:2], self._decoder is not None
        return Segmentation(shape, outline, pose, coefficients, _projection(prior), tuple(stages), used_network)


def _projection(prior: Prior | None) -> Outline | None:
    return prior.model.outline(prior.coefficients, prior.pose) if prior else None


def _box_level(box: Box, window: Window) -> np.ndarray:
    """The box's distance function."""
    (left, top), (right, bottom) = window.to_grid(np.cumsum(np.reshape(box, (2, 2)), axis=0) - 0.5)
    rows, columns = np.ogrid[: window.height, : window.width]
    return redistance(np.minimum(np.minimum(columns - left, right - columns), np.minimum(rows - top, bottom - rows)))
