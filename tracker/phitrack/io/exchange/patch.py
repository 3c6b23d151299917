"""A mask cut to its bounding box, so that work on it follows the object's size and not the frame's."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

_LARGE, _BAND = 2**18, 64


@dataclass(frozen=True, eq=False)
class Patch:
    left: int
    top: int
    pixels: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, left: int = 0, top: int = 0) -> "Patch":
        """The patch of a mask whose first pixel is at (left, top) in the frame."""
        values = np.ascontiguousarray(mask, bool).view(np.uint8)
        if values.size > _LARGE:  # Most of a frame is empty, which these tell five times as fast as `boundingRect`.
            if not (bands := [y for y in range(0, len(values), _BAND) if cv2.hasNonZero(values[y : y + _BAND])]):
                return EMPTY
            values, top = values[bands[0] : bands[-1] + _BAND], top + bands[0]
            first, last = np.flatnonzero(values.max(axis=0))[[0, -1]].tolist()
            values, left = values[:, first : last + 1], left + first
        x, y, width, height = cv2.boundingRect(values)
        return cls(left + x, top + y, values[y : y + height, x : x + width].view(bool).copy()) if width else EMPTY

    @classmethod
    def union(cls, patches: Iterable["Patch"]) -> "Patch":
        parts = [patch for patch in patches if patch]
        if len(parts) < 2:
            return parts[0] if parts else EMPTY
        left, top = min(part.left for part in parts), min(part.top for part in parts)
        shape = max(part.slices[0].stop for part in parts) - top, max(part.slices[1].stop for part in parts) - left
        return cls(left, top, np.any([part.on(shape, left, top) for part in parts], axis=0))

    def __bool__(self) -> bool:
        return self.pixels.size > 0

    @property
    def box(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.pixels.shape[1], self.pixels.shape[0]

    @property
    def slices(self) -> tuple[slice, slice]:
        height, width = self.pixels.shape
        return slice(self.top, self.top + height), slice(self.left, self.left + width)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    def on(self, shape: tuple[int, ...], left: int = 0, top: int = 0) -> np.ndarray:
        """The mask on a grid whose first pixel is at (left, top): by default, on the whole frame."""
        mask, x, y = np.zeros(shape[:2], bool), self.left - left, self.top - top
        part = self._part(shape, x, y)
        mask[max(y, 0) :, max(x, 0) :][: part.shape[0], : part.shape[1]] = part
        return mask

    def within(self, shape: tuple[int, ...]) -> "Patch":
        """What of it lies in a frame of this shape."""
        return Patch.of(self._part(shape, self.left, self.top), max(self.left, 0), max(self.top, 0))

    def _part(self, shape: tuple[int, ...], x: int, y: int) -> np.ndarray:
        """The pixels that fall on a grid of this shape, when the first is put at (x, y)."""
        return self.pixels[max(-y, 0) : max(shape[0] - y, 0), max(-x, 0) : max(shape[1] - x, 0)]


EMPTY = Patch(0, 0, np.zeros((0, 0), bool))


def paint(layers: Iterable[tuple[int, Patch]], shape: tuple[int, int], dtype: type = np.uint8) -> np.ndarray:
    """A label map of patches given from back to front."""
    labels: np.ndarray = np.zeros(shape, dtype)
    for label, patch in layers:
        np.copyto(labels[patch.slices], label, where=patch.pixels)
    return labels


def split(labels: np.ndarray) -> dict[int, Patch]:
    """The patch of each label of a label map."""
    padded = cv2.copyMakeBorder(labels, 0, 0, 1, 1, cv2.BORDER_CONSTANT).ravel()
    # An object's box is that of the ends of its runs, so the frame is passed over once for all objects.
    changes = np.flatnonzero(padded[1:] != padded[:-1])
    ends = np.concatenate([changes, changes + 1])
    owners, patches = padded[ends], {}
    for label in (np.flatnonzero(np.bincount(owners)[1:]) + 1).tolist():
        rows, columns = np.divmod(ends[owners == label], labels.shape[1] + 2)
        top, left = int(rows.min()), int(columns.min()) - 1
        patches[label] = Patch(left, top, labels[top : rows.max() + 1, left : columns.max()] == label)
    return patches
