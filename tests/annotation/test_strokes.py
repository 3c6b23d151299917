import numpy as np
import pytest

from phitrack.annotation.strokes import refit
from phitrack.annotation.tools import polygon_mask
from phitrack.metrics import jaccard

Y, X = np.indices((120, 160))
BODY, LIMB = np.hypot(X - 60, Y - 60) < 30, (abs(Y - 60) < 9) & (X > 60) & (X < 135)
TWIN = np.hypot(X - 135, Y - 85) < 9
OBJECT = BODY | LIMB


@pytest.fixture(params=["colour", "grey"])
def image(request):
    pixels = np.random.default_rng(0).normal(80, 6, (*X.shape, 3)) + (OBJECT | TWIN)[..., None] * (90, 20, 0)
    return pixels.astype(np.uint8) if request.param == "colour" else pixels[..., 0].astype(np.uint8)


def line(y, left, right):
    return (y == Y) & (left <= X) & (right >= X)


def test_an_inside_stroke_takes_in_a_missed_limb_but_not_its_look_alike(image):
    fitted = refit(image, BODY, line(60, 95, 125), inside=True)
    assert jaccard(fitted, OBJECT) > 0.98
    assert not fitted[TWIN].any()


def test_an_outside_stroke_removes_one_leak_and_leaves_the_rest(image):
    leak, other = (abs(X - 60) < 14) & (Y > 60) & (Y < 112), (abs(X - 60) < 8) & (Y > 10) & (Y < 60)
    fitted = refit(image, OBJECT | leak | other, line(102, 52, 68), inside=False)
    assert jaccard(fitted, OBJECT | other) > 0.98


def test_a_stroke_holds_even_against_the_picture_and_can_start_an_outline(image):
    stroke = line(60, 50, 70)
    assert not refit(image, OBJECT, stroke, inside=False)[stroke].any()
    assert jaccard(refit(image, np.zeros_like(BODY), line(60, 35, 125), inside=True), OBJECT) > 0.9


def test_a_polygon_takes_exactly_the_pixels_whose_centres_it_holds():
    sliver = np.array([(-3.5, 1.9), (1500.2, 1.9), (1500.2, 3.1), (-3.5, 3.1)])
    expected = np.zeros((6, 2000), bool)
    expected[2:4, :1501] = True
    assert np.array_equal(polygon_mask(sliver, expected.shape), expected)
