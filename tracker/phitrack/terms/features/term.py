"""The data term: which views the classifier learns from, and for how long it remembers them."""

from functools import partial

import cv2
import numpy as np

from phitrack.geometry import Window
from phitrack.settings.features import FeatureSettings
from phitrack.terms.base import Evidence, Term, View
from phitrack.terms.features import classifier
from phitrack.terms.features.network import FeatureMap, shared_network
from phitrack.terms.images import window_image

KEYFRAME_VIEWS = ((0.25, False), (0.15, True), (0.4, False), (0.6, True), (50.0, False))
"""The margin and mirroring of each look at a keyframe. One look has fewer patches than the classifier has
coefficients, so it would be learnt by heart. The last look is at the whole frame, for what the object may pass."""
KEYFRAME_EXAMPLES = 2000
FRAME_EXAMPLES = 500
BIAS = 0.1
"""Least squares underrates what is thin or unfamiliar, so the outline is drawn a little below a score of 0."""


class Features(Term):
    """Log-odds from a linear classifier on DINOv2 and ResNet features, learnt from the keyframes and as it goes."""

    def __init__(self, settings: FeatureSettings, denoise: bool = True) -> None:
        super().__init__()
        self._settings, self._denoise = settings, denoise
        self._network = shared_network(settings.weights)
        self._seen: tuple[np.ndarray, list[FeatureMap]] | None = None

    def evidence(self, view: View) -> Evidence:
        maps = self._maps(view.frame, view.window)
        self._seen = view.image, maps
        score = classifier.scores(maps, self.memory["coefficients"], view.window)
        return Evidence(np.float32(self._settings.weight) * (score + BIAS).clip(-1, 1))

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        memory, settings = self.memory, self._settings
        if memory and not (keyframe or settings.rate):
            return
        memory["lessons"] = memory.get("lessons", np.array(0)) + 1
        if keyframe or "anchor" not in memory:
            seen = self._study(view, inside, outside)
            memory["keyframes"] = count = memory.get("keyframes", np.array(0)) + 1
            anchor = memory.get("anchor", seen)
            memory["anchor"], memory["recent"] = anchor + (seen - anchor) / int(count), seen
        else:
            maps = self._seen[1] if self._seen and self._seen[0] is view.image else self._maps(view.frame, view.window)
            seen = self._examples(maps, view.window, view.window, inside, outside, FRAME_EXAMPLES)
            memory["recent"] = _blend(memory["recent"], seen, settings.rate)
        self._seen = None
        memory["coefficients"] = classifier.fit(_blend(memory["recent"], memory["anchor"], settings.anchor))

    def _study(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        column, row, width, height = cv2.boundingRect((inside > 0).view(np.uint8))
        step = view.window.step
        box = view.window.x + column * step, view.window.y + row * step, width * step, height * step
        looks = []
        for margin, mirror in KEYFRAME_VIEWS:
            window = Window.around(box, margin, inside.size, view.frame.shape, finest=min(step, 1))
            maps = self._maps(view.frame, window, mirror)
            looks.append(self._examples(maps, window, view.window, inside, outside, KEYFRAME_EXAMPLES))
        return np.mean(looks, axis=0)

    def _maps(self, frame: np.ndarray, window: Window, mirror: bool = False) -> list[FeatureMap]:
        crop = partial(window_image, frame, denoise=self._denoise)
        maps = self._network.details(crop, window, self._settings.pixels, mirror)
        if self._settings.patches:
            maps.append(self._network.parts(crop, window, self._settings.patches, mirror))
        return maps

    def _examples(
        self,
        maps: list[FeatureMap],
        window: Window,
        labelled: Window,
        inside: np.ndarray,
        outside: np.ndarray,
        count: int,
    ) -> np.ndarray:
        """The moments of pixels drawn from `window`. All that lies beyond the `labelled` window is outside."""
        generator = np.random.default_rng(int(self.memory["lessons"]))
        columns, rows = generator.integers(0, (window.width, window.height), (count, 2)).T
        positive = labelled.resample(inside, window, outside=0)[rows, columns]
        negative = labelled.resample(outside, window, outside=1)[rows, columns]
        trust = positive + negative
        labels = (positive - negative) / np.maximum(trust, 1e-6)
        return classifier.moments(maps, window.to_image(np.column_stack((columns, rows))), labels, trust / count)


def _blend(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    return cv2.addWeighted(first, 1 - share, second, share, 0)
