"""Decoded frames put by on disk, for the sources that can only decode forward."""

import math
import shutil
import tempfile
import threading
from contextlib import suppress

import numpy as np

MOST_BYTES = 4 << 30


class FrameSpool:
    """A ring of frames from `first` on, in a nameless temporary file of at most a quarter of the free space."""

    def __init__(self, shape: tuple[int, ...], dtype: type = np.uint8, first: int = 0) -> None:
        self._shape, self._dtype, self.first = shape, np.dtype(dtype), first
        room = min(MOST_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 4)
        self.capacity = max(room // (math.prod(shape) * self._dtype.itemsize), 1)
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._frames: dict[int, int] = {}  # The frame in each slot.
        self._lock = threading.Lock()

    def put(self, index: int, pixels: np.ndarray) -> None:
        """If the disk has filled up, the frame is not kept, and will be decoded again."""
        slot = (index - self.first) % self.capacity
        with self._lock, suppress(OSError):
            if self._file.closed or self._frames.get(slot) == index:
                return
            self._frames.pop(slot, None)
            self._file.seek(slot * pixels.nbytes)
            if self._file.write(pixels.data) == pixels.nbytes:
                self._frames[slot] = index

    def get(self, index: int) -> np.ndarray | None:
        with self._lock:
            if self._frames.get(slot := (index - self.first) % self.capacity) != index:
                return None
            pixels = np.empty(self._shape, self._dtype)
            self._file.seek(slot * pixels.nbytes)
            self._file.readinto(pixels.data)
            return pixels

    def close(self) -> None:
        with self._lock:
            self._frames.clear()
            self._file.close()
