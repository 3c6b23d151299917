"""The similarity transform that places a model in an image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Pose:
    """The model's centre is at (x, y). It is mirrored left to right first, then scaled and turned."""

    x: float = 0.0
    y: float = 0.0
    scale: float = 1.0
    """Image pixels per model pixel: 1/S in Rousson et al."""
    angle_deg: float = 0.0
    """Counter-clockwise on screen."""
    mirrored: bool = False

    @property
    def array(self) -> np.ndarray:
        """The five fields as floats."""
        return np.array([self.x, self.y, self.scale, self.angle_deg, self.mirrored], float)

    @classmethod
    def from_array(cls, array: Sequence[float] | np.ndarray) -> "Pose":
        """The pose whose `array` this is."""
        x, y, scale, angle_deg, mirrored = map(float, array)
        return cls(x, y, scale, angle_deg, bool(mirrored))

    @property
    def matrix(self) -> np.ndarray:
        """The 2×3 affine map from model points to image points."""
        angle, flip = math.radians(self.angle_deg), -1 if self.mirrored else 1
        cos, sin = self.scale * math.cos(angle), self.scale * math.sin(angle)
        return np.array([[flip * cos, sin, self.x], [-flip * sin, cos, self.y]])

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """The model's (x, y) `points` in the image."""
        matrix = self.matrix
        return points @ matrix[:, :2].T + matrix[:, 2]

    def to_model(self, points: np.ndarray) -> np.ndarray:
        """The image's (x, y) `points` in the model."""
        matrix = self.matrix
        return (points - matrix[:, 2]) @ matrix[:, :2] / self.scale**2

    @property
    def vector(self) -> np.ndarray:
        """x, y, log scale and the angle in radians: the coordinates in which poses are added."""
        return np.array([self.x, self.y, math.log(self.scale), math.radians(self.angle_deg)])

    @classmethod
    def from_vector(cls, vector: np.ndarray, mirrored: bool = False) -> "Pose":
        """The pose whose `vector` this is, `mirrored` or not."""
        x, y, log_scale, angle = vector.tolist()
        return cls(x, y, math.exp(log_scale), math.degrees(angle), bool(mirrored))
