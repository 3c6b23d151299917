"""The frame loop over a clip with keyframes: forward, backward, and both ways between two of them."""

from collections.abc import Iterator
from threading import Event

import numpy as np

from phitrack.geometry import Outline
from phitrack.settings import Config, load_settings
from phitrack.shape import ShapeModel
from phitrack.tracking.anchor import Anchor
from phitrack.tracking.clips import Clip, ClipFrame, TwoWayReader
from phitrack.tracking.fusion import Side, fuse
from phitrack.tracking.inputs import Start, region_of
from phitrack.tracking.multi import MultiTracker
from phitrack.tracking.result import Result
from phitrack.tracking.schedule import Keyframes, Schedule, Span
from phitrack.tracking.spool import ResultStack


class ClipTracker:
    """Iterate over it for `(frame, {label: result})`, in frame order, with every label in every frame.

    One forward pass runs through the clip. On entering a stretch that ends in a keyframe, a backward pass from that
    keyframe is run first and stacked, and the two are fused as the forward pass advances. A backward pass depends
    on the keyframes alone, so it is no part of the state: after `restore` it is simply run again.

    Keyframes outside `start` to `stop` only teach. Setting `cancel` ends the iteration.
    """

    def __init__(
        self,
        clip: Clip,
        keyframes: Keyframes,
        model: ShapeModel | None = None,
        config: Config = "default",
        start: int = 0,
        stop: int | None = None,
        cancel: Event | None = None,
    ) -> None:
        self.labels = sorted(keyframes)
        self.position = start
        self._stop = stop
        self._reader = TwoWayReader(clip)
        self._schedules = {label: Schedule(keyframes[label], start, stop) for label in self.labels}
        self._model, self._settings = model, load_settings(config)
        self._cancel = cancel or Event()
        self._forward = MultiTracker(model, self._settings)
        self._backward: dict[int, ResultStack] = {}
        self._anchors: dict[tuple[int, int], Anchor | None] = {}

    def state(self) -> dict[str, np.ndarray]:
        """All that is needed to go on from `position`."""
        return self._forward.state() | {"position": np.array(self.position)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.position = int(state["position"])
        self._forward.restore({name: value for name, value in state.items() if name != "position"})

    def __iter__(self) -> Iterator[tuple[ClipFrame, dict[int, Result]]]:
        try:
            while self.position != self._stop:
                # No object's span changes before the next keyframe of any.
                ahead = (schedule.next(self.position - 1) for schedule in self._schedules.values())
                stop = min((frame + 1 for frame in ahead if frame is not None), default=self._stop)
                spans = self._look_ahead()
                for frame in self._reader.forward(self.position, stop):
                    if self._cancel.is_set():
                        return
                    results = self._step(frame, spans)
                    self.position += 1
                    yield frame, results
                if self.position != stop:
                    return
        finally:
            while self._backward:
                self._backward.popitem()[1].close()

    def _look_ahead(self) -> dict[int, Span]:
        """Run the backward passes that the next frames need."""
        between = {label: each for label, each in self._schedules.items() if self.position not in each.seeds}
        spans = {label: schedule.span(self.position) for label, schedule in between.items()}
        for after in sorted({span.after for span in spans.values() if span.after is not None} - set(self._backward)):
            self._track_back(after)
        ends = [(label, end) for label, span in spans.items() if None not in span for end in span if end is not None]
        self._anchors = {key: self._anchors.get(key) or self._anchor(*key) for key in ends}
        return spans

    def _track_back(self, keyframe: int) -> None:
        """Each object that the keyframe shows is tracked back to its keyframe before."""
        stack = self._backward[keyframe] = ResultStack(self._model)
        trackers = MultiTracker(self._model, self._settings)
        ends = {label: each.previous(keyframe) for label, each in self._schedules.items() if each.shows(keyframe)}
        for label, end in ends.items():
            self._teach(trackers, label, end, keyframe, origin=keyframe)
        first = max(self.position, min(-1 if end is None else end for end in ends.values()) + 1)
        for frame in self._reader.backward(first, keyframe + 1):
            if self._cancel.is_set():
                return
            for label, end in ends.items():
                if frame.index == end:
                    trackers.remove(label)
            if frame.index == keyframe:
                trackers.step(frame.image, -frame.time, {label: self._seed(label, frame) for label in ends})
            else:
                stack.push(frame.index, trackers.step(frame.image, -frame.time))

    def _step(self, frame: ClipFrame, spans: dict[int, Span]) -> dict[int, Result]:
        seeds = {
            label: self._seed(label, frame) for label, each in self._schedules.items() if frame.index in each.seeds
        }
        for label in seeds:
            # Each stretch starts afresh, so it depends on keyframes alone, and a project can redo just that one.
            self._forward.remove(label)
            self._reader.keep(frame)
            if (schedule := self._schedules[label]).shows(frame.index):
                self._teach(self._forward, label, frame.index, schedule.next(frame.index), origin=frame.index)
        forward = self._forward.step(frame.image, frame.time, seeds)
        if frame.index in self._backward:
            self._backward.pop(frame.index).close()
        backward = {
            label: result for stack in self._backward.values() for label, result in stack.pop(frame.index).items()
        }
        results = {}
        for label in self.labels:
            before, after = (None, None) if label in seeds else spans[label]
            if before is not None and after is not None:
                share = (frame.index - before) / (after - before)
                ahead = Side(forward[label], 1 - share, self._anchors.get((label, before)))
                back = Side(backward[label], share, self._anchors.get((label, after)))
                results[label] = fuse(ahead, back, frame.image, self._settings)
            else:
                results[label] = backward.get(label) or forward.get(label) or Result.empty(frame.image.shape, "absent")
        return results

    def _seed(self, label: int, frame: ClipFrame) -> Start:
        seed = self._schedules[label].seeds[frame.index]
        return Outline.empty() if seed is None else seed

    def _teach(self, trackers: MultiTracker, label: int, first: int | None, last: int | None, origin: int) -> None:
        """Show a pass between two keyframes, before it starts at `origin`, how the object looks in the others."""
        for keyframe in self._schedules[label].teachers(first, last):
            if keyframe != origin and (drawn := self._drawn(label, keyframe)):
                trackers.teach(drawn[0], {label: drawn[1]})

    def _anchor(self, label: int, keyframe: int) -> Anchor | None:
        drawn = self._drawn(label, keyframe) if self._settings.keyframes.carry else None
        return drawn and Anchor(*drawn, self._settings.window.denoise)

    def _drawn(self, label: int, keyframe: int) -> tuple[np.ndarray, Outline] | None:
        """A keyframe's picture and outline. A box does not say which pixels are the object's, and gives none."""
        frame = self._reader.frame(keyframe)
        region = region_of(self._seed(label, frame), frame.image.shape)
        return (frame.image, region) if isinstance(region, Outline) else None
