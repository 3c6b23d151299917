"""An object's outlines as its pose and λ redraw them, each about its own centre."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from phitrack.geometry import Outline, Pose, Window, redistance
from phitrack.io.rows import Row
from phitrack.shape import ShapeModel

COMPONENTS = 16
_RADIUS, _EDGE = 9.0, 1.5  # In pixels of `_GRID`: a shape's radius of gyration, and half the width of its soft edge.
_GRID = Window(-23.5, -23.5, 1.0, 48, 48)
_SAMPLE = 300


def average_outline(levels: Sequence[np.ndarray], grid: Window, weights: np.ndarray | None = None) -> Outline:
    """The mean of the shapes whose level sets on `grid` are `levels`, with these `weights`.

    Limbs that do not quite coincide would thin out, so the level taken is the one that keeps the shapes' mean area.
    """
    fields = np.array([redistance(level) for level in levels]).clip(-8, 8)
    mean, share = np.average(fields, 0, weights), np.average((fields > 0).mean((1, 2)), weights=weights)
    return Outline(grid, redistance(mean - np.quantile(mean, 1 - share))).trimmed()


class Silhouettes:
    """The shapes that `model` draws for `rows`, all of which have a pose.

    Two poses with different λ can draw one shape, as for a disc at any angle, so λ are compared by what they draw.
    """

    def __init__(self, model: ShapeModel, rows: Sequence[Row]) -> None:
        self._model, self._rows = model, rows
        self._poses = [row.pose or Pose() for row in rows]
        moments = np.array([self._moments(row) for row in rows]).reshape(-1, 3)
        self._centres, self._sizes = moments[:, :2], moments[:, 2]
        self.centres = np.array([pose.to_image(at) for pose, at in zip(self._poses, self._centres, strict=True)])
        """The centroid of each shape in its frame, [row, (x, y)]."""
        self.radii = self._sizes * [pose.scale for pose in self._poses]
        """The radius of gyration of each, in image pixels."""

    def signals(self) -> np.ndarray:
        """Size and shape, [row, channel]. Between two rows, the distance is how far the contour moves, in radii."""
        count = len(self._rows)
        sample = np.array([self._soft(index) for index in range(0, count, math.ceil(count / _SAMPLE))])
        length = max(np.count_nonzero(np.abs(sample) < _EDGE) / len(sample), 1)  # The contour's, times 2·_EDGE.
        axes = np.linalg.svd(sample - sample.mean(0), full_matrices=False)[2][:COMPONENTS]
        shape = np.array([axes @ self._soft(index) for index in range(count)]) / (_RADIUS * math.sqrt(length))
        return np.column_stack([np.log(self.radii), shape])

    def mean_outline(self, weights: np.ndarray, radii: np.ndarray, radius: float) -> Outline:
        """The mean of the shapes with these `weights`, each drawn with its entry of `radii`, about the point (0, 0).

        `radius` is typical of them all, and sets the grid.
        """
        chosen = np.flatnonzero(weights > 0.05 * weights.max())
        chosen = chosen[:: math.ceil(len(chosen) / 40)].tolist()
        step = radius / 24
        grid = Window(-80 * step, -80 * step, step, 161, 161)
        return average_outline([self._level(index, radii[index], grid) for index in chosen], grid, weights[chosen])

    def _moments(self, row: Row) -> tuple[float, float, float]:
        """The centroid and the radius of gyration, in the model's frame."""
        m = cv2.moments(np.clip(self._model.field(row.coefficients) + np.float32(0.5), 0, 1))
        if m["m00"] < 1:
            return 0.0, 0.0, 1.0
        x, y = np.array([m["m10"], m["m01"]]) / m["m00"] - self._model.origin
        return x, y, max(math.sqrt((m["mu20"] + m["mu02"]) / m["m00"]), 1)

    def _soft(self, index: int) -> np.ndarray:
        return self._level(index, _RADIUS, _GRID).clip(-_EDGE, _EDGE).ravel()

    def _level(self, index: int, radius: float, grid: Window) -> np.ndarray:
        """A shape with this radius about (0, 0). One that the model mirrors is turned back, to face as the rest do."""
        pose = self._poses[index]
        placed = Pose(0, 0, radius / self._sizes[index], -pose.angle_deg if pose.mirrored else pose.angle_deg)
        x, y = -placed.to_image(self._centres[index])
        return self._model.level(self._rows[index].coefficients, replace(placed, x=x, y=y), grid)
