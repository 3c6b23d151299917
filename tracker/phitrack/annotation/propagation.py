"""Bringing stale frames up to date, while the project may be edited from another thread."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from threading import Event, RLock

import numpy as np

from phitrack.annotation.dependencies import NONE
from phitrack.annotation.tracks import Tracks
from phitrack.io import Source
from phitrack.io.database import Database
from phitrack.io.destination import writing
from phitrack.io.regions import Region
from phitrack.tracking import Result
from phitrack.tracking.keyframes import ClipTracker
from phitrack.tracking.schedule import MORE_TEACHERS


@dataclass(frozen=True)
class Job:
    """Stale frames that come from the same keyframes, with each object's basis for them."""

    bases: dict[int, int]
    before: int
    after: int
    first: int
    last: int


class _Interruption(Event):
    def __init__(self, asked: Callable[[], bool]) -> None:
        super().__init__()
        self._asked = asked

    def is_set(self) -> bool:
        return self._asked()


class Propagation(Tracks):
    def __init__(self, database: Database, count: int, shape: tuple[int, int]) -> None:
        super().__init__(database, count, shape)
        self._tracking, self._closing = RLock(), Event()
        self._paused: tuple[dict[int, int], int, dict[str, np.ndarray]] | None = None

    def open_source(self) -> Source:
        """A reader of the frames that is the caller's own, to be closed by the caller."""
        raise NotImplementedError

    def track(
        self,
        objects: Iterable[int] | None = None,
        cancel: Event | None = None,
        on_frame: Callable[[int, int], object] | None = None,
    ) -> int:
        """Track the stale frames of these objects, or of all, and return how many results that gave.

        `on_frame(id, frame)` is called as each can be read. After `cancel` is set, what is finished is kept.
        """
        chosen = None if objects is None else {self._object(id).id for id in objects}
        given, done = cancel or Event(), 0
        cancel = _Interruption(lambda: given.is_set() or self._closing.is_set())
        with self._tracking, self.open_source() as source, writing(Path(tempfile.gettempdir())):
            try:
                while not cancel.is_set() and (job := self._next_job(chosen)):
                    for id, frame in self._work(job, source, cancel):
                        done += 1
                        if on_frame:
                            on_frame(id, frame)
            finally:
                self._results.save()
        return done

    def _next_job(self, chosen: set[int] | None) -> Job | None:
        with self._database.lock:
            stale = {id: self._stale(id) for id in self.objects if chosen is None or id in chosen}
            starts = {id: int(frames.argmax()) for id, frames in stale.items() if frames.any()}
            if not starts:
                return None
            plans = {id: self._dependencies(id) for id in starts}
            sides = {id: (int(plans[id].before[at]), int(plans[id].after[at])) for id, at in starts.items()}
            leader = min(starts, key=starts.__getitem__)
            # Objects with the same keyframes go together: they share the decoding, and compete for pixels.
            bases = {id: int(plans[id].basis[starts[id]]) for id in starts if sides[id] == sides[leader]}
            last = max(np.flatnonzero(stale[id] & (plans[id].basis == basis))[-1] for id, basis in bases.items())
            return Job(bases, *sides[leader], starts[leader], int(last))

    def _work(self, job: Job, source: Source, cancel: Event) -> Iterator[tuple[int, int]]:
        stop = _Interruption(lambda: cancel.is_set() or not self._still_wanted(job))
        for frame, results in self._follow(job, source, stop):
            for id, result in results.items():
                if self._keep(id, frame, job.bases[id], result):
                    yield id, frame

    def _still_wanted(self, job: Job) -> list[int]:
        """The job's objects whose keyframes and settings no edit has changed since it was planned."""

        def derive() -> list[int]:
            return [id for id, basis in job.bases.items() if basis in self._dependencies(id).basis]

        return self._current(("wanted", *job.bases.items()), derive)

    def _keep(self, id: int, frame: int, basis: int, result: Result) -> bool:
        """Store a result, unless an edit has overtaken it or the frame has one from the same keyframes."""
        region = Region.of_outline(result.outline, self.shape)
        with self._database.lock:
            bases = self._dependencies(id).basis
            if bases[frame] != basis or self._results.summaries(id, bases, np.s_[frame : frame + 1])["basis"] == basis:
                return False
            self._results.add(id, frame, basis, region, result.confidence, result.hidden)
            return True

    def _follow(self, job: Job, source: Source, stop: Event) -> Iterator[tuple[int, dict[int, Result]]]:
        with self._database.lock:
            if self._still_wanted(job) != list(job.bases):
                return
            ends = [frame for frame in (job.before, job.after) if frame != NONE]
            keyframes = {id: self._keyframes_near(id, ends) for id in job.bases}
            frames = min(job.first, *ends), max(job.last, *ends) + 1
            run = ClipTracker(source, keyframes, self.prior, self.settings, *frames, cancel=stop)
        if self._paused and self._paused[0] == job.bases and frames[0] <= self._paused[1] <= job.first:
            run.restore(self._paused[2])
        for frame, results in run:
            yield frame.index, results
        # After a cancellation, the next call need not begin again at a keyframe that may be far back.
        self._paused = (job.bases, run.position, run.state()) if stop.is_set() else None

    def _keyframes_near(self, id: int, ends: list[int]) -> dict[int, np.ndarray]:
        """The keyframes at a job's ends, and those beyond them that may teach it."""
        frames = np.array(self.keyframes(id))
        frames = frames[~self._marked_absent(id)[frames]]
        first, last = np.searchsorted(frames, (ends[0], ends[-1]))
        near = frames[max(first - MORE_TEACHERS, 0) : last + 1 + MORE_TEACHERS].tolist()
        return {frame: self.keyframe(id, frame).mask.on(self.shape) for frame in near}
