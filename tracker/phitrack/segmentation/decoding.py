"""The network's answer to a prompt, one click at a time."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phitrack.geometry import Box, enclosing_box
from phitrack.networks import Label, Prediction, Sam2
from phitrack.networks.sam2.network import SIZE_STEP
from phitrack.segmentation.grid import blur
from phitrack.segmentation.network_mask import NetworkMask, holds, surroundings, to_square
from phitrack.segmentation.prompt import Click, Prompt, loosened
from phitrack.segmentation.search import BoxSearch
from phitrack.segmentation.specks import without_specks
from phitrack.settings import Settings
from phitrack.terms.network import Crop

WIDE_SIZE = 0.75  # The size of the wider crops, as a share of `segment.network_size`.
BOX_MARGIN = 0.2
CLICK_MARGIN = 0.75  # The first clicks often give only a part of the object.
SMALL_CROP = 0.2  # Of the image's area. From a smaller crop, the step to the whole image would lose the object.
INSETS = (0, 0.02, 0.04, 0.06, 0.08)  # Shares of a box's sides.
MIN_SCORE = 0.8  # Of 2. Below it the network sees no object where the search does, as when only motion shows one.
SCORE_TEMPERATURE = 0.05
WHOLE_OBJECT = 1  # Of the network's three readings of one click, this is the largest.
SCENE_RIM = 0.25  # A mask that has this share of a crop's rim is the scene, not an object in it.
SPECK_SHARE = 0.05  # Fed back, specks grow.


class _Answer(NamedTuple):
    mask: NetworkMask
    box: Box | None = None
    """The prompt's box, drawn in to fit the mask."""
    wider: tuple[Crop, ...] = ()
    """Crops that are encoded already, for an object that outgrows the mask's."""


class PromptDecoder:
    """Answers prompts on one image. It keeps the answers that led to its last, for one more click or one fewer."""

    def __init__(self, network: Sam2, image: np.ndarray, settings: Settings, search: BoxSearch) -> None:
        self._network, self._image, self._settings, self._search = network, image, settings, search
        self._answers: dict[Prompt, _Answer] = {}

    def decode(self, prompt: Prompt) -> NetworkMask:
        """The mask from the prompt's box or first click inside, corrected by each later click in turn."""
        first = 0 if prompt.box else 1 + [click.inside for click in prompt.clicks].index(True)
        answers: dict[Prompt, _Answer] = {}
        answer = None
        for count in range(first, len(prompt.clicks) + 1):
            so_far = replace(prompt, clicks=prompt.clicks[:count])
            if so_far in self._answers:
                answer = self._answers[so_far]
            elif answer:
                answer = self._refined(answer, so_far)
            else:
                answer = self._from_box(prompt.box) if prompt.box else self._from_click(so_far)
            answers[so_far] = answer
        self._answers = answers
        return answers[prompt].mask

    @cached_property
    def _overview(self) -> Crop:
        return self._encode((0, 0, self._image.shape[1], self._image.shape[0]), WIDE_SIZE)

    def _from_box(self, box: Box) -> _Answer:
        """The network takes a box to be tight, so it is shown tighter ones too.

        Its own score favours a part with a clear edge, such as a rider without the horse, so each answer also scores
        its overlap with the search's.
        """
        crop = self._encode(surroundings(box, BOX_MARGIN, self._image.shape))
        odds, window = self._search.estimates(box)[-1].odds, self._search.grid(box).window
        searched = NetworkMask.sampled(crop, odds, window.matrix)
        found = searched.logits > 0
        x, y, width, height = box
        boxes = [(x + k * width, y + k * height, (1 - 2 * k) * width, (1 - 2 * k) * height) for k in INSETS]
        boxes += searched.boxes
        predictions = [self._predict(crop, each, ()) for each in boxes]
        masks = np.array([each.logits[0] for each in predictions])
        overlaps = ((masks > 0) & found).sum((1, 2)) / (((masks > 0) | found).sum((1, 2)) + 1)
        scores = overlaps + [each.ious[0] for each in predictions]
        if scores.max() < MIN_SCORE:
            return _Answer(searched, box)
        weights = np.exp((scores - scores.max()) / SCORE_TEMPERATURE)
        mean = np.average(masks.clip(-4, 4), 0, weights).astype(np.float32)
        # Where the network is undecided, its mask is full of holes. There the search decides.
        return _Answer(NetworkMask(crop, mean + blur(found, 1)), boxes[scores.argmax()])

    def _from_click(self, prompt: Prompt) -> _Answer:
        """The whole image shows where the object is, and a closer crop outlines it.

        All that further clicks may need is encoded now, so that none of them has to wait.
        """
        shape, rough = self._image.shape, self._whole_object(self._overview, prompt)
        close = surroundings(enclosing_box(rough.boxes + prompt.pixels), CLICK_MARGIN, shape)
        share = close[2] * close[3] / (shape[0] * shape[1])
        halfway = [surroundings(close, (share**-0.25 - 1) / 2, shape)] if share < SMALL_CROP else []
        wider = tuple(self._encode(box, WIDE_SIZE) for box in halfway)
        return _Answer(self._whole_object(self._encode(close), prompt), wider=wider)

    def _whole_object(self, crop: Crop, prompt: Prompt) -> NetworkMask:
        """The largest reading of a click, unless that is the scene itself."""
        prediction = self._predict(crop, None, prompt.clicks)
        inside = prediction.logits[WHOLE_OBJECT] > 0
        rim = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]])
        choice = WHOLE_OBJECT if rim.mean() < SCENE_RIM else 2 + int(prediction.ious[2:].argmax())
        return self._cleaned(crop, prediction.logits[choice], prompt)

    def _refined(self, last: _Answer, prompt: Prompt) -> _Answer:
        """The last answer after one more click. If the object then reaches its crop's edge, a wider crop is used."""
        box, shape = last.box and enclosing_box([last.box, *prompt.pixels]), self._image.shape

        def decode(crop: Crop) -> NetworkMask:
            prediction = self._predict(crop, box, prompt.clicks, last.mask.moved_to(crop).logits)
            return self._cleaned(crop, prediction.logits[0], prompt)

        mask = decode(last.mask.crop)
        needed = loosened(prompt.pixels + ([box] if box else mask.boxes), shape)
        if holds(mask.crop, needed):
            return last._replace(mask=mask)
        if box:  # A click far outside its box is too rare to encode for beforehand.
            return last._replace(mask=decode(self._encode(surroundings(needed, BOX_MARGIN, shape), WIDE_SIZE)))
        return last._replace(mask=decode(next((crop for crop in last.wider if holds(crop, needed)), self._overview)))

    def _cleaned(self, crop: Crop, logits: np.ndarray, prompt: Prompt) -> NetworkMask:
        cells = (to_square(crop, prompt.points) + 0.5) / 4 - 0.5
        return NetworkMask(crop, without_specks(logits, SPECK_SHARE, cells))

    def _predict(
        self, crop: Crop, box: Box | None, clicks: tuple[Click, ...], mask: np.ndarray | None = None
    ) -> Prediction:
        points = [
            (x, y, Label.INSIDE if inside else Label.OUTSIDE) for x, y, inside in clicks if holds(crop, (x, y, 1, 1))
        ]
        if box:
            x, y, width, height = box
            points = [(x, y, Label.TOP_LEFT), (x + width - 1, y + height - 1, Label.BOTTOM_RIGHT), *points]
        table = np.reshape(points, (-1, 3))
        return self._network.decode(crop.embedding, points=to_square(crop, table[:, :2]), labels=table[:, 2], mask=mask)

    def _encode(self, box: Box, share: float = 1.0) -> Crop:
        size = SIZE_STEP * round(share * self._settings.segment.network_size / SIZE_STEP)
        return Crop.encode(self._network, self._image, box, size, self._settings.window.denoise)
