"""Smooth-edged drawings that know exactly which pixels they cover."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from phitrack.io.paint import Colour

PaintedPolygon = tuple[np.ndarray, Colour]

_CIRCLE = np.stack([f(np.linspace(0, 2 * np.pi, 32, endpoint=False)) for f in (np.cos, np.sin)], axis=1)
_SUBPIXEL_BITS = 4


def ellipse(centre: ArrayLike, radii: ArrayLike) -> np.ndarray:
    """The polygon of an upright ellipse with this `centre` and these `radii`."""
    return np.asarray(centre) + _CIRCLE * radii


def limb(start: ArrayLike, start_radius: float, end: ArrayLike, end_radius: float) -> np.ndarray:
    """The polygon of a rod with round ends, from `start` with `start_radius` to `end` with `end_radius`."""
    ends = np.concatenate([ellipse(start, start_radius), ellipse(end, end_radius)])
    return cv2.convexHull(ends.astype(np.float32))[:, 0].astype(float)


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    """The polygon with the sides `left`, `top`, `right` and `bottom`."""
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def placed(
    parts: Sequence[PaintedPolygon], origin: ArrayLike, size: ArrayLike, angle_deg: float = 0
) -> list[PaintedPolygon]:
    """`parts` scaled by `size` (a negative x mirrors), turned counter-clockwise by `angle_deg`, moved to `origin`."""
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    turn = np.array([[cos, -sin], [sin, cos]])
    return [((polygon * size) @ turn + np.asarray(origin), colour) for polygon, colour in parts]


@dataclass(frozen=True)
class Sprite:
    """The parts of one thing, painted back to front and cut to a frame."""

    area: tuple[slice, slice]
    paint: np.ndarray  # RGB, already multiplied by the coverage
    coverage: np.ndarray

    @classmethod
    def draw(cls, parts: Sequence[PaintedPolygon], shape: tuple[int, int]) -> "Sprite":
        """Paint `parts` for a frame of `shape`."""
        points = np.concatenate([polygon for polygon, _ in parts])
        low = np.clip(np.floor(points.min(0)) - 1, 0, shape[::-1]).astype(int)
        high = np.clip(np.ceil(points.max(0)) + 2, 0, shape[::-1]).astype(int)
        width, height = high - low
        pixels = np.zeros((height, width, 4), np.uint8)
        if pixels.size:
            fine = int(np.clip(400 // max(width, height), 1, 4))
            canvas = np.zeros((height * fine, width * fine, 4), np.uint8)
            for polygon, colour in parts:
                corners = ((polygon - low + 0.5) * fine - 0.5) * 2**_SUBPIXEL_BITS
                cv2.fillPoly(canvas, [corners.round().astype(np.int32)], (*colour, 255), shift=_SUBPIXEL_BITS)
            pixels[:] = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
        return cls((slice(low[1], high[1]), slice(low[0], high[0])), pixels[..., :3], pixels[..., 3] / np.float32(255))

    def paste(self, image: np.ndarray, opacity: float = 1) -> None:
        """Lay it over `image`, with this `opacity`."""
        behind = image[self.area] * (1 - opacity * self.coverage[..., None])
        image[self.area] = (behind + np.float32(opacity) * self.paint + 0.5).clip(0, 255)

    def stamp(self, labels: np.ndarray, value: int) -> None:
        """Set the pixels of `labels` that are more than half covered to `value`."""
        labels[self.area][self.coverage > 0.5] = value

    def mask(self, shape: tuple[int, int]) -> np.ndarray:
        """The pixels of a frame of `shape` that are more than half covered."""
        mask = np.zeros(shape, bool)
        self.stamp(mask, True)
        return mask
