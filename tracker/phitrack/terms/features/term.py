"""The data term: which looks at a keyframe the classifier learns from, and the force that it gives."""

from functools import partial

import numpy as np

from phitrack.geometry import Outline, Window
from phitrack.settings.features import FeatureSettings
from phitrack.terms.base import Evidence, Term, View
from phitrack.terms.features import classifier
from phitrack.terms.features.network import FeatureMap, shared_network
from phitrack.terms.images import window_image

LOOKS = ((0.25, False), (0.15, True), (0.4, False), (0.6, True), (50.0, False))
"""The margin and mirroring of each look at a keyframe. One look has fewer patches than the classifier has
coefficients, so it would be learnt by heart. The last look is at the whole frame, for what the object may pass."""
EXAMPLES_PER_LOOK = 2000
KEYFRAMES_AVERAGED = 4
"""Beyond this many, older keyframes fade, so that a late correction still counts."""
BIAS = 0.1
"""Least squares underrates what is thin or unfamiliar, so the outline is drawn a little below a score of 0."""


class Features(Term):
    """Log-odds from a linear classifier on DINOv2 and ResNet features.

    It learns from given masks only. Taught the tracker's own results, it would repeat their errors, and its worth
    beside the colour and motion terms is that it cannot drift.
    """

    def __init__(self, settings: FeatureSettings, denoise: bool = True) -> None:
        super().__init__()
        self._settings, self._denoise = settings, denoise
        self._network = shared_network(settings.weights)

    def evidence(self, view: View) -> Evidence:
        score = classifier.scores(self._maps(view.frame, view.window), self.memory["coefficients"], view.window)
        return Evidence(np.float32(self._settings.weight) * (score + BIAS).clip(-1, 1))

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        memory = self.memory
        if keyframe or not memory:
            seen = self._study(view, inside, outside)
            memory["keyframes"] = count = memory.get("keyframes", np.array(0)) + 1
            known = memory.get("moments", seen)
            memory["moments"] = known + (seen - known) / min(int(count), KEYFRAMES_AVERAGED)
            memory["coefficients"] = classifier.fit(memory["moments"])

    def _study(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """The moments of pixels drawn from each look. All that lies beyond the view's window is outside."""
        region = Outline(view.window, inside)
        box = Outline(view.window, np.ones_like(inside)).box if region.is_empty else region.box
        generator, looks = np.random.default_rng(0), []
        for margin, mirror in LOOKS:
            window = Window.around(box, margin, inside.size, view.frame.shape, finest=min(view.window.step, 1))
            pixels = generator.integers(0, (window.width, window.height), (EXAMPLES_PER_LOOK, 2))
            columns, rows = pixels.T
            positive = view.window.resample(inside, window, outside=0)[rows, columns]
            negative = view.window.resample(outside, window, outside=1)[rows, columns]
            trust = positive + negative
            labels = (positive - negative) / np.maximum(trust, 1e-6)
            maps = self._maps(view.frame, window, mirror)
            looks.append(classifier.moments(maps, window.to_image(pixels), labels, trust / EXAMPLES_PER_LOOK))
        return np.mean(looks, axis=0)

    def _maps(self, frame: np.ndarray, window: Window, mirror: bool = False) -> list[FeatureMap]:
        crop = partial(window_image, frame, denoise=self._denoise)
        maps = self._network.details(crop, window, self._settings.pixels, mirror)
        if self._settings.patches:
            maps.append(self._network.parts(crop, window, self._settings.patches, mirror))
        return maps
