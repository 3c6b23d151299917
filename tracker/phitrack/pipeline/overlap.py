"""Decoding and writing, each on a thread beside the tracker. Both queues are short, so memory stays flat."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import cv2
from threadpoolctl import threadpool_limits

from phitrack.io import Frame, Source

_QUEUE_PIXELS = 8 * 1280 * 720


def queue_length(shape: tuple[int, ...]) -> int:
    """How many frames of `shape` may wait in a queue."""
    return min(max(_QUEUE_PIXELS // (shape[0] * shape[1]), 2), 8)


def limit_thread_pools() -> ExitStack:
    """The tracker's arrays are small: BLAS's and OpenCV's threads would only spin, on the cores that read and draw.

    The limits hold until the result is closed, as by a `with` block.
    """
    limits = ExitStack()
    limits.callback(cv2.setNumThreads, cv2.getNumThreads())
    cv2.setNumThreads(1)
    limits.enter_context(threadpool_limits(1, "blas"))
    return limits


class ReadAhead:
    """The frames of `source`, decoded a few ahead of their use."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Frames `start` to `stop - 1`, as far as they exist."""
        frames = self._source.frames(start, stop)
        with ThreadPoolExecutor(1, "phitrack-read") as reader:
            ahead = deque(reader.submit(next, frames, None) for _ in range(queue_length(self._source.shape)))
            while frame := ahead.popleft().result():
                ahead.append(reader.submit(next, frames, None))
                yield frame


class WriteBehind:
    """Does tasks in order on another thread, with at most `length` waiting.

    After one fails the rest are dropped, and the caller gets its error.
    """

    def __init__(self, length: int) -> None:
        self._length, self._failed = length, False
        self._worker = ThreadPoolExecutor(1, "phitrack-write")
        self._pending: deque[Future[None]] = deque()

    def submit(self, task: Callable[[], None]) -> None:
        """Add `task`, and wait if the queue is full."""
        self._pending.append(self._worker.submit(self._do, task))
        if len(self._pending) > self._length:
            self._pending.popleft().result()

    def close(self) -> None:
        """Wait for every task."""
        self._worker.shutdown()
        while self._pending:
            self._pending.popleft().result()

    def _do(self, task: Callable[[], None]) -> None:
        if not self._failed:
            self._failed = True
            task()
            self._failed = False
