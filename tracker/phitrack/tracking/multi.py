"""Several objects in one pass."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from phitrack.depth import eight_bit
from phitrack.geometry import Outline, enclosing_box
from phitrack.settings import Config, load_settings
from phitrack.shape import ShapeModel
from phitrack.terms.network import Crop, crop_box
from phitrack.tracking.competition import compete, has_look_alike, neighbours
from phitrack.tracking.inputs import Start, region_of
from phitrack.tracking.looks import expected_box, needs_search, shared_crops
from phitrack.tracking.proposal import Proposal
from phitrack.tracking.result import Result
from phitrack.tracking.tracker import Tracker
from phitrack.tracking.workers import for_each


class MultiTracker:
    """A `Tracker` for each label, all with this `model` and `config`. They compete for the pixels that they see."""

    def __init__(self, model: ShapeModel | None = None, config: Config = "default") -> None:
        self.model, self.settings = model, load_settings(config)
        self.trackers: dict[int, Tracker] = {}
        self._present: dict[int, bool] = {}
        self._memory: dict[str, np.ndarray] = {}

    def step(
        self,
        frame: np.ndarray,
        time: float | None = None,
        keyframes: Mapping[int, Start] | None = None,
        look: bool | None = None,
        taken: Sequence[Outline] = (),
    ) -> dict[int, Result]:
        """A keyframe starts or corrects its label; an empty one marks it absent until its next.

        `frame`, `time` and `look` are as for `Tracker.step`. No object enters an outline that is `taken`.
        """
        frame, results = eight_bit(frame, self._memory), {}
        for label, start in (keyframes or {}).items():
            region = region_of(start, frame.shape)
            if present := not (isinstance(region, Outline) and region.is_empty):
                results[label] = self._tracker(label).start(frame, region, time)
            self._present[label] = present
        given = [*taken, *(result.visible for result in results.values())]
        moving = sorted(label for label, present in self._present.items() if present and label not in results)
        held = [label for label in moving if not self.trackers[label].lost]
        results |= self._follow({label: self.trackers[label].propose(frame, time) for label in held}, given, look)
        # The lost search last, and only where no other object is.
        for label in (label for label in moving if label not in held):
            found = [*taken, *(result.visible for result in results.values() if not result.visible.is_empty)]
            results |= self._follow({label: self.trackers[label].propose(frame, time, found)}, found, look)
        return {label: results.get(label) or Result.empty(frame.shape, "absent") for label in sorted(self._present)}

    def teach(self, frame: np.ndarray, masks: Mapping[int, np.ndarray | Outline]) -> None:
        """Learn how objects look from another `frame` and their `masks` in it, before or after they start."""
        for label, mask in masks.items():
            self._tracker(label).teach(eight_bit(frame, self._memory), mask)

    def adopt(self, label: int, tracker: Tracker) -> None:
        """Take over a `tracker` that was started elsewhere, under this `label`."""
        self.trackers[label], self._present[label] = tracker, True

    def remove(self, label: int) -> None:
        """Forget the object with this `label`."""
        self.trackers.pop(label, None)
        self._present.pop(label, None)

    def state(self) -> dict[str, np.ndarray]:
        """As `Tracker.state`, for all the objects."""
        state = {f"{label}/{k}": v for label, tracker in self.trackers.items() for k, v in tracker.state().items()}
        return state | self._memory | {"present": np.array(list(self._present.items()), int).reshape(-1, 2)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Go on from a `state`, with the same results as the trackers that gave it."""
        parts: dict[int, dict[str, np.ndarray]] = {}
        for key in state:
            label, slash, name = key.partition("/")
            if slash:
                parts.setdefault(int(label), {})[name] = state[key]
        self.trackers, self._present = {}, {label: bool(present) for label, present in state["present"].tolist()}
        self._memory = {key: state[key] for key in state if key == "levels"}
        for number, part in parts.items():
            self._tracker(number).restore(part)

    def _follow(self, proposals: dict[int, Proposal], certain: list[Outline], look: bool | None) -> dict[int, Result]:
        proposals = compete(proposals | self._consult(proposals, look), certain, self.settings)
        looked = any(proposal.looked for proposal in proposals.values())
        return for_each(proposals, lambda label: self.trackers[label].commit(proposals[label]), looked)

    def _consult(self, proposals: dict[int, Proposal], look: bool | None) -> dict[int, Proposal]:
        """Neighbours look together, as they compete on equal terms only then. Those close enough share a crop."""
        near = {label: neighbours(proposals, label) for label in proposals if self.trackers[label].network}
        due = {label for label in near if self.trackers[label].wants_look(proposals[label], look, bool(near[label]))}
        due |= {label for label in near if due & {*near[label]} and proposals[label].last.unchecked}
        alike = {label: has_look_alike(proposals, label) for label in due}
        boxes = {
            label: expected_box(proposals[label], alike[label])
            for label in sorted(due)
            if not needs_search(proposals[label])
        }
        groups = shared_crops(boxes, self.settings.network)

        def encode(group: int) -> Crop:
            (label, *others), box = groups[group]
            network, frame = self.trackers[label].network, proposals[label].moment.frame
            assert network
            # The room round a group is that which its largest member would have had alone.
            pad = self.settings.network.margin * math.sqrt(boxes[label][2] * boxes[label][3])
            return (
                network.encode(frame, crop_box(enclosing_box([box], pad), 0, frame.shape))
                if others
                else network.crop(frame, box)
            )

        crops = {
            label: crop for group, crop in for_each(range(len(groups)), encode).items() for label in groups[group][0]
        }
        return for_each(sorted(due), lambda label: self.trackers[label].consult(proposals[label], crops.get(label)))

    def _tracker(self, label: int) -> Tracker:
        if label not in self.trackers:
            self.trackers[label] = Tracker(self.model, self.settings)
        return self.trackers[label]


def label_map(results: Mapping[int, Result], shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's label among the `results`, in a frame of this `shape`.

    What is seen covers what is completed, and a keyframe covers all.
    """
    labels = np.zeros(shape[:2], np.uint8)
    layers = [(0, label, result.outline) for label, result in results.items() if result.outline is not result.visible]
    layers += [(1 + (result.status == "keyframe"), label, result.visible) for label, result in results.items()]
    for _, label, outline in sorted(layers, key=lambda layer: layer[0]):
        place, inside = outline.patch(shape)
        labels[place][inside] = label
    return labels
