"""Several objects in one pass."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import cv2
import numpy as np

from phitrack.depth import eight_bit
from phitrack.geometry import Outline
from phitrack.settings import Config, load_settings
from phitrack.shape import ShapeModel
from phitrack.tracking.claim import Claim
from phitrack.tracking.inputs import Start, region_of
from phitrack.tracking.result import Result
from phitrack.tracking.tracker import Tracker

T = TypeVar("T")


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), 4), "phitrack-object")


class MultiTracker:
    """A tracker for each label. They compete for the pixels that they can see."""

    def __init__(self, model: ShapeModel | None = None, config: Config = "default") -> None:
        self.model, self.settings = model, load_settings(config)
        self.trackers: dict[int, Tracker] = {}
        self._present: dict[int, bool] = {}
        self._memory: dict[str, np.ndarray] = {}

    def step(
        self, frame: np.ndarray, time: float | None = None, keyframes: Mapping[int, Start] | None = None
    ) -> dict[int, Result]:
        """A keyframe starts or corrects its label; an empty one marks it absent until its next."""
        frame, results = eight_bit(frame, self._memory), {}
        for label, start in (keyframes or {}).items():
            region = region_of(start, frame.shape)
            if present := not (isinstance(region, Outline) and region.is_empty):
                results[label] = self._tracker(label).start(frame, region, time)
            self._present[label] = present
        given = [result.visible for result in results.values()]
        moving = sorted(label for label, present in self._present.items() if present and label not in results)
        held = [label for label in moving if not self.trackers[label].lost]
        claims = self._each(held, lambda label: self.trackers[label].claim(frame, time))
        shared = {label: claim.against(_rivals(claim, claims.values(), given)) for label, claim in claims.items()}
        results |= self._each(held, lambda label: self.trackers[label].settle(shared[label]))
        # The lost search last, and only where no other object is.
        for label in (label for label in moving if label not in claims):
            taken = [result.visible for result in results.values() if not result.visible.is_empty]
            claim = self.trackers[label].claim(frame, time, taken)
            results[label] = self.trackers[label].settle(claim.against(_rivals(claim, [], taken)))
        return {label: results.get(label) or Result.empty(frame.shape, "absent") for label in sorted(self._present)}

    def teach(self, frame: np.ndarray, masks: Mapping[int, np.ndarray | Outline]) -> None:
        """Learn how objects look from another frame, before or after they start."""
        for label, mask in masks.items():
            self._tracker(label).teach(eight_bit(frame, self._memory), mask)

    def adopt(self, label: int, tracker: Tracker) -> None:
        """Take over a tracker that was started elsewhere."""
        self.trackers[label], self._present[label] = tracker, True

    def remove(self, label: int) -> None:
        self.trackers.pop(label, None)
        self._present.pop(label, None)

    def state(self) -> dict[str, np.ndarray]:
        state = {f"{label}/{k}": v for label, tracker in self.trackers.items() for k, v in tracker.state().items()}
        return state | self._memory | {"present": np.array(list(self._present.items()), int).reshape(-1, 2)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        parts: dict[int, dict[str, np.ndarray]] = {}
        for key in state:
            label, slash, name = key.partition("/")
            if slash:
                parts.setdefault(int(label), {})[name] = state[key]
        self.trackers, self._present = {}, {label: bool(present) for label, present in state["present"].tolist()}
        self._memory = {key: state[key] for key in state if key == "levels"}
        for number, part in parts.items():
            self._tracker(number).restore(part)

    def _each(self, labels: list[int], work: Callable[[int], T]) -> dict[int, T]:
        """Threads gain only with the networks' long calls; between the other terms' short ones they queue."""
        threaded = len(labels) > 1 and self.settings.features.weight
        return dict(zip(labels, (_workers().map if threaded else map)(work, labels), strict=True))

    def _tracker(self, label: int) -> Tracker:
        if label not in self.trackers:
            self.trackers[label] = Tracker(self.model, self.settings)
        return self.trackers[label]


def _rivals(claim: Claim, claims: Iterable[Claim], certain: list[Outline]) -> list[Outline]:
    """The bids of the other objects that reach into this claim's window."""
    window = claim.view.window
    rivals = [other.bid for other in claims if other is not claim and window.meets(other.seen.box)]
    return rivals + [Outline(each.window, each.phi * 1e4) for each in certain if window.meets(each.box)]


def label_map(results: Mapping[int, Result], shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's label. What is seen covers what is completed, and a keyframe covers all."""
    labels = np.zeros(shape[:2], np.uint8)
    layers = [(0, label, result.outline) for label, result in results.items() if result.outline is not result.visible]
    layers += [(1 + (result.status == "keyframe"), label, result.visible) for label, result in results.items()]
    for _, label, outline in sorted(layers, key=lambda layer: layer[0]):
        place, inside = outline.patch(shape)
        labels[place][inside] = label
    return labels
