"""An object is one body of a plausible size."""

import numpy as np

from phitrack.geometry import Outline, Window, signed_distance
from phitrack.shape.online import OwnModel
from phitrack.terms import View
from phitrack.tracking.body import Size, body_force, stray_parts, without_specks

Y, X = np.indices((60, 120))
BODY = (abs(X - 30) < 20) & (abs(Y - 30) < 12)


def view_of(lately):
    image = np.zeros((*X.shape, 3), np.uint8)
    return View(image, Window(0, 0, 1, 120, 60), image, signed_distance(lately))


def test_a_far_part_strays_but_both_halves_of_a_cut_body_stay():
    halves, far = BODY & (abs(X - 30) > 3), np.hypot(X - 100, Y - 30) < 8
    assert stray_parts(view_of(BODY), halves, reach=55) is None
    assert np.array_equal(stray_parts(view_of(BODY), halves | far, reach=55), far)


def test_an_outline_that_creeps_along_an_arm_is_pushed_back_from_the_arm():
    size, arm = Size.of(Outline.from_mask(BODY), X.shape), (X >= 50) & (X < 100) & (abs(Y - 30) < 6)
    data = np.ones(X.shape, np.float32)
    assert body_force(view_of(BODY), signed_distance(BODY), data, size.plausible(size)) is None
    force = body_force(view_of(BODY), signed_distance(BODY | arm), data, size.plausible(size))
    assert (force[arm] < 0).mean() > 0.7
    assert (force[BODY] < 0).mean() < 0.2


def test_a_speck_is_dropped_unless_the_keyframe_had_as_many_parts():
    outline = Outline.from_mask(BODY | ((abs(X - 60) < 2) & (abs(Y - 30) < 2)))
    assert np.array_equal(without_specks(outline, 1)[0].mask(X.shape), BODY)
    assert without_specks(outline, 2) == (outline, 2)


def test_the_own_model_cannot_learn_its_own_drift():
    own, drifted = OwnModel(), Outline.from_mask(BODY | ((X > 40) & (X < 70) & (abs(Y - 30) < 5)))
    own.teach(Outline.from_mask(BODY))
    pose = own.model.project(BODY)[0]
    for _ in range(100):
        own.follow(drifted, pose)
    mean = own.model.instance([], pose, X.shape)
    assert (mean[30, 45], mean[30, 62]) == (True, False)
