"""A constant-velocity Kalman filter on the pose."""

import numpy as np

from phitrack.geometry import Pose
from phitrack.shape.registration import RADIUS

# Standard deviations for x, y, log scale and angle; x and y are in object radii.
_MEASURED = np.array([0.04, 0.04, 0.04, 0.05])
_FIRST_SPEED = np.array([10.0, 10.0, 0.3, 1.0])
"""Per second."""
_WANDER = np.array([30.0, 30.0, 0.3, 1.0])
"""How far the speed wanders in a second."""
_HORIZON = 1.0
"""Seconds beyond which a speed says nothing."""
_STILL, _MOVING = np.eye(8), np.eye(8, k=4)


class PosePredictor:
    """Steps by real time, so a dropped frame moves the prediction twice as far."""

    def __init__(self) -> None:
        self.memory: dict[str, np.ndarray] = {}

    def start(self, pose: Pose) -> None:
        spread = np.concatenate((_MEASURED * _units(pose), _FIRST_SPEED * _units(pose)))
        self.memory = {"x": np.concatenate((pose.vector, np.zeros(4))), "P": np.diag(spread**2)}

    def predict(self, pose: Pose, seconds: float) -> Pose:
        """Where a pose will be after this time."""
        return Pose.from_vector(pose.vector + self.memory["x"][4:] * min(seconds, _HORIZON), pose.mirrored)

    def update(self, pose: Pose, seconds: float, doubt: float = 1.0) -> None:
        """Take in the pose that was measured this long after the last. `doubt` multiplies its error."""
        from filterpy import kalman  # It imports scipy.stats, which takes half a second.

        units = _units(pose)
        wander = np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
        noise = (wander[:, None, :, None] * np.diag((_WANDER * units) ** 2)[:, None]).reshape(8, 8)
        x, covariance = kalman.predict(self.memory["x"], self.memory["P"], _STILL + _MOVING * seconds, noise)
        x, covariance = kalman.update(x, covariance, pose.vector, np.diag((doubt * _MEASURED * units) ** 2), _STILL[:4])
        self.memory = {"x": x, "P": covariance}


def _units(pose: Pose) -> np.ndarray:
    return np.array([RADIUS * pose.scale, RADIUS * pose.scale, 1, 1])
