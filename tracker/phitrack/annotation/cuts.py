"""Where the scene is cut. The frames are compared once, and what was found is kept in the project's file."""

from collections.abc import Callable
from threading import Event

import numpy as np

from phitrack.io import Source
from phitrack.io.database import Database
from phitrack.motion.cuts import continuity, thumbnail

NOTE = "continuity"
_UNRELATED = 0.7
"""The continuity below which two frames may be of different shots."""
_SUDDEN = 3.0
"""A cut changes the picture this many times as much as the frames next to it do, which a fast pan does not."""


class Cuts:
    """Finds the cuts in the first `count` frames of `open_source()`, and keeps them in `database`."""

    def __init__(self, database: Database, count: int, open_source: Callable[[], Source]) -> None:
        self._database, self._count, self._open_source = database, count, open_source
        self._continuity = np.frombuffer(database.note(NOTE) or np.ones(1, "<f4").tobytes(), "<f4")

    @property
    def complete(self) -> bool:
        """Whether every frame has been compared with the one before."""
        return len(self._continuity) >= self._count

    @property
    def known(self) -> list[int]:
        """The first frame of each shot but the first, among the frames compared so far."""
        change = 1 - self._continuity
        beside = np.maximum(np.append(change[1:], 0), np.append(0, change[:-1]))
        return np.flatnonzero((change > 1 - _UNRELATED) & (change > _SUDDEN * beside)).tolist()

    def scan(self, cancel: Event | None) -> bool:
        """Compare the remaining frames, until `cancel` is set. True if none are left."""
        if self.complete:
            return True
        values, before = self._continuity.tolist(), None
        try:
            with self._open_source() as source:
                for frame in source.frames(len(values) - 1):
                    now = thumbnail(frame.image)
                    if before is not None:  # Two blank frames have nothing to correlate, and are alike.
                        values.append(continuity(before, now) if before.any() or now.any() else 1.0)
                    before = now
                    if cancel and cancel.is_set():
                        break
        finally:
            self._continuity = np.array(values, "<f4")
            self._database.set_note(NOTE, self._continuity.tobytes())
        return self.complete
