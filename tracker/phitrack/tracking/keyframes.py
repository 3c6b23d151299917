"""The frame loop over a clip with keyframes: forward, backward, and both ways between two of them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, takewhile
from threading import Event

import numpy as np

from phitrack.geometry import Outline
from phitrack.networks import sam2_for
from phitrack.segmentation import segment
from phitrack.settings import Config, load_settings
from phitrack.shape import ShapeModel
from phitrack.tracking.anchor import Anchor
from phitrack.tracking.clips import Clip, ClipFrame, TwoWayReader
from phitrack.tracking.competition import separated
from phitrack.tracking.fusion import fuse
from phitrack.tracking.hindsight import corrected_blocks
from phitrack.tracking.inputs import region_of
from phitrack.tracking.multi import MultiTracker
from phitrack.tracking.result import Result
from phitrack.tracking.schedule import Keyframes, Schedule, Span
from phitrack.tracking.spool import ResultStack


class ClipTracker:
    """Iterate over it for `(frame, {label: result})`, in frame order, with every label in every frame.

    One forward pass runs through the `clip`, with the `model` and `config` of a `Tracker`. On entering a stretch that
    ends in one of the `keyframes`, a backward pass from that keyframe is run first and stacked, and the two are fused
    as the forward pass advances. A backward pass depends on the keyframes alone, so it is no part of the state: after
    `restore` it is simply run again.

    Keyframes outside `start` to `stop` only teach. Setting `cancel` ends the iteration. `taken` gives, for a frame's
    index, the outlines of other objects, which those tracked here may not enter.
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
        taken: Callable[[int], Sequence[Outline]] | None = None,
    ) -> None:
        self.labels = sorted(keyframes)
        self.position = start
        self._stop = stop
        self._reader = TwoWayReader(clip)
        self._schedules = {label: Schedule(keyframes[label], start, stop) for label in self.labels}
        self._model, self._settings = model, load_settings(config)
        self.uses_network = sam2_for(self._settings.network) is not None
        self._cancel, self._taken = cancel or Event(), taken or (lambda index: ())
        self._forward = MultiTracker(model, self._settings)
        self._backward: dict[int, ResultStack] = {}
        self._anchors: dict[tuple[int, int], Anchor | None] = {}
        self._prompted: dict[tuple[int, int], Outline] = {}
        self._mark_block(start)

    def state(self) -> dict[str, np.ndarray]:
        """All that is needed to go on from `position`."""
        places = {"position": np.array(self.position), "block": np.array(self._block)}
        return (self._block_state or self._forward.state()) | places

    def restore(self, state: dict[str, np.ndarray]) -> None:
        """Go on from a `state`, with the same results as the tracker that gave it."""
        self.position = int(state["position"])
        self._forward.restore({name: value for name, value in state.items() if name not in ("position", "block")})
        self._mark_block(int(state["block"]))

    def __iter__(self) -> Iterator[tuple[ClipFrame, dict[int, Result]]]:
        try:
            while self.position != self._stop:
                # No object's span changes before the next keyframe of any.
                ahead = (schedule.next(self.position - 1) for schedule in self._schedules.values())
                stop = min((frame + 1 for frame in ahead if frame is not None), default=self._stop)
                spans = self._prepare_stretch()
                frames = self._reader.forward(self._block, stop)
                for block in corrected_blocks(
                    self._until_cancelled(frames), self._step, self._settings, self.uses_network
                ):
                    if self._cancel.is_set():
                        return
                    for frame, forward in block[self.position - self._block :]:
                        results = self._fused(frame, forward, spans)
                        self.position += 1
                        if frame is block[-1][0]:
                            self._mark_block(self.position)
                        yield frame, results
                if self.position != stop:
                    return
        finally:
            while self._backward:
                self._backward.popitem()[1].close()

    def _mark_block(self, frame: int) -> None:
        """The forward pass runs ahead of `position` to the end of a block, so a state is that of the block's start."""
        self._block, self._block_state = frame, self._forward.state() if self.uses_network else None

    def _until_cancelled(self, frames: Iterator[ClipFrame]) -> Iterator[ClipFrame]:
        return takewhile(lambda frame: not self._cancel.is_set(), frames)

    def _prepare_stretch(self) -> dict[int, Span]:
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
        seeds = {label: self._outline(label, keyframe) for label in ends}
        first = min(self._schedules[label].start if end is None else end + 1 for label, end in ends.items())
        frames = self._until_cancelled(self._reader.backward(first, keyframe + 1))
        step = partial(self._step_back, trackers, ends, {keyframe: seeds})
        for frame, results in chain.from_iterable(corrected_blocks(frames, step, self._settings, self.uses_network)):
            if frame.index < self.position:
                break
            if frame.index != keyframe:
                stack.push(frame.index, results)

    def _step_back(
        self,
        trackers: MultiTracker,
        ends: dict[int, int | None],
        seeds: dict[int, dict[int, Outline]],
        frame: ClipFrame,
        look: bool | None,
    ) -> dict[int, Result]:
        for label, end in ends.items():
            if frame.index == end:
                trackers.remove(label)
        return trackers.step(frame.image, -frame.time, seeds.get(frame.index), look, self._taken(frame.index))

    def _step(self, frame: ClipFrame, look: bool | None) -> dict[int, Result]:
        seeds = {}
        for label, schedule in self._schedules.items():
            if frame.index in schedule.seeds:
                # Each stretch starts afresh, so it depends on keyframes alone, and a project can redo just that one.
                self._forward.remove(label)
                self._reader.keep(frame)
                seeds[label] = self._outline(label, frame.index)
                if schedule.shows(frame.index):
                    self._teach(self._forward, label, frame.index, schedule.next(frame.index), origin=frame.index)
        return self._forward.step(frame.image, frame.time, seeds, look, self._taken(frame.index))

    def _fused(self, frame: ClipFrame, forward: dict[int, Result], spans: dict[int, Span]) -> dict[int, Result]:
        if frame.index in self._backward:
            self._backward.pop(frame.index).close()
        backward = {label: each for stack in self._backward.values() for label, each in stack.pop(frame.index).items()}
        results = {}
        for label in self.labels:
            before, after = (None, None) if frame.index in self._schedules[label].seeds else spans[label]
            if before is not None and after is not None:
                progress = (frame.index - before) / (after - before)
                anchors = self._anchors[label, before], self._anchors[label, after]
                results[label] = fuse(forward[label], backward[label], progress, anchors, frame.image, self._settings)
            else:
                results[label] = backward.get(label) or forward.get(label) or Result.empty(frame.image.shape, "absent")
        return separated(results, self._taken(frame.index)) if backward or self.uses_network else results

    def _teach(self, trackers: MultiTracker, label: int, first: int | None, last: int | None, origin: int) -> None:
        """Show a pass between two keyframes, before it starts at `origin`, how the object looks in the others."""
        for keyframe in self._schedules[label].teachers(first, last):
            if keyframe != origin:
                trackers.teach(self._reader.frame(keyframe).image, {label: self._outline(label, keyframe)})

    def _anchor(self, label: int, keyframe: int) -> Anchor | None:
        if not self._settings.keyframes.carry:
            return None
        return Anchor(self._reader.frame(keyframe).image, self._outline(label, keyframe), self._settings.window.denoise)

    def _outline(self, label: int, keyframe: int) -> Outline:
        """What a keyframe says of an object. A box or a point is outlined once, so that every pass has the same."""
        if (seed := self._schedules[label].seeds[keyframe]) is None:
            return Outline.empty()
        image = self._reader.frame(keyframe).image
        if isinstance(region := region_of(seed, image.shape), Outline):
            return region
        if (label, keyframe) not in self._prompted:
            self._prompted[label, keyframe] = segment(image, region, self._model, self._settings).outline
        return self._prompted[label, keyframe]
