import cv2
import numpy as np
import pytest

from phitrack.geometry import Outline, Pose, Window, redistance, signed_distance


def disc(radius=20.0, x=40.3, y=41.2, shape=(80, 90)):
    rows, columns = np.indices(shape)
    return (radius - np.hypot(columns - x, rows - y)).astype(np.float32)


def shoelace(points):
    return cv2.contourArea(points.astype(np.float32), oriented=True)


def test_the_edge_lies_midway_between_pixels():
    assert signed_distance(np.array([[0, 0, 1, 1, 1, 0]] * 3))[1].tolist() == [-1.5, -0.5, 0.5, 1.5, 0.5, -0.5]


def test_redistance_keeps_the_zero_level_and_restores_the_slope():
    exact = disc()
    restored = redistance(3 * exact)
    assert np.abs(restored - exact)[np.abs(exact) < 0.6].max() < 0.03
    assert np.abs(restored - exact).max() < 1.2


@pytest.mark.parametrize("value", [1.0, -1.0])
def test_a_grid_without_a_contour_keeps_its_side(value):
    assert (redistance(np.full((5, 6), value)) * value > 100).all()


def test_a_contour_has_the_area_that_pixel_polygons_lose():
    outline = Outline(Window(0, 0, 1, 90, 80), disc())
    (contour,) = outline.contours()
    assert np.hypot(*(contour - (40.3, 41.2)).T) == pytest.approx(20, abs=0.01)
    assert shoelace(contour) == pytest.approx(np.pi * 400, rel=1e-3)
    assert outline.area == pytest.approx(np.pi * 400, rel=1e-3)


def test_one_pixel_is_a_diamond():
    mask = np.zeros((4, 5), bool)
    mask[1, 2] = True
    (contour,) = Outline.from_mask(mask).contours()
    assert sorted(contour.tolist()) == [[1.5, 1], [2, 0.5], [2, 1.5], [2.5, 1]]


def test_holes_wind_the_other_way_and_parts_stay_apart():
    mask = ((disc() > 0) & (disc(8) < 0)) | (disc(5, 80.3, 8.4) > 0)
    areas = sorted(shoelace(contour) for contour in Outline.from_mask(mask).contours())
    assert areas == pytest.approx([-np.pi * 64, np.pi * 25, np.pi * 400], rel=0.06)


def test_a_region_that_fills_its_window_is_closed_at_the_edge():
    (contour,) = Outline(Window(0, 0, 1, 4, 3), np.full((3, 4), 9, np.float32)).contours()
    assert (contour.min(0).tolist(), contour.max(0).tolist()) == ([-0.5, -0.5], [3.5, 2.5])


@pytest.mark.parametrize("seed", range(10))
def test_any_mask_survives_an_outline_and_every_crack_is_traced_once(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random(rng.integers(2, 30, 2)) < rng.random()
    outline, padded = Outline.from_mask(mask), np.pad(mask, 1)
    assert (outline.mask(mask.shape) == mask).all()
    cracks = sum(np.count_nonzero(np.diff(padded, axis=axis)) for axis in (0, 1))
    assert sum(map(len, outline.contours())) == cracks


def test_a_polygon_keeps_its_area():
    assert Outline.from_polygon([(10, 10), (30.5, 10), (30.5, 40), (10, 40)]).area == pytest.approx(615, rel=0.01)


def test_a_pose_turns_counter_clockwise_on_screen_after_mirroring():
    right = np.array([1.0, 0.0])
    assert Pose(10, 20, 2, 90).to_image(right) == pytest.approx([10, 18])
    assert Pose(10, 20, 2, 90, mirrored=True).to_image(right) == pytest.approx([10, 22])
    pose = Pose(3, -4, 1.7, 33, True)
    assert pose.to_model(pose.to_image(right)) == pytest.approx(right)


def test_a_window_costs_the_same_at_any_size_and_samples_where_it_says():
    small, large = (Window.around((100 * k, 50 * k, 200 * k, 100 * k), 0.2, 100**2) for k in (1, 10))
    assert small.shape == large.shape
    ramp = np.tile(np.arange(400, dtype=np.float32), (300, 1))
    assert small.crop(ramp)[5] == pytest.approx(small.x + small.step * np.arange(small.width), abs=0.05)
