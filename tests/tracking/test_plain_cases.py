"""What a person finds easy, the tracker must too."""

import cv2
import numpy as np

from phitrack import Tracker
from phitrack.metrics import jaccard

Y, X = np.indices((240, 640))
GROUND = cv2.resize(np.random.default_rng(0).integers(60, 160, (40, 100, 3), np.uint8), (640, 240))


def ball(x, y, radius=18):
    mask = np.hypot(X - x, Y - y) < radius
    return np.where(mask[..., None], np.uint8([220, 30, 30]), GROUND), mask


def followed(shots):
    tracker = Tracker(config="fast")
    tracker.start(*shots[0])
    return [(result := tracker.step(image), jaccard(result.mask, mask)) for image, mask in shots[1:]]


def test_a_flat_ball_does_not_collapse():
    shots = [ball(320 + 200 * np.sin(n / 17), 120 + 70 * np.sin(n / 11)) for n in range(200)]
    overlaps = [overlap for _, overlap in followed(shots)]
    assert min(overlaps) > 0.7
    assert np.mean(overlaps[-50:]) > 0.9


def test_a_step_in_white_balance_loses_nothing():
    shots = [ball(100 + 3 * n, 120) for n in range(16)]
    shots[8:] = [((image * (1.1, 1, 0.9)).clip(0, 255).astype(np.uint8), mask) for image, mask in shots[8:]]
    assert min(overlap for _, overlap in followed(shots)) > 0.85


def test_what_darts_is_not_reported_where_it_was():
    results = followed([ball(100, 120)] * 8 + [ball(220, 120)] * 5)
    assert all(overlap > 0.8 or (result.status == "lost" and result.reason) for result, overlap in results)
    assert results[-1][1] > 0.8


def test_what_is_lost_does_not_come_back_out_of_reach():
    shots = [ball(30, 120, 8)] * 5 + [ball(-99, 0, 8)] + [ball(610, 120, 8)] * 3
    assert [result.status for result, _ in followed(shots)[-4:]] == ["lost"] * 4
