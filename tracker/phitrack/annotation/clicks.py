"""Clicks on one frame: they outline an object from nothing, or correct the outline that it has."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from phitrack.annotation import strokes
from phitrack.annotation.pixels import parts_touching
from phitrack.geometry import CroppedMask, Outline, Window, enclosing_box, redistance
from phitrack.networks import Label, Sam2, sam2_for
from phitrack.segmentation import Click, Prompt, Segmenter
from phitrack.segmentation.crop import Crop, NetworkMask, surroundings
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.solver import minimise
from phitrack.terms import Evidence
from phitrack.terms.boundary import edge_weight
from phitrack.terms.images import window_image

_MARGIN = 0.3
_PIXELS = 240**2
_MAX_ODDS = 4.0
_OUTLINE_ODDS = 4.0
"""The log-odds at which the network is shown the outline that is to be corrected."""
_NEARBY = 0.1
"""Of the object's size: how far from a click its change may begin."""


class Clicked(NamedTuple):
    """The box and clicks that led to an outline."""

    prompt: Prompt = Prompt()
    corrects: bool = False
    """Whether they corrected an outline that was tracked or drawn, or else gave one from nothing."""


class ClickedFrame:
    """An `image`, which keeps the network's encoding of it from one click to the next.

    `model` and `settings` are the project's, and `following` is the next frame, whose motion helps without a network.
    """

    def __init__(
        self, image: np.ndarray, model: ShapeModel | None, settings: Settings, following: np.ndarray | None
    ) -> None:
        self._image, self._settings = image, settings
        self._segmenter = Segmenter(image, model, settings, following=following)
        self._crop: Crop | None = None

    def outline(self, prompt: Prompt) -> np.ndarray:
        """The mask that `prompt` gives from nothing."""
        return self._segmenter.segment(prompt).mask

    def correct(self, mask: np.ndarray, clicks: tuple[Click, ...]) -> np.ndarray:
        """`mask` after the last of the `clicks`. It grows or shrinks at that click, and stays put elsewhere."""
        click, network = clicks[-1], sam2_for(self._settings.network)
        if network and (shown := CroppedMask.of(mask)):
            changed = self._changed(network, mask, shown, clicks)
            if changed[round(click.y), round(click.x)] == click.inside:
                return changed
        return strokes.refit_at(self._image, mask, (click.x, click.y), click.inside)

    def _changed(self, network: Sam2, mask: np.ndarray, shown: CroppedMask, clicks: tuple[Click, ...]) -> np.ndarray:
        image, settings, click = self._image, self._settings, clicks[-1]
        box = enclosing_box([shown.box, (round(click.x), round(click.y), 1, 1)])
        if not (self._crop and self._crop.holds(surroundings(box, _MARGIN / 4, image.shape))):
            around = surroundings(box, _MARGIN, image.shape)
            self._crop = Crop(network, image, around, settings.segment.network_size, settings.window.denoise)
        guess = _guess(network, self._crop, shown, clicks)
        window = Window.around(enclosing_box([box, *guess.boxes]), 0.05, _PIXELS, image.shape)
        odds = guess.on(window).clip(-_MAX_ODDS, _MAX_ODDS)
        evidence = Evidence(odds, edge_weight(window_image(image, window, settings.window.denoise), 2.0))
        phi = minimise(window, redistance(odds), evidence, None, settings).phi if (odds > 0).any() else odds
        differs = CroppedMask.of((Outline(window, phi).mask(mask.shape) == click.inside) & (mask != click.inside))
        if not differs:
            return mask
        nearby = np.zeros(differs.pixels.shape, np.uint8)
        centre = round(click.x) - differs.left, round(click.y) - differs.top
        cv2.circle(nearby, centre, round(_NEARBY * shown.area**0.5), (1,), cv2.FILLED)
        return mask ^ replace(differs, pixels=parts_touching(differs.pixels, nearby.view(bool))).on(mask.shape)


def _guess(network: Sam2, crop: Crop, shown: CroppedMask, clicks: tuple[Click, ...]) -> NetworkMask:
    """The network takes a click to correct a mask only if it is also told a point of the object."""
    padded = Window(shown.left - 1, shown.top - 1, 1, shown.box[2] + 2, shown.box[3] + 2)
    logits = crop.sample(
        np.float32(_OUTLINE_ODDS) * (2 * np.pad(shown.pixels, 1).astype(np.float32) - 1), padded.matrix
    )
    core = [] if any(click.inside for click in clicks) else [Click(*core_of(shown, clicks))]
    held = [click for click in (*core, *clicks) if crop.holds((click.x, click.y, 1, 1))]
    points = crop.to_square(np.array([click[:2] for click in held]))
    labels = [Label.INSIDE if click.inside else Label.OUTSIDE for click in held]
    mask = logits.clip(-_OUTLINE_ODDS, _OUTLINE_ODDS)
    return NetworkMask(crop, network.decode(crop.embedding, points=points, labels=labels, mask=mask).logits[0])


def core_of(mask: CroppedMask, avoided: tuple[Click, ...]) -> tuple[int, int]:
    """An (x, y) point that is deep in `mask`, and far from the clicks `avoided`."""
    depth = cv2.distanceTransform(np.pad(mask.pixels, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = (np.arange(each.start, each.stop, dtype=np.float32) for each in mask.slices)
    reach = 3 * depth.max()
    for x, y, _ in avoided:
        depth = depth * np.minimum(np.hypot(rows[:, None] - y, columns - x) / reach, 1)
    row, column = divmod(int(depth.argmax()), len(columns))
    return mask.left + column, mask.top + row
