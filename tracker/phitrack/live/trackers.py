"""The live objects. The level set follows them in every picture, and the network looks beside the frame loop.

For a look, a copy of one object's tracker takes the picture on a helper thread, carries the answer through the
pictures that have come since, and takes the original's place. So no picture waits for the network, and a slower
machine or a larger crowd only makes the looks rarer.
"""

from collections.abc import Mapping
from concurrent.futures import Executor, Future
from typing import NamedTuple

import numpy as np

from phitrack.geometry import Outline
from phitrack.live.capture import LivePicture
from phitrack.live.catch_up import CatchUp
from phitrack.segmentation import Prompt, Segmenter
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.tracking import MultiTracker, Result, Tracker
from phitrack.tracking.confidence import CONFIDENT


class _PendingLook(NamedTuple):
    label: int
    original: Tracker
    model: ShapeModel | None
    catch_up: CatchUp
    done: Future[None]


class LiveTrackers:
    """A tracker for each label, with the shape `model` and the `settings` that new ones get. Looks run on `helper`."""

    def __init__(self, model: ShapeModel | None, settings: Settings, helper: Executor) -> None:
        self.model, self.settings = model, settings
        self._multi, self._helper = MultiTracker(model, settings), helper
        self._unseen: dict[int, Tracker] = {}  # Those that the network has missed. Only it can find them again.
        self._looked: dict[int, int] = {}  # The picture of each object's last look.
        self._doubted: set[int] = set()
        self._look: _PendingLook | None = None

    def get(self, label: int) -> Tracker | None:
        """The tracker of `label`, if it has started."""
        return self._multi.trackers.get(label) or self._unseen.get(label)

    def start(self, picture: LivePicture, prompts: Mapping[int, Prompt]) -> dict[int, Result]:
        """Start an object on a `picture` for each label in `prompts`, and wait for that."""
        outlines = Segmenter(picture.image, self.model, self.settings).outline_each(list(prompts.values()))
        self._looked |= dict.fromkeys(prompts, picture.index)
        return self._multi.step(picture.image, picture.time, dict(zip(prompts, outlines, strict=True)))

    def adopt(self, label: int, tracker: Tracker, catch_up: CatchUp) -> None:
        """Take over the `tracker` for `label` that `catch_up` has brought to the present."""
        self.remove(label)
        self._looked[label] = catch_up.picture.index
        if catch_up.found:
            self._multi.adopt(label, tracker)
        else:
            self._unseen[label] = tracker

    def remove(self, label: int) -> None:
        """Forget the object `label`, and any look at it that is under way."""
        self._multi.remove(label)
        self._unseen.pop(label, None)
        self._looked.pop(label, None)

    def step(self, picture: LivePicture) -> dict[int, Result]:
        """Track every object into `picture`, without waiting for the network."""
        self._collect_look(picture)
        self._multi.settings = self.settings
        for tracker in self._multi.trackers.values():
            tracker.settings = self.settings
        due = None if self._look else self._most_due(picture.index)
        before = due[1].state() if due else {}
        results = self._multi.step(picture.image, picture.time, look=False)
        if due:
            others = [result.visible for label, result in results.items() if label != due[0] and result.area]
            self._begin_look(*due, before, picture, others)
        self._doubted = {label for label, result in results.items() if result.confidence < CONFIDENT}
        results |= {label: Result.empty(picture.image.shape, "lost") for label in self._unseen}
        return dict(sorted(results.items()))

    def _most_due(self, index: int) -> tuple[int, Tracker] | None:
        options = self.settings.network
        hurried = min(options.shortest, options.interval)
        waits = {
            label: (index - looked) / (hurried if label in self._doubted else options.interval)
            for label, looked in self._looked.items()
        }
        label = max(waits, key=waits.__getitem__, default=0)
        tracker = self.get(label)
        return (label, tracker) if tracker and tracker.network and waits[label] >= 1 else None

    def _begin_look(
        self, label: int, original: Tracker, state: dict[str, np.ndarray], picture: LivePicture, others: list[Outline]
    ) -> None:
        model, settings, catch_up = original.model, self.settings, CatchUp(picture)

        def look() -> Tracker:
            copy, alone = Tracker(model, settings), MultiTracker(model, settings)
            copy.restore(state)
            alone.adopt(label, copy)
            alone.step(picture.image, picture.time, look=True, taken=others)
            return copy

        self._look = _PendingLook(label, original, model, catch_up, self._helper.submit(catch_up.run, look))

    def _collect_look(self, picture: LivePicture) -> None:
        if not (look := self._look):
            return
        if look.done.done():
            look.done.result()
        if copy := look.catch_up.offer(picture):
            self._look = None
            # Meanwhile the object may have been removed, redrawn or taught a shape.
            if self.get(look.label) is look.original and look.original.model is look.model:
                # A copy that skipped pictures to catch up may have lost what the original still holds.
                slipped = look.catch_up.found and copy.lost and not look.original.lost
                self.adopt(look.label, look.original if slipped else copy, look.catch_up)
