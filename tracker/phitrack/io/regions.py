"""An object in one frame, as a project stores it: its exact mask, and its contours ready to be drawn."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from phitrack.geometry import CroppedMask, Outline, Window
from phitrack.geometry.cropped import BOX_BYTES

_TOLERANCE = 0.03  # Pixels by which a stored contour may depart from the zero level.
ABSENT = b""


@dataclass(frozen=True)
class Region:
    """`packed` is `CroppedMask.pack()` with the contours put in after the box. An empty region has no bytes.

    The contours are little-endian: their number and each one's length as int32, then their points as float32.
    """

    packed: bytes = ABSENT

    @classmethod
    def of(cls, mask: CroppedMask, contours: list[np.ndarray] | None = None) -> "Region":
        """The region of `mask`, with its own contours unless finer `contours` are given."""
        if not mask:
            return cls()
        lines = [_thinned(line) for line in contours or mask.contours()]
        lengths, points = np.array([len(lines), *map(len, lines)], "<i4"), np.concatenate(lines).astype("<f4")
        packed = mask.pack()
        return cls(packed[:BOX_BYTES] + lengths.tobytes() + points.tobytes() + packed[BOX_BYTES:])

    @classmethod
    def of_outline(cls, outline: Outline, shape: tuple[int, int]) -> "Region":
        """The region of `outline` in a frame of `shape`."""
        (rows, columns), inside = outline.patch(shape)
        return cls.of(CroppedMask.of(inside, columns.start or 0, rows.start or 0), outline.contours())

    def __bool__(self) -> bool:
        return bool(self.packed)

    @cached_property
    def _layout(self) -> tuple[list[int], np.ndarray, int]:
        *box, count = np.frombuffer(self.packed, "<i4", 5).tolist()
        return box, np.frombuffer(self.packed, "<i4", count, 20).cumsum(), 20 + 4 * count

    @property
    def box(self) -> tuple[int, ...]:
        """Left, top, width and height."""
        return tuple(self._layout[0]) if self else (0, 0, 0, 0)

    @property
    def contours(self) -> list[np.ndarray]:
        """The closed lines round its parts and holes, as (n, 2) arrays of frame points."""
        if not self:
            return []
        _, ends, start = self._layout
        return np.split(np.frombuffer(self.packed, "<f4", 2 * ends[-1], start).reshape(-1, 2).astype(float), ends[:-1])

    @property
    def mask(self) -> CroppedMask:
        """Its exact pixels."""
        if not self:
            return CroppedMask.empty()
        _, ends, start = self._layout
        return CroppedMask.unpack(self.packed[:BOX_BYTES] + self.packed[start + 8 * ends[-1] :])

    @property
    def area(self) -> float:
        """The area within its contours, in pixels."""
        return abs(sum(cv2.contourArea(line.astype(np.float32), oriented=True) for line in self.contours))

    def outline(self, pixels: int = 96**2) -> Outline:
        """The sub-pixel contours as a level set on a grid of about `pixels` points, whatever the object's size."""
        if not self:
            return Outline.empty()
        left, top, width, height = self._layout[0]
        window = Window.around((left - 1, top - 1, width + 2, height + 2), 0.1, pixels, finest=0)
        return Outline.from_contours(self.contours, window)


def _thinned(line: np.ndarray) -> np.ndarray:
    return cv2.approxPolyDP(line.astype(np.float32), _TOLERANCE, closed=True).reshape(-1, 2)
