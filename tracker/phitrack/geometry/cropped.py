"""A mask cut to its bounding box, so that work on it follows the object's size and not the frame's."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from phitrack.geometry.contours import zero_level

BOX_BYTES = 16


@dataclass(frozen=True, eq=False)
class CroppedMask:
    """The boolean `pixels` of a box whose first pixel is at (`left`, `top`) in the frame. An empty one is false."""

    left: int
    top: int
    pixels: np.ndarray

    @classmethod
    def empty(cls) -> "CroppedMask":
        """The mask without a pixel."""
        return cls(0, 0, np.zeros((0, 0), bool))

    @classmethod
    def of(cls, mask: np.ndarray, left: int = 0, top: int = 0) -> "CroppedMask":
        """Crop `mask`, whose first pixel is at (`left`, `top`) in the frame."""
        values = np.ascontiguousarray(mask, bool)
        x, y, width, height = cv2.boundingRect(values.view(np.uint8))
        return cls(left + x, top + y, values[y : y + height, x : x + width].copy()) if width else cls.empty()

    @classmethod
    def union(cls, masks: Iterable["CroppedMask"]) -> "CroppedMask":
        """The pixels that are in any of `masks`."""
        parts = [mask for mask in masks if mask]
        if len(parts) < 2:
            return parts[0] if parts else cls.empty()
        left, top = min(part.left for part in parts), min(part.top for part in parts)
        shape = max(part.slices[0].stop for part in parts) - top, max(part.slices[1].stop for part in parts) - left
        return cls(left, top, np.any([part.on(shape, left, top) for part in parts], axis=0))

    @classmethod
    def unpack(cls, packed: bytes) -> "CroppedMask":
        """The mask that `pack` made `packed` from."""
        left, top, width, height = np.frombuffer(packed, "<i4", 4).tolist()
        bits = np.frombuffer(zlib.decompress(packed[BOX_BYTES:]), np.uint8)
        return cls(left, top, np.unpackbits(bits, count=width * height).reshape(height, width).view(bool))

    def pack(self) -> bytes:
        """The box as four little-endian int32, then its pixels row by row, one bit each, deflated."""
        return np.array(self.box, "<i4").tobytes() + zlib.compress(np.packbits(self.pixels).tobytes(), 1)

    def __bool__(self) -> bool:
        return self.pixels.size > 0

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, width and height."""
        return self.left, self.top, self.pixels.shape[1], self.pixels.shape[0]

    @property
    def slices(self) -> tuple[slice, slice]:
        """The box as an index into the frame."""
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    @property
    def area(self) -> int:
        """The number of pixels inside."""
        return int(np.count_nonzero(self.pixels))

    def contours(self) -> list[np.ndarray]:
        """The closed lines halfway between the pixels inside and outside, as (n, 2) arrays of frame points."""
        lines = zero_level(self.pixels - np.float32(0.5)) if self else []
        return [np.add(line, (self.left, self.top)) for line in lines]

    def on(self, shape: tuple[int, ...], left: int = 0, top: int = 0) -> np.ndarray:
        """The mask on a grid of `shape` whose first pixel is at (`left`, `top`): by default, on the whole frame."""
        mask, x, y = np.zeros(shape[:2], bool), self.left - left, self.top - top
        part = self._part(shape, x, y)
        mask[max(y, 0) :, max(x, 0) :][: part.shape[0], : part.shape[1]] = part
        return mask

    def within(self, shape: tuple[int, ...]) -> "CroppedMask":
        """The part that lies in a frame of `shape`."""
        return CroppedMask.of(self._part(shape, self.left, self.top), max(self.left, 0), max(self.top, 0))

    def _part(self, shape: tuple[int, ...], x: int, y: int) -> np.ndarray:
        """The pixels that fall on a grid of this shape, when the first is put at (x, y)."""
        return self.pixels[max(-y, 0) : max(shape[0] - y, 0), max(-x, 0) : max(shape[1] - x, 0)]


def paint(layers: Iterable[tuple[int, CroppedMask]], shape: tuple[int, int], dtype: type = np.uint8) -> np.ndarray:
    """A label map of `shape` and `dtype`, from `layers` of a label and its mask, given from back to front."""
    labels: np.ndarray = np.zeros(shape, dtype)
    for label, mask in layers:
        np.copyto(labels[mask.slices], label, where=mask.pixels)
    return labels


def split(labels: np.ndarray) -> dict[int, CroppedMask]:
    """The mask of each object in the label map `labels`."""
    from scipy.ndimage import find_objects

    return {
        label: CroppedMask(box[1].start, box[0].start, labels[box] == label)
        for label, box in enumerate(find_objects(labels), 1)
        if box
    }
