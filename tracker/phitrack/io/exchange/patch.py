"""A mask cut to its bounding box, so that work on it follows the object's size and not the frame's."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Patch:
    left: int
    top: int
    pixels: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, left: int = 0, top: int = 0) -> "Patch":
        """The patch of a mask whose first pixel is at (left, top) in the frame."""
        mask = np.asarray(mask, bool)
        if not len(rows := np.flatnonzero(mask.any(axis=1)).tolist()):
            return EMPTY
        band = mask[rows[0] : rows[-1] + 1]
        first, last = np.flatnonzero(band.any(axis=0))[[0, -1]].tolist()
        return cls(left + first, top + rows[0], band[:, first : last + 1].copy())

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
        left, top, width, height = self.box
        return np.s_[top : top + height, left : left + width]

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    def on(self, shape: tuple[int, ...], left: int = 0, top: int = 0) -> np.ndarray:
        """The mask on a grid whose first pixel is at (left, top): by default, on the whole frame."""
        mask = np.zeros(shape[:2], bool)
        x, y = self.left - left, self.top - top
        target = mask[max(y, 0) : max(y + self.box[3], 0), max(x, 0) : max(x + self.box[2], 0)]
        target[:] = self.pixels[max(-y, 0) :, max(-x, 0) :][: target.shape[0], : target.shape[1]]
        return mask

    def within(self, shape: tuple[int, ...]) -> "Patch":
        """What of it lies in a frame of this shape."""
        left, top = max(self.left, 0), max(self.top, 0)
        rows, columns = self.slices
        size = max(min(rows.stop, shape[0]) - top, 0), max(min(columns.stop, shape[1]) - left, 0)
        return Patch.of(self.on(size, left, top), left, top)


EMPTY = Patch(0, 0, np.zeros((0, 0), bool))


def paint(layers: Iterable[tuple[int, Patch]], shape: tuple[int, int], dtype: type = np.uint8) -> np.ndarray:
    """A label map of patches given from back to front."""
    labels: np.ndarray = np.zeros(shape, dtype)
    for label, patch in layers:
        np.copyto(labels[patch.slices], label, where=patch.pixels)
    return labels


def split(labels: np.ndarray) -> dict[int, Patch]:
    """The patch of each label of a label map."""
    whole = Patch.of(labels != 0)
    inner = labels[whole.slices]
    present = np.flatnonzero(np.bincount(inner.ravel()))
    return {int(label): Patch.of(inner == label, whole.left, whole.top) for label in present if label}
