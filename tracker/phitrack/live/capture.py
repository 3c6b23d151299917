"""The capture thread. It keeps only the newest picture, so a slow reader drops frames and never lags."""

import threading
import time
from dataclasses import dataclass

import cv2
import numpy as np

from phitrack.errors import InputError
from phitrack.live.feeds import Feed

RETRY_S = 1.0
STALL_S = 2.0
FRAME_GAP_S = 1 / 30  # between a file's last frame and its first, when it loops
CATCH_UP_S = 0.1  # a paced feed that is later than this carries on from where it is


@dataclass(frozen=True)
class LivePicture:
    """One frame of a feed, as it arrived."""

    index: int  # counts dropped pictures too
    time: float  # seconds since the first picture
    image: np.ndarray
    captured: float  # `time.perf_counter()` on arrival
    native_shape: tuple[int, ...]  # differs from the image's after the source has changed its resolution


class Capture:
    """Reads a feed until it is closed, reconnecting after every failure. All pictures get the size of the first."""

    def __init__(self, feed: Feed, loop: bool = False) -> None:
        self.feed, self._loop = feed, loop
        self.dropped = 0
        self.failure: Exception | None = None  # why there are no pictures just now
        self.ended = False
        self.latest: LivePicture | None = None
        self._untaken = False
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._released = threading.Event()
        self._released.set()
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)

    def start(self) -> None:
        """Begin reading, on a thread of its own."""
        self._thread.start()

    def take(self, timeout: float) -> LivePicture | None:
        """The newest picture not yet taken, or None if none comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._untaken or self.ended, timeout)
            picture, self._untaken = self.latest if self._untaken else None, False
        return picture

    def hold(self, held: bool) -> None:
        """Pause a file on its present frame. Cameras and streams cannot wait."""
        if held and self.feed.finite and not self._closed.is_set():
            self._released.clear()
        else:
            self._released.set()

    @property
    def problem(self) -> str:
        """What to tell the user while no pictures come; empty when all is well."""
        if self.failure:
            return str(self.failure) if self.ended else f"{self.failure}. Trying again…"
        if self.latest and not self.feed.finite and time.perf_counter() - self.latest.captured > STALL_S:
            return f"{self.feed.name}: stalled. Waiting for pictures…"
        return ""

    def close(self) -> None:
        """Stop reading."""
        self._closed.set()
        self._released.set()
        if self._thread.is_alive():
            self._thread.join(timeout=1)  # a read that hangs cannot be interrupted; it ends by its own timeout

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                self._play()
                if not self._loop:
                    break
            except Exception as error:
                self.failure = error
                if self.feed.finite or not isinstance(error, InputError):
                    break
                self._closed.wait(RETRY_S)
        with self._changed:
            self.ended = True
            self._changed.notify_all()

    def _play(self) -> None:
        """One connection, or one pass through a file."""
        to_clock = to_session = None  # what to add to the feed's own times
        for image, own_time in self.feed.frames():
            now = time.perf_counter()
            elapsed = self.latest.time + now - self.latest.captured if self.latest else 0.0
            if own_time is not None:
                if to_clock is None or to_session is None:
                    gap = max(self.latest.time + FRAME_GAP_S - elapsed, 0) if self.latest else 0.0
                    to_clock, to_session = now + gap - own_time, elapsed + gap - own_time
                if not -CATCH_UP_S < own_time + to_clock - now < STALL_S * 5:
                    to_clock = now - own_time
                self._closed.wait(own_time + to_clock - now)
                elapsed = own_time + to_session
            if self.latest:
                self._released.wait()
            if self._closed.is_set():
                return
            self._publish(image, elapsed)

    def _publish(self, image: np.ndarray, elapsed: float) -> None:
        captured, native_shape, index = time.perf_counter(), image.shape[:2], 0
        if self.latest:
            index, elapsed = self.latest.index + 1, max(elapsed, self.latest.time + 1e-3)
            image = _fitted(image, self.latest.image.shape[:2])
        with self._changed:
            self.dropped += self._untaken
            self.latest, self._untaken = LivePicture(index, elapsed, image, captured, native_shape), True
            self.failure = None
            self._changed.notify_all()


def _fitted(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Scaled into `shape` without distortion, so that outlines and a recording carry on."""
    if image.shape[:2] == shape:
        return image
    scale = min(np.divide(shape, image.shape[:2]))
    height, width = (max(round(side * scale), 1) for side in image.shape[:2])
    rows, columns = shape[0] - height, shape[1] - width
    borders = rows // 2, rows - rows // 2, columns // 2, columns - columns // 2
    return cv2.copyMakeBorder(cv2.resize(image, (width, height)), *borders, cv2.BORDER_CONSTANT)
