"""A constant-velocity Kalman filter on the pose."""

import cv2
import numpy as np

from phitrack.geometry import Pose
from phitrack.shape.registration import RADIUS

# Standard deviations for x, y, log scale and angle; x and y are in object radii.
_MEASURED = np.array([0.04, 0.04, 0.04, 0.05])
_FIRST_SPEED = np.array([10.0, 10.0, 0.3, 1.0])
"""Per second."""
_PROCESS_NOISE = np.array([30.0, 30.0, 0.3, 1.0])
"""How far the speed wanders in a second."""
_HORIZON = 1.0
"""Seconds beyond which a speed says nothing."""
_STILL, _MOVING = np.eye(8), np.eye(8, k=4)


class PosePredictor:
    """Steps by real time, so a dropped frame moves the prediction twice as far."""

    def __init__(self) -> None:
        self.memory: dict[str, np.ndarray] = {}
        self._filter = cv2.KalmanFilter(8, 4, 0, cv2.CV_64F)
        self._filter.measurementMatrix = _STILL[:4].copy()

    def start(self, pose: Pose) -> None:
        """Begin again at a `pose`, with an unknown speed."""
        spread = np.concatenate((_MEASURED * _units(pose), _FIRST_SPEED * _units(pose)))
        self.memory = {"x": np.concatenate((pose.vector, np.zeros(4))), "P": np.diag(spread**2)}

    def predict(self, pose: Pose, seconds: float) -> Pose:
        """Where a `pose` will be after these `seconds`."""
        return Pose.from_vector(pose.vector + self.memory["x"][4:] * min(seconds, _HORIZON), pose.mirrored)

    def update(self, pose: Pose, seconds: float, doubt: float = 1.0) -> None:
        """Take in the `pose` that was measured `seconds` after the last. `doubt` multiplies its error."""
        kalman, units = self._filter, _units(pose)
        wander = np.array([[seconds**3 / 3, seconds**2 / 2], [seconds**2 / 2, seconds]])
        kalman.processNoiseCov = (wander[:, None, :, None] * np.diag((_PROCESS_NOISE * units) ** 2)[:, None]).reshape(
            8, 8
        )
        kalman.measurementNoiseCov = np.diag((doubt * _MEASURED * units) ** 2)
        kalman.transitionMatrix = _STILL + _MOVING * seconds
        kalman.statePost, kalman.errorCovPost = self.memory["x"].reshape(8, 1).copy(), self.memory["P"].copy()
        kalman.predict()
        self.memory = {"x": kalman.correct(pose.vector.reshape(4, 1)).flatten(), "P": kalman.errorCovPost.copy()}


def _units(pose: Pose) -> np.ndarray:
    return np.array([RADIUS * pose.scale, RADIUS * pose.scale, 1, 1])
