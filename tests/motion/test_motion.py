import cv2
import numpy as np
import pytest

from phitrack import Pose, Settings
from phitrack.geometry import Window
from phitrack.motion.affine import fit_affine
from phitrack.motion.flow import measure_flow
from phitrack.motion.gait import next_coefficients
from phitrack.motion.kalman import PosePredictor


def test_the_predictor_steps_by_real_time():
    predictor, time = PosePredictor(), 0.0
    predictor.start(Pose())
    for seconds in np.random.default_rng(0).uniform(0.02, 0.1, 20):
        time += seconds
        predictor.update(pose := Pose(300 * time, -60 * time), seconds)
    for seconds in (0.04, 0.2):
        expected = predictor.predict(pose, seconds)
        assert (expected.x - pose.x, expected.y - pose.y) == pytest.approx((300 * seconds, -60 * seconds), rel=0.02)


def test_an_affine_motion_is_recovered_beside_a_third_of_outliers():
    motion = np.array([[1.02, 0.03, 4], [-0.02, 0.99, -2]])
    sources = cv2.transform(np.dstack(np.indices((90, 90), np.float32)[::-1]), motion)
    sources[30:60] += 15
    assert fit_affine(sources, np.ones((90, 90), bool), np.eye(2, 3)) == pytest.approx(motion, abs=0.08)


def test_flow_tells_the_object_from_the_camera_and_measures_exposure():
    rng, window = np.random.default_rng(0), Window(0, 0, 1, 120, 120)
    back, front = (cv2.resize(rng.integers(40, 180, (30, 30, 3), np.uint8), (120, 120)) for _ in range(2))
    phi = 30 - np.hypot(*(np.indices((120, 120), np.float32) - 60))
    before = np.where(phi[..., None] > 0, front, back)
    now = np.where(np.roll(phi, 3, 1)[..., None] > 0, np.roll(front, 3, 1), np.roll(back, -2, 0))
    flow = measure_flow(window, before, phi, window, now, Settings().motion)
    assert flow.of_object @ (60, 60, 1) == pytest.approx((57, 60), abs=0.4)
    assert flow.of_background @ (60, 60, 1) == pytest.approx((60, 62), abs=0.4)
    assert flow.brightening(255).tolist() == [1, 1, 1]
    flow.now = cv2.convertScaleAbs(now, alpha=1.2)
    assert flow.brightening(255) == pytest.approx([1.2] * 3, abs=0.02)
    flow.now = cv2.transform(now, np.diag([1.1, 1, 0.9]))
    assert flow.brightening(255) == pytest.approx([1.1, 1, 0.9], abs=0.02)


@pytest.mark.parametrize("ahead", [1, 5, 30])
def test_a_gait_goes_on(ahead):
    phases = 2 * np.pi * np.arange(80) / 17
    gait = np.column_stack((np.sin(phases), np.cos(2 * phases)))
    assert next_coefficients(gait[:30], np.array([0.7, 0.3]), ahead) == pytest.approx(gait[29 + ahead])


def test_a_drift_is_no_gait():
    assert next_coefficients(np.arange(40.0)[:, None], np.ones(1)) == [39]
