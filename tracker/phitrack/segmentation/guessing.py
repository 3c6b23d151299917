"""The network's answer to a prompt, one click at a time."""

from dataclasses import replace

import numpy as np

from phitrack.geometry import Box, enclosing_box
from phitrack.networks import Label, Prediction, Sam2
from phitrack.networks.sam2.network import SIZE_STEP
from phitrack.segmentation.crop import Crop, Guess, surroundings
from phitrack.segmentation.patch import blur
from phitrack.segmentation.prompt import Click, Prompt, loosened
from phitrack.segmentation.search import BoxSearch
from phitrack.segmentation.specks import without_specks
from phitrack.settings import Settings

OVERVIEW_SHARE = 0.75  # Of `segment.network_size`.
BOX_MARGIN = 0.2
CLICK_MARGIN = 0.75  # The first clicks often give only a part of the object.
WIDER_MARGIN = 0.4
INSETS = (0, 0.02, 0.04, 0.06, 0.08)  # Shares of a box's sides.
MIN_SCORE = 0.8  # Of 2. Below it the network sees no object where the search does, as when only motion shows one.
SCORE_TEMPERATURE = 0.05
WHOLE_OBJECT = 1  # Of the network's three readings of one click, this is the largest.
SCENE_RIM = 0.25  # A mask that has this share of a crop's rim is the scene, not an object in it.
SPECK_SHARE = 0.05  # Fed back, specks grow.


class Guesser:
    """Remembers the guesses that led to its last, so that one more click, or one fewer, reuses them."""

    def __init__(self, network: Sam2, image: np.ndarray, settings: Settings, search: BoxSearch) -> None:
        self._network, self._image, self._settings, self._search = network, image, settings, search
        self._overview: Crop | None = None
        self._steps: dict[Prompt, tuple[Guess, Box | None]] = {}

    def guess(self, prompt: Prompt) -> Guess:
        first = 0 if prompt.box else 1 + [click.inside for click in prompt.clicks].index(True)
        steps: dict[Prompt, tuple[Guess, Box | None]] = {}
        step = None
        for count in range(first, len(prompt.clicks) + 1):
            so_far = replace(prompt, clicks=prompt.clicks[:count])
            if so_far in self._steps:
                step = self._steps[so_far]
            elif step:
                step = self._refined(*step, so_far), step[1]
            else:
                step = self._from_box(prompt.box) if prompt.box else (self._from_click(so_far), None)
            steps[so_far] = step
        self._steps = steps
        return steps[prompt][0]

    def _from_box(self, box: Box) -> tuple[Guess, Box]:
        """The guess, and the box drawn in to fit it.

        The network takes a box to be tight, so it is shown tighter ones too. Its own score favours a part with
        a clear edge, such as a rider without the horse, so each answer also scores its overlap with the search's.
        """
        crop = self._crop(surroundings(box, BOX_MARGIN, self._image.shape))
        odds, window = self._search.estimates(box)[-1].odds, self._search.patch(box).window
        searched = Guess(crop, crop.sample(odds, window.matrix))
        found = searched.logits > 0
        x, y, width, height = box
        boxes = [(x + k * width, y + k * height, (1 - 2 * k) * width, (1 - 2 * k) * height) for k in INSETS]
        boxes += searched.boxes
        predictions = [self._decode(crop, each, ()) for each in boxes]
        answers = np.array([each.logits[0] for each in predictions])
        overlaps = ((answers > 0) & found).sum((1, 2)) / (((answers > 0) | found).sum((1, 2)) + 1)
        scores = overlaps + [each.ious[0] for each in predictions]
        if scores.max() < MIN_SCORE:
            return searched, box
        weights = np.exp((scores - scores.max()) / SCORE_TEMPERATURE)
        mean = np.average(answers.clip(-4, 4), 0, weights).astype(np.float32)
        # Where the network is undecided, it draws a sieve. There the search decides.
        return Guess(crop, mean + blur(found, 1)), boxes[scores.argmax()]

    def _from_click(self, prompt: Prompt) -> Guess:
        """A coarse look at the whole image finds where the object is, and a closer one outlines it."""
        shape = self._image.shape
        self._overview = self._overview or self._crop((0, 0, shape[1], shape[0]), OVERVIEW_SHARE)
        rough = self._whole_object(self._overview, prompt)
        closer = surroundings(enclosing_box(rough.boxes + prompt.pixels), CLICK_MARGIN, shape)
        return self._whole_object(self._crop(closer), prompt)

    def _whole_object(self, crop: Crop, prompt: Prompt) -> Guess:
        """The largest reading of a click, unless that is the scene itself."""
        prediction = self._decode(crop, None, prompt.clicks)
        inside = prediction.logits[WHOLE_OBJECT] > 0
        rim = np.concatenate([inside[0], inside[-1], inside[:, 0], inside[:, -1]])
        choice = WHOLE_OBJECT if rim.mean() < SCENE_RIM else 2 + int(prediction.ious[2:].argmax())
        return self._cleaned(crop, prediction.logits[choice], prompt)

    def _refined(self, last: Guess, box: Box | None, prompt: Prompt) -> Guess:
        """The last guess after one more click. If the object then reaches the crop's edge, a wider crop is encoded."""
        if box:
            box = enclosing_box([box, *prompt.pixels])

        def decode(crop: Crop) -> Guess:
            prediction = self._decode(crop, box, prompt.clicks, last.moved_to(crop).logits)
            return self._cleaned(crop, prediction.logits[0], prompt)

        guess = decode(last.crop)
        needed = loosened(prompt.pixels + ([box] if box else guess.boxes), self._image.shape)
        if last.crop.holds(needed):
            return guess
        return decode(self._crop(surroundings(needed, WIDER_MARGIN, self._image.shape)))

    def _cleaned(self, crop: Crop, logits: np.ndarray, prompt: Prompt) -> Guess:
        cells = (crop.to_square(prompt.points) + 0.5) / 4 - 0.5
        return Guess(crop, without_specks(logits, SPECK_SHARE, cells))

    def _decode(
        self, crop: Crop, box: Box | None, clicks: tuple[Click, ...], mask: np.ndarray | None = None
    ) -> Prediction:
        points = [
            (x, y, Label.INSIDE if inside else Label.OUTSIDE) for x, y, inside in clicks if crop.holds((x, y, 1, 1))
        ]
        if box:
            x, y, width, height = box
            points = [(x, y, Label.TOP_LEFT), (x + width - 1, y + height - 1, Label.BOTTOM_RIGHT), *points]
        table = np.array(points)
        return self._network.decode(crop.embedding, points=crop.to_square(table[:, :2]), labels=table[:, 2], mask=mask)

    def _crop(self, box: Box, share: float = 1.0) -> Crop:
        size = SIZE_STEP * round(share * self._settings.segment.network_size / SIZE_STEP)
        return Crop(self._network, self._image, box, size, self._settings.window.denoise)
