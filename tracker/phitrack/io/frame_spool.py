"""Decoded frames cached in a temporary file, for the sources that can only decode forward."""

import math
import shutil
import tempfile
import threading

import numpy as np

from phitrack.spool import Spool

MOST_BYTES = 4 << 30


class FrameSpool:
    """Up to `capacity` frames of one `shape` and `dtype`: what fits in `MOST_BYTES` and a quarter of the free space."""

    def __init__(self, shape: tuple[int, ...], dtype: type = np.uint8) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        room = min(MOST_BYTES, shutil.disk_usage(tempfile.gettempdir()).free // 4)
        self.capacity = max(room // (math.prod(shape) * self._dtype.itemsize), 1)
        self._spool, self._lock = Spool(), threading.RLock()
        self._positions: dict[int, int] = {}

    def put(self, index: int, pixels: np.ndarray) -> None:
        """Keep `pixels` as frame `index`, if there is room."""
        with self._lock:
            if index not in self._positions and len(self._positions) < self.capacity:
                try:
                    self._positions[index] = self._spool.append(pixels.data.cast("B"))
                except OSError:  # The disk has filled up. The frames can be decoded again.
                    self.close()

    def get(self, index: int) -> np.ndarray | None:
        """Frame `index`, if it is kept."""
        with self._lock:
            if index not in self._positions:
                return None
            (pixels,) = self._spool.read(self._positions[index])
        return np.frombuffer(pixels, self._dtype).reshape(self._shape).copy()

    def close(self) -> None:
        """Forget the frames, and keep no more."""
        with self._lock:
            self.capacity, self._positions = 0, {}
            self._spool.close()
