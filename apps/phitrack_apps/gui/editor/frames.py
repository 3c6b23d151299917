"""The frames round the one on screen, decoded ahead of need, so that a step either way is instant."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache

import numpy as np

from phitrack.io import Source

BUDGET_BYTES = 192 << 20
MOST_FRAMES = 240


class FrameCache(Source):
    """A source for the window's thread. Video decodes forward only, so each direction has a decoder and a thread."""

    def __init__(self, source: Source, reopen: Callable[[], Source]) -> None:
        super().__init__(source.path, source.shape, source.fps)
        self.names, self.notes, self._source = source.names, source.notes, source
        capacity = min(BUDGET_BYTES // (3 * source.shape[0] * source.shape[1]), MOST_FRAMES)
        self._ahead = max(capacity // 5, 2)
        self._behind = max(capacity - self._ahead, 4)
        self._frames: dict[int, Future[np.ndarray]] = {}
        self._position = 0
        self._open = ExitStack()
        self._adopt(source)
        self._second_source = cache(lambda: self._adopt(reopen()))
        self._forward, self._backward = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def __len__(self) -> int:
        return len(self._source)

    def time(self, index: int) -> float:
        return self._source.time(index)

    def raw(self, index: int) -> np.ndarray:
        self._position = index
        for far in [each for each in self._frames if not -self._behind <= each - index <= self._ahead]:
            self._frames.pop(far).cancel()
        if index not in self._frames and index + 1 in self._frames:  # walking back
            self._fetch_behind()
        self._fetch_ahead(index)
        return self._frames[index].result()

    def read_ahead(self) -> None:
        """Call once the frame is on screen and the user is not scrubbing."""
        self._fetch_ahead(min(self._position + self._ahead, len(self) - 1))
        # A block costs a seek, whatever its length, so the next waits until there is room for a fair one.
        if self._missing(self._position - int(0.7 * self._behind), self._position):
            self._fetch_behind()

    def close(self) -> None:
        for thread in (self._forward, self._backward):
            thread.shutdown(cancel_futures=True)
        self._open.close()

    def _adopt(self, source: Source) -> Source:
        source.spools = False
        return self._open.enter_context(source)

    def _fetch_ahead(self, last: int) -> None:
        for index in self._missing(self._position, last):
            self._frames[index] = self._forward.submit(lambda at: self._source[at].image, index)

    def _fetch_behind(self) -> None:
        for index in self._missing(self._position - self._behind, self._position):
            self._frames[index] = self._backward.submit(lambda at: self._second_source()[at].image, index)

    def _missing(self, first: int, last: int) -> list[int]:
        return [index for index in range(max(first, 0), last + 1) if index not in self._frames]
