"""The frames round the one on screen, decoded ahead of need, so that a step either way is instant."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from phitrack.errors import InputError
from phitrack.io import Source

BUDGET_BYTES = 128 << 20
MOST_FRAMES = 240
RUN_UP = 2  # frames before a jump's target, which the decoder passes anyway


class FrameCache:
    """Video decodes forward only, so the frames behind are fetched in blocks, on a thread with its own source."""

    def __init__(self, source: Source, reopen: Callable[[], Source], count: int) -> None:
        self._source, self._reopen, self._count = source, reopen, count
        self._second_source: Source | None = None
        capacity = min(BUDGET_BYTES // (3 * source.shape[0] * source.shape[1]), MOST_FRAMES)
        self._ahead = max(capacity // 5, 1)
        self._behind = max(capacity - self._ahead, RUN_UP)
        self._images: dict[int, np.ndarray] = {}
        self._slots: dict[int, np.ndarray] = {}
        self._position = 0
        self._lock = threading.Lock()
        self._reader = ThreadPoolExecutor(max_workers=1)
        self._reading = self._reader.submit(lambda: None)
        self._closed = False

    def get(self, index: int) -> np.ndarray:
        """The array is valid until the next call."""
        with self._lock:
            self._position = index
            self._images = {near: image for near, image in self._images.items() if near in self._reach()}
        if index not in self._images:
            first = index if index - 1 in self._images else max(index - RUN_UP, 0)
            for near in range(first, index + 1):
                self._keep(near, self._source[near].image)
        return self._images[index]

    def read_ahead(self) -> None:
        """Call once the frame is on screen and the user is not scrubbing."""
        if self._reading.done() and not self._closed:
            self._reading = self._reader.submit(self._fill)

    def close(self) -> None:
        self._closed = True
        self._reader.shutdown()
        if self._second_source:
            self._second_source.close()

    def _reach(self) -> range:
        return range(max(self._position - self._behind, 0), min(self._position + self._ahead + 1, self._count))

    def _keep(self, index: int, image: np.ndarray) -> None:
        with self._lock:
            if index in self._reach() and index not in self._images:
                # A ring of buffers: keeping the decoders' own arrays fragments the heap to twice the budget.
                slot = index % (self._behind + self._ahead + 1)
                if slot not in self._slots or self._slots[slot].shape != image.shape:
                    self._slots[slot] = np.empty_like(image)
                self._slots[slot][:] = image
                self._images[index] = self._slots[slot]

    def _fill(self) -> None:
        with self._lock:
            missing = [index for index in self._reach() if index not in self._images]
            behind = [index for index in missing if index < self._position]
            if behind and self._position - behind[-1] > 0.7 * self._behind:
                missing = missing[len(behind) :]  # enough in hand: a seek is worth a larger block
        with suppress(InputError):  # a damaged frame is reported when the user reaches it
            self._second_source = self._second_source or self._reopen()
            for index in missing:
                if not self._closed and index in self._reach() and index not in self._images:
                    self._keep(index, self._second_source[index].image)
