"""An object in one frame, as a project stores it: its exact mask, and its contours ready to be drawn."""

import zlib
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from phitrack.geometry import Outline, Window
from phitrack.io.exchange import polygons
from phitrack.io.exchange.patch import EMPTY, Patch

_TOLERANCE = 0.03  # Pixels by which a stored contour may depart from the zero level.
ABSENT = b""


@dataclass(frozen=True)
class Region:
    """Little-endian: int32 left, top, width, height, number of contours and each one's length; their points as
    float32; then the box's pixels, row by row, one bit each, deflated. An empty region has no bytes.
    """

    packed: bytes = ABSENT

    @classmethod
    def of(cls, patch: Patch, contours: list[np.ndarray] | None = None) -> "Region":
        if not patch:
            return cls()
        lines = [_thinned(line) for line in contours or polygons.contours(patch)]
        header = np.array([*patch.box, len(lines), *map(len, lines)], "<i4")
        pixels = zlib.compress(np.packbits(patch.pixels).tobytes(), 1)
        return cls(header.tobytes() + np.concatenate(lines).astype("<f4").tobytes() + pixels)

    @classmethod
    def of_outline(cls, outline: Outline, shape: tuple[int, int]) -> "Region":
        (rows, columns), inside = outline.patch(shape)
        return cls.of(Patch.of(inside, columns.start or 0, rows.start or 0), outline.contours())

    def __bool__(self) -> bool:
        return bool(self.packed)

    @cached_property
    def _layout(self) -> tuple[list[int], np.ndarray, int]:
        *box, count = np.frombuffer(self.packed, "<i4", 5).tolist()
        return box, np.frombuffer(self.packed, "<i4", count, 20).cumsum(), 20 + 4 * count

    @property
    def contours(self) -> list[np.ndarray]:
        if not self:
            return []
        _, ends, start = self._layout
        return np.split(np.frombuffer(self.packed, "<f4", 2 * ends[-1], start).reshape(-1, 2).astype(float), ends[:-1])

    @property
    def patch(self) -> Patch:
        if not self:
            return EMPTY
        (left, top, width, height), ends, start = self._layout
        bits = np.frombuffer(zlib.decompress(self.packed[start + 8 * ends[-1] :]), np.uint8)
        return Patch(left, top, np.unpackbits(bits, count=width * height).reshape(height, width).view(bool))

    @property
    def area(self) -> float:
        return abs(sum(cv2.contourArea(line.astype(np.float32), oriented=True) for line in self.contours))

    def outline(self, pixels: int = 96**2) -> Outline:
        """The sub-pixel contours as a level set on a grid of about this size, whatever the object's."""
        if not self:
            return Outline.empty()
        left, top, width, height = self._layout[0]
        window = Window.around((left - 1, top - 1, width + 2, height + 2), 0.1, pixels, finest=0)
        return Outline.from_contours(self.contours, window)


def _thinned(line: np.ndarray) -> np.ndarray:
    return cv2.approxPolyDP(line.astype(np.float32), _TOLERANCE, closed=True).reshape(-1, 2)
