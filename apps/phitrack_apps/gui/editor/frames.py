"""The frames round the one on screen, decoded ahead of need, so that a step either way is instant."""

import math
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache
from threading import RLock

import cv2
import numpy as np

from phitrack.errors import InputError
from phitrack.io import Source

FRAME_BYTES, PREVIEW_BYTES = 96 << 20, 192 << 20
MOST_FRAMES, MOST_PREVIEWS = 40, 200
PREVIEW_SIDE = 1000


class FrameCache(Source):
    """`source`, and a second reader from `reopen`: video decodes forward only, so each direction has its own.

    Going back costs a seek for each block of frames, so the blocks have to be long. Few large frames fit in memory, so
    those further back are kept as small previews.
    """

    def __init__(self, source: Source, reopen: Callable[[], Source]) -> None:
        super().__init__(source.path, source.shape, source.fps)
        self.names, self.notes, self._source = source.names, source.notes, source
        size, self._reduction = 3 * math.prod(source.shape), math.ceil(max(source.shape) / PREVIEW_SIDE)
        self._near = max(min(FRAME_BYTES // size, MOST_FRAMES) // 2, 2)
        self._far = min(PREVIEW_BYTES * self._reduction**2 // size, MOST_PREVIEWS)
        self._frames: dict[int, Future[np.ndarray]] = {}
        self._previews: dict[int, np.ndarray] = {}
        self._position, self._resting, self._closed = 0, False, False
        self._lock, self._open = RLock(), ExitStack()
        self._adopt(source)
        self._second_source = cache(lambda: self._adopt(reopen()))
        self._forward, self._backward = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._reading_behind: Future[None] | None = None

    def __len__(self) -> int:
        return len(self._source)

    def time(self, index: int) -> float:
        """The seconds from frame 0 to frame `index`."""
        return self._source.time(index)

    def raw(self, index: int) -> np.ndarray:
        """Frame `index`, for any thread. It does not move the cache."""
        with suppress(CancelledError):
            return self.fetch(index).result()
        return self._forward.submit(self._read, index).result()

    def move_to(self, index: int) -> np.ndarray | None:
        """Centre the cache on frame `index`, and return its preview if the frame itself is not ready."""
        with self._lock:
            walking_back, self._position, self._resting = 0 < self._position - index <= self._near, index, False
            for far in [each for each in self._frames if abs(each - index) > self._near]:
                self._frames.pop(far).cancel()
            self._previews = {at: each for at, each in self._previews.items() if self._wants_preview(at)}
            if walking_back:
                self._read_behind_soon()
            ready = self._reduction == 1 or (index in self._frames and self._frames[index].done())
            return None if ready else self._previews.get(index)

    def fetch(self, index: int) -> Future[np.ndarray]:
        """Frame `index`, now or when it has been decoded."""
        with self._lock:
            if index not in self._frames:
                if self._reduction == 1 and index in self._previews:
                    self._frames[index] = _finished(self._previews[index])
                else:
                    self._frames[index] = self._forward.submit(self._read, index)
            return self._frames[index]

    def read_ahead(self, resting: bool) -> None:
        """Decode the next frames and, if the user is `resting` on this one, those before it."""
        for index in range(self._position, min(self._position + self._near + 1, len(self))):
            self.fetch(index)
        self._resting = resting
        if resting:
            self._read_behind_soon()

    def close(self) -> None:
        """End the threads, and close both readers."""
        self._closed = True
        for thread in (self._forward, self._backward):
            thread.shutdown(cancel_futures=True)
        self._open.close()

    def _adopt(self, source: Source) -> Source:
        source.spools = False
        return self._open.enter_context(source)

    def _read(self, index: int) -> np.ndarray:
        self._keep_preview(index, image := self._source[index].image)
        return image

    def _wants_preview(self, index: int) -> bool:
        return -self._far <= index - self._position <= self._near

    def _keep_preview(self, index: int, image: np.ndarray) -> None:
        if index not in self._previews:
            size = [math.ceil(side / self._reduction) for side in self.shape[::-1]]
            preview = image if self._reduction == 1 else cv2.resize(image, size)
            with self._lock:
                self._previews[index] = preview

    def _read_behind_soon(self) -> None:
        if not self._reading_behind or self._reading_behind.done():
            self._reading_behind = self._backward.submit(self._read_behind)

    def _read_behind(self) -> None:
        with suppress(InputError):  # A damaged frame is reported when the user comes to it.
            while not self._closed and (block := self._next_block()):
                for index, _, image in self._second_source().frames(block.start, block.stop):
                    self._keep_preview(index, image)
                    with self._lock:
                        if abs(index - self._position) <= self._near:
                            self._frames.setdefault(index, _finished(image))
                        if self._closed or not self._wants_preview(index):
                            break

    def _next_block(self) -> range | None:
        """The nearest frames that are missing behind. The further off they are, the more time there is for many."""
        with self._lock:
            position, exact = self._position, self._near // 2 if self._resting and self._reduction > 1 else 0

            def missing(index: int) -> bool:
                return index not in self._previews or (position - index <= exact and index not in self._frames)

            behind = range(position - 1, max(position - self._far * 2 // 3, 0) - 1, -1)
            if (last := next(filter(missing, behind), None)) is None:
                return None
            length = max(4 * (position - last), self._near) if last not in self._previews else self._near
            return range(max(last + 1 - length, position - self._far, 0), last + 1)


def _finished(image: np.ndarray) -> Future[np.ndarray]:
    future = Future[np.ndarray]()
    future.set_result(image)
    return future
