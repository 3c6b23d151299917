"""A region of an image, held as a level set on a window round it."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from phitrack.depth import binary
from phitrack.geometry.contours import zero_level
from phitrack.geometry.distance import redistance, signed_distance
from phitrack.geometry.window import Box, Window

_LEVELS = 16  # Packed steps to a pixel of distance. A byte then reaches to ±8.
_WINDOW_BYTES = 40
_HALF_COVERED = np.float32(0.57)


@dataclass(frozen=True, eq=False)
class Outline:
    """The region where `phi` is positive. `phi` is a float32 signed distance, in the window's pixels."""

    window: Window
    phi: np.ndarray

    @classmethod
    def empty(cls) -> "Outline":
        """The outline of nothing."""
        return cls(Window(0, 0, 1, 2, 2), np.full((2, 2), -1, np.float32))

    @classmethod
    def from_mask(cls, mask: np.ndarray) -> "Outline":
        """An outline whose `mask` is this one again, pixel for pixel."""
        inside = np.ascontiguousarray(binary(mask))
        x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
        if not width:
            return cls.empty()
        window = Window(x - 2, y - 2, 1, width + 4, height + 4)
        return cls(window, signed_distance(np.pad(inside[y : y + height, x : x + width], 2)))

    @classmethod
    def from_polygon(cls, points: np.ndarray) -> "Outline":
        """The polygon with the (x, y) vertices `points`, to a fraction of a pixel."""
        points = np.asarray(points, float)
        (x, y), (width, height) = points.min(0).tolist(), np.ptp(points, axis=0).tolist()
        return cls.from_contours([points], Window.around((x - 2, y - 2, width + 6, height + 6), 0.01, 512**2))

    @classmethod
    def from_contours(cls, contours: Iterable[np.ndarray], window: Window) -> "Outline":
        """Parts and holes, as `contours` gives them, on this window."""
        fine = window.divided(4)
        cover = np.zeros(fine.shape, np.uint8)
        cv2.fillPoly(cover, [np.round(fine.to_grid(each) * 16).astype(np.int32) for each in contours], (255,), shift=4)
        # fillPoly also paints the pixels that its edges touch, which adds half a fine pixel.
        share = cv2.GaussianBlur(window.averaged(cover) / np.float32(255), (3, 3), 0.4)
        return cls(window, redistance(share - _HALF_COVERED))

    @classmethod
    def of(cls, region: "np.ndarray | Outline") -> "Outline":
        """`region`, a mask or an outline, as an outline."""
        return region if isinstance(region, Outline) else cls.from_mask(region)

    @classmethod
    def unpack(cls, packed: bytes) -> "Outline":
        """The outline that `pack` made `packed` from."""
        window = Window.from_array(np.frombuffer(packed[:_WINDOW_BYTES], "<f8"))
        levels = np.frombuffer(zlib.decompress(packed[_WINDOW_BYTES:]), np.int8).reshape(window.shape)
        return cls(window, (levels + np.float32(0.5)) / _LEVELS)

    def pack(self, reach: float = 8) -> bytes:
        """A few kilobytes. Every pixel keeps its side of the contour, and φ is kept up to `reach`."""
        levels = np.ceil(self.phi * _LEVELS).clip(1 - reach * _LEVELS, reach * _LEVELS) - 1
        return self.window.array.astype("<f8").tobytes() + zlib.compress(levels.astype(np.int8).tobytes(), 1)

    @cached_property
    def _bounds(self) -> tuple[int, ...]:
        return tuple(cv2.boundingRect((self.phi > 0).view(np.uint8)))

    @property
    def is_empty(self) -> bool:
        """Whether no grid point is inside."""
        return not self._bounds[2]

    @cached_property
    def box(self) -> Box:
        """The bounding box, in image pixels."""
        column, row, width, height = self._bounds
        step = self.window.step
        x, y = self.window.x + column * step, self.window.y + row * step
        return x - (step - 1) / 2, y - (step - 1) / 2, width * step, height * step

    @cached_property
    def area(self) -> float:
        """In image pixels, to a fraction of one."""
        return 0.0 if self.is_empty else float(np.clip(self.phi + 0.5, 0, 1).sum()) * self.window.step**2

    @cached_property
    def hull(self) -> np.ndarray:
        """The (x, y) corners of the convex hull of the grid points inside."""
        rims = cv2.findContours((self.phi > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        return self.window.to_image(cv2.convexHull(np.concatenate(rims))[:, 0])

    def trimmed(self, margin: int = 2) -> "Outline":
        """The same region on the part of the window that holds it, with `margin` grid pixels all round."""
        if self.is_empty:
            return Outline.empty()
        column, row, width, height = self._bounds
        left, top = max(column - margin, 0), max(row - margin, 0)
        phi = self.phi[top : row + height + margin, left : column + width + margin].copy()
        return Outline(self.window.part(left, top, phi.shape[1], phi.shape[0]), phi)

    def moved(self, dx: float, dy: float) -> "Outline":
        """The same shape, moved by (`dx`, `dy`) image pixels."""
        return Outline(self.window.moved(dx, dy), self.phi)

    def on(self, window: Window) -> np.ndarray:
        """The signed distance on another window, in that window's pixels."""
        return redistance(self.level_on(window))

    def level_on(self, window: Window) -> np.ndarray:
        """φ on another `window`. Unlike `on`, it is a distance only near the contour."""
        ratio = self.window.step / window.step
        return self.window.resample(self.phi, window, outside=-2 - 2 / ratio) * np.float32(ratio)

    def patch(self, shape: tuple[int, ...]) -> tuple[tuple[slice, slice], np.ndarray]:
        """The part of an image of this shape that holds the region, and the mask there."""
        x, y, width, height = self.box
        pad = self.window.step / 2
        left, top = max(math.floor(x - pad), 0), max(math.floor(y - pad), 0)
        right, bottom = min(math.ceil(x + width + pad), shape[1]), min(math.ceil(y + height + pad), shape[0])
        if self.is_empty or left >= right or top >= bottom:
            return np.s_[:0, :0], np.zeros((0, 0), bool)
        pixels = Window(left, top, 1, right - left, bottom - top)
        return np.s_[top:bottom, left:right], self.window.resample(self.phi, pixels) > 0

    def mask(self, shape: tuple[int, ...]) -> np.ndarray:
        """The pixels of an image of this shape whose centres are inside."""
        mask = np.zeros(shape[:2], bool)
        place, inside = self.patch(shape)
        mask[place] = inside
        return mask

    def contours(self) -> list[np.ndarray]:
        """The zero level, as (n, 2) arrays of image points; the last point joins the first.

        By the shoelace formula, parts have a positive area and holes a negative one.
        """
        return [self.window.to_image(loop) for loop in zero_level(self.phi)]
