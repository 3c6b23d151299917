import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

from phitrack.geometry import CroppedMask
from phitrack.geometry.cropped import split
from phitrack.io.exchange import Instance, polygons, rle
from phitrack.io.keyframes import labels_in


def random_masks(count=60):
    rng = np.random.default_rng(0)
    yield from (np.ones((5, 4), bool), np.zeros((5, 4), bool), np.eye(6, dtype=bool), np.ones((1, 1), bool))
    for _ in range(count):
        noise = rng.normal(size=rng.integers(2, 70, 2))
        yield cv2.GaussianBlur(noise, (0, 0), rng.uniform(0.3, 4)) > rng.uniform(-0.1, 0.1)


def test_coco_runs_go_down_the_columns():
    mask = np.array([[0, 1, 1], [0, 1, 0]], bool)
    assert rle.encode(CroppedMask.of(mask), mask.shape) == {"size": [2, 3], "counts": "231"}
    assert rle.row_runs(mask).tolist() == [1, 2, 1, 1, 1]


def test_runs_are_those_of_pycocotools():
    large = np.zeros((2000, 3000), bool)
    large[1990:1995, 2900:2950] = large[3, 2] = True
    for mask in (*random_masks(), large):
        counts = coco.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
        assert rle.encode(CroppedMask.of(mask), mask.shape)["counts"] == counts
        assert np.array_equal(rle.decode(counts, mask.shape).on(mask.shape), mask)


def test_runs_may_be_empty_and_as_long_as_the_largest_frame():
    for runs in ([0, 0, 1, 2, 0, 1, 2, 0], [3, 0, 0, 1, 2, 0, 0], [0, 0, 4, 1, 1, 0], [1, 1, 4, 0]):
        expected = np.repeat(np.arange(len(runs)) % 2, runs).reshape(3, 2).T
        assert np.array_equal(rle.decode(runs, (2, 3)).on((2, 3)), expected)
    corner = CroppedMask(8191, 8190, np.ones((1, 1), bool))
    assert rle.decode(rle.encode(corner, (8192, 8192))["counts"], (8192, 8192)).box == corner.box


def test_a_label_map_splits_into_the_patch_of_each_label():
    for mask in random_masks():
        labels = (mask * (1 + np.arange(mask.size).reshape(mask.shape) // 50 % 3)).astype(np.uint8)
        patches = split(labels)
        assert list(patches) == labels_in(labels) == np.unique(labels[mask]).tolist()
        for label, patch in patches.items():
            assert patch.box == CroppedMask.of(labels == label).box
            assert np.array_equal(patch.on(mask.shape), labels == label)


@pytest.mark.parametrize("runs", [[3, 2], [7, -1], [2**40, 5], "23", "232", "23o", ""])
def test_runs_that_do_not_fill_the_frame_are_refused(runs):
    with pytest.raises(ValueError, match="do not add up"):
        rle.decode(runs, (2, 3))


def test_a_polygon_covers_the_pixels_whose_centres_it_holds():
    patch = polygons.fill([(1, 1), (4, 1), (4, 3), (1, 3)], (10, 10))
    assert patch.box == (1, 1, 3, 2)
    assert patch.pixels.all()
    assert polygons.fill([(-50, -50), (1e12, -50), (1e12, 2), (-50, 2)], (10, 10)).box == (0, 0, 10, 2)


def test_a_pixels_contour_is_a_diamond_that_winds_as_an_outlines():
    (line,) = CroppedMask(4, 7, np.ones((1, 1), bool)).contours()
    assert sorted(line.tolist()) == [[3.5, 7], [4, 6.5], [4, 7.5], [4.5, 7]]
    assert cv2.contourArea(line.astype(np.float32), oriented=True) == 0.5


def test_any_mask_survives_as_one_polygon():
    for mask in filter(np.any, random_masks()):
        polygon = polygons.joined(Instance(1, CroppedMask.of(mask)).polygons(mask.shape))
        assert np.array_equal(polygons.fill(polygon, mask.shape).on(mask.shape), mask)


def test_a_contour_that_barely_holds_a_pixel_still_gives_a_polygon():
    sliver = np.array([[3.95, 7], [4, 6.95], [4.05, 7], [4, 7.05]])
    polygon = Instance(1, CroppedMask(4, 7, np.ones((1, 1), bool)), lines=[sliver]).polygon((9, 9))
    assert polygons.fill(polygon, (9, 9)).box == (4, 7, 1, 1)


def test_a_discs_polygon_keeps_its_area():
    disc = np.hypot(*(np.indices((50, 50)) - 25)) <= 20
    (polygon,) = Instance(1, CroppedMask.of(disc)).polygons(disc.shape)
    assert cv2.contourArea(polygon.astype(np.float32)) == pytest.approx(disc.sum(), rel=0.002)


def test_a_patch_of_a_large_frame_fits_its_object():
    mask = np.zeros((700, 901), bool)
    assert not CroppedMask.of(mask)
    mask[63, 900] = mask[640, 7] = True
    assert CroppedMask.of(mask, 1, 2).box == (8, 65, 894, 578)
    assert np.array_equal(CroppedMask.of(mask.T).on((901, 700)), mask.T)


def test_a_patch_is_cut_to_the_frame():
    patch = CroppedMask(-2, 3, np.ones((4, 4), bool))
    assert patch.within((5, 5)).box == (0, 3, 2, 2)
    assert not patch.within((2, 2))
