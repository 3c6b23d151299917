"""Bringing stale frames up to date, while the project may be edited from another thread."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event, RLock

import numpy as np

from phitrack.annotation.dependencies import NONE, Teachers
from phitrack.annotation.document import Document
from phitrack.annotation.results import PROVISIONAL, Finding
from phitrack.annotation.tracks import Tracks
from phitrack.geometry import Outline
from phitrack.io import Source
from phitrack.io.destination import writing
from phitrack.tracking import Result
from phitrack.tracking.confidence import CONFIDENT
from phitrack.tracking.keyframes import ClipTracker

PREVIEW_FRAMES = 4
"""On each side of a keyframe."""
_TAKEN_PIXELS = 96**2
_LARGER = 2
_LONGEST_PAUSE_S = 2.0

FrameObserver = Callable[[int, int], object]
"""Is told an object's id and a frame, as soon as that result can be read."""


@dataclass(frozen=True)
class Stretch:
    """The stale frames `first` to `last`, which come from the keyframes `before` and `after`."""

    bases: dict[int, int]
    """Each object's basis for them."""
    teachers: dict[int, Teachers]
    before: int
    after: int
    first: int
    last: int


class _Condition(Event):
    """An event that is set whenever a function says so."""

    def __init__(self, holds: Callable[[], bool]) -> None:
        super().__init__()
        self._holds = holds

    def is_set(self) -> bool:
        return self._holds()


class Propagator:
    """Tracks the stale frames of a `document`, whose outlines `tracks` reads, in the frames of `open_source()`."""

    def __init__(self, document: Document, tracks: Tracks, open_source: Callable[[], Source]) -> None:
        self._document, self._tracks, self._open_source = document, tracks, open_source
        self._tracking, self._unpaused, self._closing = RLock(), Event(), Event()
        self._unpaused.set()
        self._interrupted: tuple[Stretch, int, dict[str, np.ndarray]] | None = None

    def track(
        self, objects: Iterable[int] | None, cancel: Event | None, on_frame: FrameObserver | None, near: int | None
    ) -> int:
        """Track these `objects` until `cancel` is set, telling `on_frame`. The frames `near` a keyframe come first."""
        chosen = None if objects is None else {self._document.object(id).id for id in objects}
        done = 0

        def is_cancelled() -> bool:
            self._unpaused.wait(_LONGEST_PAUSE_S)
            return self._closing.is_set() or bool(cancel and cancel.is_set())

        with self._tracking, self._open_source() as source, writing(Path(tempfile.gettempdir())):
            try:
                if near:  # From frame 0, the frames nearby come first anyway.
                    self._preview(self._document.frame(near), chosen, source, _Condition(is_cancelled))
                while not is_cancelled() and (stretch := self._next_stretch(chosen)):
                    for id, frame in self._track_stretch(stretch, source, is_cancelled):
                        done += 1
                        if on_frame:
                            on_frame(id, frame)
            finally:
                self._document.results.save()
        return done

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hold tracking at its next frame, so that what a person waits for has the cores."""
        self._unpaused.clear()
        try:
            yield
        finally:
            self._unpaused.set()

    def close(self) -> None:
        """End any tracking, and wait for that."""
        self._closing.set()
        with self._tracking:
            pass

    def _preview(self, keyframe: int, chosen: set[int] | None, source: Source, cancel: Event) -> None:
        """A stretch gives its first frame only after a pass over all of it. Until then, these stand in."""
        document = self._document
        start, stop = max(keyframe - PREVIEW_FRAMES, 0), min(keyframe + PREVIEW_FRAMES + 1, document.count)
        with document.lock:
            stale = self._stale(chosen)
            ids = [id for id in stale if document.dependencies(id).keyframe[keyframe] and stale[id][start:stop].any()]
            seeds = {id: {keyframe: self._seed(id, keyframe)} for id in ids}
        if not seeds:
            return
        for frame, results in ClipTracker(
            source, seeds, document.prior, document.settings, start, stop, cancel, self._rivals(seeds)
        ):
            for id, result in results.items():
                finding = Finding.of(result)
                with document.lock:
                    plan = document.dependencies(id)
                    if stale[id][frame.index] and keyframe in (plan.before[frame.index], plan.after[frame.index]):
                        document.results.add(id, frame.index, PROVISIONAL, finding)

    def _stale(self, chosen: set[int] | None) -> dict[int, np.ndarray]:
        return {id: self._tracks.stale(id) for id in self._document.objects if chosen is None or id in chosen}

    def _next_stretch(self, chosen: set[int] | None) -> Stretch | None:
        with self._document.lock:
            stale = self._stale(chosen)
            starts = {id: int(frames.argmax()) for id, frames in stale.items() if frames.any()}
            if not starts:
                return None
            plans = {id: self._document.dependencies(id) for id in starts}
            sides = {id: (int(plans[id].before[at]), int(plans[id].after[at])) for id, at in starts.items()}
            leader = min(starts, key=starts.__getitem__)
            # Objects with the same keyframes go together: they share the decoding, and compete for pixels.
            bases = {id: int(plans[id].basis[starts[id]]) for id in starts if sides[id] == sides[leader]}
            teachers = {id: plans[id].teachers(*sides[id]) for id in bases}
            last = max(np.flatnonzero(stale[id] & (plans[id].basis == basis))[-1] for id, basis in bases.items())
            return Stretch(bases, teachers, *sides[leader], starts[leader], int(last))

    def _track_stretch(
        self, stretch: Stretch, source: Source, is_cancelled: Callable[[], bool]
    ) -> Iterator[tuple[int, int]]:
        stop = _Condition(lambda: is_cancelled() or not self._still_wanted(stretch))
        for frame, results in self._follow(stretch, source, stop):
            for id, result in results.items():
                if self._keep(id, frame, stretch, Finding.of(result)):
                    yield id, frame

    def _still_wanted(self, stretch: Stretch) -> list[int]:
        """The objects whose keyframes and settings no edit has changed since the stretch was planned."""

        def derive() -> list[int]:
            plans = {id: self._document.dependencies(id) for id in stretch.bases}
            return [
                id
                for id, plan in plans.items()
                if stretch.bases[id] in plan.basis and plan.still_has(stretch.teachers[id])
            ]

        return self._document.store.cached(("wanted", *stretch.bases.items(), *stretch.teachers.values()), derive)

    def _keep(self, id: int, frame: int, stretch: Stretch, finding: Finding) -> bool:
        """Store a result, unless an edit has overtaken it or the frame has one that is up to date."""
        document, basis = self._document, stretch.bases[id]
        with document.lock:
            plan = document.dependencies(id)
            if plan.basis[frame] != basis or id not in self._still_wanted(stretch):
                return False
            if document.results.summaries(id, plan, np.s_[frame : frame + 1])[1][0]:
                return False
            document.results.add(id, frame, basis, finding, stretch.teachers[id])
            return True

    def _follow(self, stretch: Stretch, source: Source, stop: Event) -> Iterator[tuple[int, dict[int, Result]]]:
        document = self._document
        with document.lock:
            if self._still_wanted(stretch) != list(stretch.bases):
                return
            ends = [frame for frame in (stretch.before, stretch.after) if frame != NONE]
            seeds = {
                id: {frame: self._seed(id, frame) for frame in (*ends, *dict(teachers))}
                for id, teachers in stretch.teachers.items()
            }
            start, end = min(stretch.first, *ends), max(stretch.last, *ends) + 1
            model, settings = document.prior, document.settings
        run = ClipTracker(source, seeds, model, settings, start, end, stop, self._rivals(seeds))
        if self._interrupted:
            earlier, position, state = self._interrupted
            same = (earlier.bases, earlier.teachers) == (stretch.bases, stretch.teachers)
            if same and start <= position <= stretch.first:
                run.restore(state)
        for frame, results in run:
            yield frame.index, results
        # After a cancellation, the next call need not begin again at a keyframe that may be far back.
        self._interrupted = (stretch, run.position, run.state()) if stop.is_set() else None

    def _rivals(self, seeds: Mapping[int, Mapping[int, np.ndarray]]) -> Callable[[int], list[Outline]]:
        """For each frame, the outlines of other objects that those with these seeds may not enter.

        A confident outline counts unless it is much the larger: a bag has to be found again on the person who has it.
        """
        document = self._document
        size = int(min(max(map(np.count_nonzero, masks.values())) for masks in seeds.values()))

        def keeps_out(id: int, frame: int, found: Finding) -> bool:
            if document.is_locked(id) or document.dependencies(id).keyframe[frame]:
                return True
            order = document.order
            in_front = (
                seeds.keys().isdisjoint(order[: order.index(id)]) if order else found.region.area < _LARGER * size
            )
            return in_front and found.confidence >= CONFIDENT

        def taken(frame: int) -> list[Outline]:
            with document.lock:
                others = {
                    id: self._tracks.find(id, frame)
                    for id in document.objects
                    if document.exclusive and id not in seeds
                }
                sure = [
                    found.region
                    for id, (found, current) in others.items()
                    if found and found.region and current and keeps_out(id, frame, found)
                ]
            return [region.outline(_TAKEN_PIXELS) for region in sure]

        return taken

    def _seed(self, id: int, frame: int) -> np.ndarray:
        return self._document.keyframe(id, frame).mask.on(self._document.shape)
