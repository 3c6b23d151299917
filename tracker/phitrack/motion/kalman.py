"""A constant-velocity Kalman filter on the pose."""

import numpy as np

from phitrack.geometry import Pose
from phitrack.shape.registration import RADIUS

# Standard deviations for x, y, log scale and angle; x and y are in object radii.
_MEASURED = np.array([0.04, 0.04, 0.04, 0.05])
_FIRST_SPEED = np.array([10.0, 10.0, 0.3, 1.0])
"""Per second."""
_WANDER = np.array([6.0, 6.0, 0.3, 1.0])
"""How far the speed wanders in a second."""


class PosePredictor:
    """Steps by real time, so a dropped frame moves the prediction twice as far."""

    def __init__(self) -> None:
        self.memory: dict[str, np.ndarray] = {}

    def start(self, pose: Pose) -> None:
        spread = np.concatenate((_MEASURED * _units(pose), _FIRST_SPEED * _units(pose)))
        self.memory = {"x": np.concatenate((pose.vector, np.zeros(4))), "P": np.diag(spread**2)}

    def predict(self, pose: Pose, seconds: float) -> Pose:
        """Where the pose will be after this time."""
        from filterpy import kalman  # It imports scipy.stats, which takes half a second.

        transition = np.eye(8) + np.eye(8, k=4) * seconds
        noise = np.diag(np.concatenate((np.full(4, seconds**3 / 3), np.full(4, seconds))))
        noise += (np.eye(8, k=4) + np.eye(8, k=-4)) * seconds**2 / 2
        noise *= np.tile((_WANDER * _units(pose)) ** 2, 2)
        x, covariance = kalman.predict(self.memory["x"], self.memory["P"], transition, noise)
        self.memory = {"x": x, "P": covariance}
        return Pose.from_vector(pose.vector + x[4:] * seconds, pose.mirrored)

    def update(self, pose: Pose) -> None:
        from filterpy import kalman

        noise = np.diag((_MEASURED * _units(pose)) ** 2)
        x, covariance = kalman.update(self.memory["x"], self.memory["P"], pose.vector, noise, np.eye(4, 8))
        self.memory = {"x": x, "P": covariance}


def _units(pose: Pose) -> np.ndarray:
    return np.array([RADIUS * pose.scale, RADIUS * pose.scale, 1, 1])
