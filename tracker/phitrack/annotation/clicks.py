"""Clicks on one frame: they outline an object from nothing, redraw a tracked outline, or correct one in place."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from phitrack.annotation import strokes
from phitrack.annotation.pixels import parts_touching, without_specks
from phitrack.geometry import Box, CroppedMask, Outline, Window, enclosing_box, redistance
from phitrack.networks import Label, Memory, Recalled, Sam2, sam2_for
from phitrack.segmentation import Click, Prompt, Segmenter
from phitrack.segmentation.network_mask import NetworkMask, holds, surroundings, to_square
from phitrack.segmentation.prompt import cut
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.solver import minimise
from phitrack.terms import Evidence
from phitrack.terms.boundary import edge_weight
from phitrack.terms.images import window_image
from phitrack.terms.network import Crop

_MARGIN = 0.3
_CLOSE_MARGIN = 0.15
CLOSE_FROM_CLICK = 3
"""The first clicks find the object's extent, in a wide crop. Later ones are about detail, which needs a close one."""
_LOOSEST = 1.5
"""A close crop is encoded again when it has this many times the area that the object needs."""
_PIXELS = 240**2
_MAX_ODDS = 4.0
_OUTLINE_ODDS = np.float32(10)
"""The log-odds at which the network is shown the outline that is to be corrected."""
_CORE_POINTS = 4
"""Given only the outline and one click, the network answers with just the part that was clicked."""
_NEARBY = 0.1
"""Of the object's size: how far from a click its change may begin."""
_MUCH, _OVERSHOOT = 0.25, 1.75


class ClickedFrame:
    """An `image`, which keeps the network's encodings of it from one click to the next.

    `model` and `settings` are the project's, and `following` is the next frame, whose motion helps without a network.
    """

    def __init__(
        self, image: np.ndarray, model: ShapeModel | None, settings: Settings, following: np.ndarray | None
    ) -> None:
        self.network = sam2_for(settings.network)
        self._image, self._settings = image, settings
        self._segmenter = Segmenter(image, model, settings, following=following)
        self._crops: dict[int, Crop] = {}

    def outline(self, prompt: Prompt) -> np.ndarray:
        """The mask that `prompt` gives from nothing."""
        return self._segmenter.segment(prompt).mask

    def refine(
        self,
        id: int,
        mask: np.ndarray,
        clicks: Sequence[Click],
        others: Sequence[Click],
        afresh: Callable[[], np.ndarray],
    ) -> np.ndarray:
        """The `mask` of object `id` after a further one of its `clicks`, which only adds or only takes away.

        `others` lie in other objects, and `afresh` gives what the whole prompt makes of this one from nothing.
        """
        click, shown = clicks[-1], CroppedMask.of(mask)
        x, y, width, height = surroundings(shown.box, _CLOSE_MARGIN / 2, mask.shape)
        if self.network and len(clicks) >= CLOSE_FROM_CLICK and 0 <= click.x - x < width and 0 <= click.y - y < height:
            self.prepare(id, shown)
            found = self._ask(id, shown.box, shown, [*others, *clicks], [])
        else:
            found = afresh()
        return self._obeying(mask | found if click.inside else mask & found, click)

    def prepare(self, id: int, mask: CroppedMask) -> None:
        """Encode the close crop that `refine` needs for object `id` with this `mask`."""
        shape, crop = self._image.shape, self._crops.get(id)
        needed, close = (surroundings(mask.box, margin, shape) for margin in (_CLOSE_MARGIN / 2, _CLOSE_MARGIN))
        suits = crop and holds(crop, needed) and math.prod(crop.box[2:]) < _LOOSEST * math.prod(close[2:])
        if self.network and not suits:
            self._crops[id] = self._encode(self.network, self._image, mask.box, _CLOSE_MARGIN)

    def memorise(self, image: np.ndarray, mask: CroppedMask) -> Memory:
        """The network's memory of an object that has this `mask` in another `image`."""
        assert self.network
        crop = self._encode(self.network, image, mask.box)
        return self.network.memorise(crop.embedding, crop.mask(Outline.from_mask(mask.pixels).moved(*mask.box[:2])))

    def redraw(
        self, id: int, mask: np.ndarray, clicks: Sequence[Click], memories: Sequence[Memory], size: Sequence[int]
    ) -> np.ndarray:
        """Object `id` found again from `memories` of its keyframes, its tracked `mask` and `clicks`.

        If the mask is empty, the object is sought round the last click, at the width and height `size`.
        """
        shown, (x, y, _), (width, height) = CroppedMask.of(mask), clicks[-1], size
        box = shown.box if shown else (x - width / 2, y - height / 2, width, height)
        found = self._ask(id, box, shown, clicks, [Recalled(each, 1, keyframe=True) for each in memories])
        if not (cropped := CroppedMask.of(found)):
            return found
        clicked = _disc(cropped, clicks[-1], 1) & clicks[-1].inside
        kept = without_specks(cropped.pixels) | parts_touching(cropped.pixels, clicked)
        return replace(cropped, pixels=kept).on(mask.shape)

    def correct(self, id: int, mask: np.ndarray, clicks: Sequence[Click]) -> np.ndarray:
        """The `mask` of object `id` after the last of the `clicks`. It changes at that click, and nowhere else."""
        click = clicks[-1]
        if self.network and (shown := CroppedMask.of(mask)):
            points = list(clicks)
            for _ in range(_CORE_POINTS):
                points.insert(0, Click(*core_of(shown, points)))
            found = self._ask(id, shown.box, shown, points, [])
            if differs := CroppedMask.of((found == click.inside) & (mask != click.inside)):
                nearby = _disc(differs, click, round(_NEARBY * shown.area**0.5))
                changed = mask ^ replace(differs, pixels=parts_touching(differs.pixels, nearby)).on(mask.shape)
                mask = mask if overshoots(mask, changed, click) else changed
        return self._obeying(mask, click)

    def _obeying(self, mask: np.ndarray, click: Click) -> np.ndarray:
        return mask if obeys(mask, click) else strokes.refit_at(self._image, mask, (click.x, click.y), click.inside)

    def _ask(
        self, id: int, box: Box, shown: CroppedMask, clicks: Sequence[Click], memories: list[Recalled]
    ) -> np.ndarray:
        """The network's answer round the box and the last click, with its edge placed by the solver."""
        assert self.network
        image, settings, crop = self._image, self._settings, self._crops.get(id)
        box = cut(enclosing_box([box, (*clicks[-1][:2], 0.5, 0.5)]), image.shape)
        if not (crop and holds(crop, box)):
            crop = self._crops[id] = self._encode(self.network, image, box)
        held = [click for click in clicks if holds(crop, (click.x, click.y, 0, 0))]
        points = to_square(crop, np.array([click[:2] for click in held]))
        labels = [Label.INSIDE if click.inside else Label.OUTSIDE for click in held]
        grid = Window(shown.left - 1, shown.top - 1, 1, shown.box[2] + 2, shown.box[3] + 2)
        earlier = NetworkMask.sampled(
            crop, np.where(np.pad(shown.pixels, 1), _OUTLINE_ODDS, -_OUTLINE_ODDS), grid.matrix
        )
        prediction = self.network.decode(crop.embedding, memories, points, labels, earlier.logits if shown else None)
        answer = NetworkMask(crop, prediction.logits[0])
        window = Window.around(enclosing_box([box, *answer.boxes]), 0.05, _PIXELS, image.shape)
        odds = answer.on(window).clip(-_MAX_ODDS, _MAX_ODDS)
        evidence = Evidence(odds, edge_weight(window_image(image, window, settings.window.denoise), 2.0))
        phi = minimise(window, redistance(odds), evidence, None, settings).phi if (odds > 0).any() else odds
        return Outline(window, phi).mask(image.shape)

    def _encode(self, network: Sam2, image: np.ndarray, box: Box, margin: float = _MARGIN) -> Crop:
        size, denoise = self._settings.segment.network_size, self._settings.window.denoise
        return Crop.encode(network, image, surroundings(box, margin, image.shape), size, denoise)


def obeys(mask: np.ndarray, click: Click) -> bool:
    """Whether `click` lies on its own side of the contour of `mask`."""
    return bool(mask[int(click.y + 0.5), int(click.x + 0.5)]) == click.inside


def overshoots(before: np.ndarray, after: np.ndarray, click: Click) -> bool:
    """Whether going from the mask `before` to `after` drops much of the object for a `click` near its edge.

    A click is about as far from the contour as what it means is thick. The network may read it as half the object.
    """
    dropped, shown = CroppedMask.of(before & ~after), CroppedMask.of(before)
    if not dropped or dropped.area < _MUCH * shown.area:
        return False
    thickness = cv2.distanceTransform(np.pad(dropped.pixels, 1).view(np.uint8), cv2.DIST_L2, 3).max()
    distance = np.linalg.norm(np.concatenate(shown.contours()) - click[:2], axis=1).min()
    return bool(thickness > _OVERSHOOT * distance)


def core_of(mask: CroppedMask, avoided: Sequence[Click]) -> tuple[int, int]:
    """An (x, y) point that is deep in `mask`, and far from the clicks `avoided`."""
    step = max(round((mask.pixels.size / _PIXELS) ** 0.5), 1)
    coarse = np.pad(mask.pixels[::step, ::step], 1)
    depth = step * cv2.distanceTransform(coarse.view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    rows, columns = (np.arange(each.start, each.stop, step, dtype=np.float32) for each in mask.slices)
    reach = 3 * depth.max() + 1
    for x, y, _ in avoided:
        depth = depth * np.minimum(np.hypot(rows[:, None] - y, columns - x) / reach, 1)
    row, column = divmod(int(depth.argmax()), len(columns))
    return int(columns[column]), int(rows[row])


def _disc(mask: CroppedMask, click: Click, radius: int) -> np.ndarray:
    disc = np.zeros(mask.pixels.shape, np.uint8)
    cv2.circle(disc, (round(click.x) - mask.left, round(click.y) - mask.top), radius, (1,), cv2.FILLED)
    return disc.view(bool)
