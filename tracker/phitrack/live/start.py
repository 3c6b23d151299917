"""Starting an object from a box without holding up the picture."""

from collections import deque

from phitrack.geometry import Box
from phitrack.live.capture import Shot
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.tracking import Tracker

MOST_MISSED = 12


class Start:
    """Finding the first contour takes a few pictures' time, so the new tracker then catches up on those it missed."""

    def __init__(self, model: ShapeModel | None, settings: Settings, shot: Shot, box: Box) -> None:
        self._model, self._settings, self._shot, self._box = model, settings, shot, box
        self._missed: deque[Shot] = deque(maxlen=MOST_MISSED)
        self._ready: Tracker | None = None

    def run(self) -> None:
        """On a helper thread."""
        tracker = Tracker(self._model, self._settings)
        tracker.start(self._shot.image, self._box, self._shot.time)
        for _ in range(2 * MOST_MISSED):  # a machine that cannot gain on the camera stops trying
            if self._missed:
                shot = self._missed.popleft()
                tracker.step(shot.image, shot.time)
        self._ready = tracker

    def offer(self, shot: Shot) -> Tracker | None:
        """The tracker, if it is ready to step into this picture; otherwise the picture is kept for it."""
        if shot.index <= self._shot.index:
            return None
        if not self._ready:
            self._missed.append(shot)
        return self._ready
