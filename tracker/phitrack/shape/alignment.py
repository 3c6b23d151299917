"""Bringing shapes into the model's frame by a similarity transform."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from phitrack.geometry import Outline, Pose, Window, redistance
from phitrack.shape.registration import RADIUS, Fit, register, samples_of

Alignment = Literal["registration", "radius"]

COMPACT_PIXELS = 96**2
# Shapes are taken as drawn unless turning or mirroring them fits clearly better.
_RANK_PENALTY = 1.5
_SCREENING = 5  # The starts are compared on one sample in so many.


def compact(outline: Outline) -> Outline:
    """The outline at about the model's resolution, with the margin that registration needs."""
    window = Window.around(outline.box, 0.2, COMPACT_PIXELS, finest=0)
    level = outline.level_on(window)
    # Specks that fall between the grid's points are thickened until they show.
    return Outline(window, redistance(level + max(0.5 - level.max(), 0)))


@dataclass(frozen=True)
class Moments:
    """A shape's centroid, its size as a pose's scale, and the direction of its long axis on screen."""

    x: float
    y: float
    scale: float
    axis_deg: float

    @classmethod
    def of(cls, outline: Outline) -> "Moments":
        """Those of an `outline`."""
        m = cv2.moments(np.clip(outline.phi + 0.5, 0, 1))
        area = m["m00"] or 1.0
        x, y = outline.window.to_image(np.array([m["m10"], m["m01"]]) / area).tolist()
        radius = max(math.sqrt(abs(m["mu20"] + m["mu02"]) / area), 0.5) * outline.window.step
        return cls(x, y, radius / RADIUS, -math.degrees(math.atan2(2 * m["mu11"], m["mu20"] - m["mu02"])) / 2)

    def pose(self, reference: "Moments", angle_deg: float, mirrored: bool) -> Pose:
        """The pose with this angle that gives the reference this centroid and size."""
        scale = self.scale / reference.scale
        centre = complex(-reference.x if mirrored else reference.x, reference.y)
        offset = centre * cmath.rect(scale, -math.radians(angle_deg))
        return Pose(self.x - offset.real, self.y - offset.imag, scale, angle_deg, mirrored)

    def turn(self, reference: "Moments", mirrored: bool = False) -> float:
        """The smaller of the two angles that bring the reference's long axis onto this one."""
        return (self.axis_deg + reference.axis_deg * (1 if mirrored else -1) + 90) % 180 - 90


def find_pose(mean: Outline, shape: Outline, mirror: bool = True, near: Pose | None = None) -> Pose:
    """Start from moments, and refine by registering the distance functions."""
    moments, reference = Moments.of(shape), Moments.of(mean)
    samples = samples_of(shape.window, shape.phi, moments.scale / reference.scale)

    few = samples[::_SCREENING] * (1, 1, 1, _SCREENING)

    def refine(points: np.ndarray, pose: Pose, steps: int) -> Fit:
        return register(mean.phi[..., None], mean.window, points, pose, np.zeros(0), steps=steps, inertia=30.0)

    starts = [(near.angle_deg, near.mirrored, 0.0), (0.0, near.mirrored, 0.3)] if near else []
    for mirrored in () if near else (False, True)[: 1 + mirror]:
        turn = moments.turn(reference, mirrored)
        angles = (0.0, turn, turn - math.copysign(180, turn))
        starts += [(angle, mirrored, rank + mirrored / 2) for rank, angle in enumerate(angles)]
    fits = [(refine(few, moments.pose(reference, angle, mirrored), 4), rank) for angle, mirrored, rank in starts]
    best, _ = min(fits, key=lambda ranked: (ranked[0].error + 0.1) * _RANK_PENALTY ** ranked[1])
    pose = refine(samples, best.pose, 6).pose
    turns = round((near.angle_deg - pose.angle_deg) / 360) if near else 0
    return replace(pose, angle_deg=pose.angle_deg + 360 * turns)


def in_model_frame(shape: Outline, pose: Pose, grid: Window) -> np.ndarray:
    """The shape's distance function on a grid of model pixels."""
    to_image = np.vstack((pose.matrix, (0, 0, 1))) @ np.vstack((grid.matrix, (0, 0, 1)))
    return redistance(grid.sample(shape.phi, cv2.invertAffineTransform(shape.window.matrix) @ to_image, outside=-2))


def mean_shape(average: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """The distance function nearest to the training set (Rousson et al., section 3).

    The paper alternates descent on Σ(φ_i − φ_M)² with reinitialisation, which ends at the average's zero level. That
    shrinks to nothing where thin shapes disagree, so the level taken is the one that keeps the shapes' mean area.
    """
    area = np.clip(fields + 0.5, 0, 1).sum() / len(fields)
    for _ in range(8):
        length = max(np.count_nonzero(np.abs(average) < 0.5), 4 * np.sqrt(area), 1)
        average = average + (area - np.clip(average + 0.5, 0, 1).sum()) / length
    return redistance(average)


def align(shapes: list[Outline], method: Alignment, mirror: bool) -> list[Pose]:
    """The pose of each shape in a common frame."""
    if method == "radius":
        first = Moments.of(shapes[0])
        return [_by_radius(shape, first) for shape in shapes]
    # A few shapes are enough to settle the reference, so the work stays linear in their number.
    few = shapes[:: math.ceil(len(shapes) / 24)]
    grid, fields = on_common_grid(few, [Pose(m.x, m.y, m.scale) for m in map(Moments.of, few)])
    # Until the shapes are turned alike their mean is a blur, so the first reference is the one most like the others.
    typical = Outline(grid, fields[np.argmin([np.abs(fields - field).sum() for field in fields])])
    grid, fields = on_common_grid(few, [find_pose(typical, shape, mirror) for shape in few])
    mean = Outline(grid, mean_shape(fields.mean(0), fields))
    return [find_pose(mean, shape, mirror) for shape in shapes]


def _by_radius(shape: Outline, first: Moments) -> Pose:
    """By centroid, mean radius of the contour and rotation (Zhao et al., equations 28 to 30)."""
    moments = Moments.of(shape)
    radius = np.linalg.norm(np.concatenate(shape.contours()) - (moments.x, moments.y), axis=1).mean()
    return Pose(moments.x, moments.y, float(radius) / (1.3 * RADIUS), moments.turn(first))


def on_common_grid(shapes: list[Outline], poses: list[Pose]) -> tuple[Window, np.ndarray]:
    """A grid in the model's frame that holds all the shapes, and their distance functions on it."""
    points = (pose.to_model(shape.hull) for shape, pose in zip(shapes, poses, strict=True))
    bounds = np.array([(each.min(0), each.max(0)) for each in points]).clip(-5 * RADIUS, 5 * RADIUS)
    low, high = np.floor(bounds[:, 0].min(0)) - 9, np.ceil(bounds[:, 1].max(0)) + 9
    grid = Window(float(low[0]), float(low[1]), 1.0, *(high - low + 1).astype(int).tolist())
    return grid, np.array([in_model_frame(shape, pose, grid) for shape, pose in zip(shapes, poses, strict=True)])
