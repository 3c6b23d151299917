"""How the background moves from one frame to the next, which is the camera's doing."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from phitrack.geometry import CroppedMask
from phitrack.geometry.cropped import paint

SIDE = 640
"""Frames are shrunk to this many pixels on their long side."""
MIN_POINTS = 12
"""So many must move as one."""
MIN_FOLLOWED = 0.15
"""The share of the textured points that must be followed there and back. After a cut, few are."""
NEAREST = 25
"""The points round an object's feet that tell how the ground moves there."""
_SPACING, _WINDOW = 22, 15
_MIN_TEXTURE = 2e-4  # OpenCV's smaller eigenvalue of the window's gradients. Sensor noise on a blank wall has less.


@dataclass(frozen=True)
class BackgroundStep:
    """The 2×3 `affine` map that most of the background follows, and how `points` depart from it, by `residuals`."""

    affine: np.ndarray
    points: np.ndarray
    residuals: np.ndarray

    def carry(self, point: np.ndarray, feet: np.ndarray) -> np.ndarray:
        """Where `point` goes if it stays put on the ground at `feet`.

        A camera that travels sees near things pass faster than far ones, so the ground there corrects the map.
        """
        nearest = np.argsort(np.square(self.points - feet).sum(1))[:NEAREST]
        return self.affine @ (*point, 1) + np.median(self.residuals[nearest], axis=0)

    @property
    def turn(self) -> complex:
        """The camera's zoom and roll, as a factor of x + iy. Passing ground shears the rows, which is no roll."""
        (xx, xy, _), (yx, yy, _) = self.affine
        return complex(xx, yx) / math.hypot(xx, yx) * math.sqrt(abs(xx * yy - xy * yx))


STILL = BackgroundStep(np.eye(2, 3), np.zeros((1, 2)), np.zeros((1, 2)))


class CameraTracker:
    """Follows a grid of points on the background of frames of this `shape`, by Lucas and Kanade's method."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._shape, shrink = shape, min(SIDE / max(shape), 1)
        self._size = max(round(shape[1] * shrink), 1), max(round(shape[0] * shrink), 1)
        spacing = max(_SPACING * max(self._size) // SIDE, 6)
        rows, columns = np.mgrid[spacing // 2 : self._size[1] : spacing, spacing // 2 : self._size[0] : spacing]
        self._grid = np.column_stack([columns.ravel(), rows.ravel()])
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def step(self, image: np.ndarray, objects: Iterable[CroppedMask]) -> BackgroundStep | None:
        """From the last frame to `image`, in which `objects` are no background. None if it cannot be measured."""
        grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        grey = cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA)
        taken = cv2.resize(paint(((1, mask) for mask in objects), self._shape), self._size)
        taken = cv2.dilate(taken, np.ones((_WINDOW + 4, _WINDOW + 4), np.uint8))
        free = self._grid[taken[self._grid[:, 1], self._grid[:, 0]] == 0].astype(np.float32)
        last, self._last = self._last, (grey, free)
        if last is None or len(last[1]) < MIN_POINTS:
            return None
        ends, textured = _flow(last[0], grey, last[1])
        returned, _ = _flow(grey, last[0], ends)
        followed = textured & (np.linalg.norm(returned - last[1], axis=1) < 0.5)
        if np.count_nonzero(followed) < max(MIN_POINTS, MIN_FOLLOWED * np.count_nonzero(textured)):
            return None
        ratio = np.divide(self._shape[::-1], self._size)
        starts, ends = ((points[followed] + 0.5) * ratio - 0.5 for points in (last[1], ends))
        affine, agreeing = cv2.estimateAffine2D(starts, ends, ransacReprojThreshold=0.7 * ratio[0])
        if affine is None or agreeing.sum() < MIN_POINTS:
            return None
        return BackgroundStep(affine, starts, ends - starts @ affine[:, :2].T - affine[:, 2])


def _flow(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        first, second, points, points.copy(), winSize=(_WINDOW, _WINDOW), maxLevel=4, minEigThreshold=_MIN_TEXTURE
    )
    return ends, found.ravel() > 0
