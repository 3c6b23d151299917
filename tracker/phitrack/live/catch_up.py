"""Slow work on one picture, beside the frame loop, and the way back to the present."""

import math
import threading
from collections.abc import Callable

from phitrack.live.capture import LivePicture
from phitrack.tracking import Tracker

MAX_BACKLOG = 16
"""Pictures. Beyond it every other one is dropped."""
ROUNDS = (MAX_BACKLOG, 4, 2)
"""The most pictures in each round of catching up, so that even a machine that cannot gain on the camera arrives."""


class CatchUp:
    """A tracker that takes its time over one `picture`, on a helper thread, and then tracks those that it missed."""

    def __init__(self, picture: LivePicture) -> None:
        self.picture = picture
        self.found = False
        """Whether the object was in that picture, even if it was lost in catching up."""
        self._backlog: list[LivePicture] = []
        self._ready: Tracker | None = None
        self._lock = threading.Lock()

    def run(self, slow: Callable[[], Tracker]) -> None:
        """On the helper thread. `slow` gives a tracker that has dealt with the picture."""
        tracker = slow()
        self.found = not tracker.lost
        for most in ROUNDS:
            with self._lock:
                missed, self._backlog = self._backlog, []
            stride = max(math.ceil(len(missed) / most), 1)
            for picture in missed[::-stride][::-1]:
                if not tracker.lost:  # Once the network has missed the object, colours alone must not find it.
                    tracker.step(picture.image, picture.time, look=False)
        self._ready = tracker

    def offer(self, picture: LivePicture) -> Tracker | None:
        """The tracker, if it is ready to step into this `picture`. Otherwise the picture is kept for it."""
        if picture.index <= self.picture.index:
            return None
        with self._lock:
            if not self._ready:
                if len(self._backlog) == MAX_BACKLOG:
                    del self._backlog[::2]
                self._backlog.append(picture)
            return self._ready
