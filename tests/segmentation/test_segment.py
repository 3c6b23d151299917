import cv2
import numpy as np
import pytest

from phitrack import InputError, ShapeModel, Tracker, load_settings, scenes, segment
from phitrack.metrics import jaccard
from phitrack.scenes.pitch import mottle
from phitrack.terms import Evidence, Term


@pytest.fixture(scope="module")
def model():
    return ShapeModel.from_masks(scenes.silhouettes("aeroplane", 20))


@pytest.fixture(scope="module")
def plane():
    return scenes.still("aeroplane")


def test_a_loose_box_is_enough(config):
    body = scenes.still("body")
    result = segment(body.image, body.box, config=config)
    assert jaccard(result.mask, body.mask) > 0.85
    assert (result.pose.y, result.pose.x) == pytest.approx(np.argwhere(body.mask).mean(0), abs=3)
    assert result.coefficients.shape == (0,) and result.projection is None


def test_the_pose_and_coefficients_redraw_the_object(model, plane, config):
    result = segment(plane.image, plane.box, model, config)
    assert jaccard(result.mask, plane.mask) > 0.88
    assert jaccard(model.instance(result.coefficients, result.pose, plane.mask.shape), plane.mask) > 0.8


@pytest.mark.parametrize("noise", [0, 0.4])
def test_a_model_completes_what_is_covered(noise, config):
    face = scenes.still("face").covered().noisy(noise)
    model = ShapeModel.from_masks(scenes.silhouettes("face", 12))
    with_model = jaccard(segment(face.image, face.box, model, config).mask, face.mask)
    assert with_model > max(0.88, jaccard(segment(face.image, face.box, config="fast").mask, face.mask) + 0.1)


def test_the_visible_mask_leaves_out_what_is_covered(config):
    clear = scenes.still("face")
    face, model = clear.covered(), ShapeModel.from_masks(scenes.silhouettes("face", 12))
    hidden = face.mask & (face.image != clear.image).any(2)
    visible = segment(face.image, face.box, model, load_settings(config, ["prior.mask=visible"])).mask
    assert visible[hidden].mean() < 0.2 < 0.85 < visible[face.mask & ~hidden].mean()


def test_the_search_finds_a_mirror_image():
    model, zebra = ShapeModel.from_masks(scenes.silhouettes("zebra", 12)), scenes.still("zebra")
    flipped = scenes.Still(zebra.image[:, ::-1], zebra.mask[:, ::-1].copy())
    assert not segment(zebra.image, zebra.box, model, "fast").pose.mirrored
    assert segment(flipped.image, flipped.box, model, "fast").pose.mirrored


def test_the_search_finds_an_angle_that_no_training_shape_has(model, plane):
    turned = scenes.Still(np.rot90(plane.image), np.rot90(plane.mask).copy())
    result = segment(turned.image, turned.box, model, "fast")
    assert jaccard(result.projection.mask(turned.mask.shape), turned.mask) > 0.75


def test_motion_reveals_a_camouflaged_object():
    backdrop, coat = ((128 + 40 * mottle(np.random.default_rng(n), (140, 140), (2, 2))).clip(0, 255) for n in (0, 1))
    mask = cv2.ellipse(np.zeros((140, 140), np.uint8), (70, 70), (44, 16), 40, 0, 360, 1, -1) > 0
    first, second = (np.where(np.roll(mask, n, 1), np.roll(coat, n, 1), backdrop).astype(np.uint8) for n in (0, 2))
    box = scenes.Still(first, mask).box
    moving = jaccard(segment(first, box, config="fast", following=second).mask, mask)
    assert moving > max(0.75, jaccard(segment(first, box, config="fast").mask, mask) + 0.1)


def test_the_evolution_runs_from_the_box_to_the_result(model, plane, config):
    result = segment(plane.image, plane.box, model, config, evolution=True)
    assert result.evolution[0].outline.box == pytest.approx(plane.box, abs=1)
    assert np.array_equal(result.evolution[-1].outline.mask(plane.mask.shape), result.mask)
    assert np.array_equal(segment(plane.image, plane.box, model, config).mask, result.mask)


def test_a_tracker_started_from_a_box_has_the_same_outline(plane):
    assert np.array_equal(Tracker().start(plane.image, plane.box).mask, segment(plane.image, plane.box).mask)


def test_a_term_of_ones_own_has_its_say(plane, config):
    class NotLeft(Term):
        def evidence(self, view):
            xs = view.window.x + view.window.step * np.indices(view.window.shape)[1]
            return Evidence(np.float32(-50) * (xs < 110))

    mask = segment(plane.image, plane.box, config=config, terms=[NotLeft()]).mask
    assert plane.mask[:, :108].sum() > 500 and not mask[:, :108].any()
    assert jaccard(mask[:, 112:], plane.mask[:, 112:]) > 0.7


@pytest.mark.parametrize("convert", [lambda a: a, lambda a: a.astype(np.uint16) * 200, lambda a: a / 255])
@pytest.mark.parametrize("box", [(15, 15, 50, 50), (-9, -9, 200, 200)])
def test_grey_images_of_any_depth_and_boxes_past_the_edge(convert, box):
    disc = np.hypot(*(np.indices((80, 80)) - 40)) < 21
    assert jaccard(segment(convert(np.where(disc, 200, 50).astype(np.uint8)), box, config="fast").mask, disc) > 0.95


def test_a_very_loose_box_gives_the_object_and_not_its_background(config):
    disc = np.hypot(*(np.indices((80, 80)) - 40)) < 21
    assert jaccard(segment(np.where(disc, 200, 50).astype(np.uint8), (0, 0, 80, 80), config=config).mask, disc) > 0.95


def test_an_object_cut_by_the_edge_of_the_image(config):
    disc = np.hypot(*(np.indices((80, 80)) - [[[40]], [[8]]])) < 25
    assert jaccard(segment(np.where(disc, 200, 50).astype(np.uint8), (0, 12, 37, 56), config=config).mask, disc) > 0.9


def test_a_blank_image_holds_nothing(config):
    assert segment(np.full((60, 60), 90, np.uint8), (10, 10, 40, 40), config=config).outline.is_empty


def test_any_box_gives_a_mask_within_it(model, plane, config):
    rng = np.random.default_rng(0)
    for width, height in [(3, 3), (3, 170), (230, 3), *rng.integers(3, 150, (6 if config == "fast" else 0, 2))]:
        x, y = rng.integers(0, (241 - width, 181 - height))
        for prior in (None, model):
            mask = segment(plane.image, (x, y, width, height), prior, config, following=plane.image).mask
            assert mask.sum() == mask[y : y + height, x : x + width].sum()


@pytest.mark.parametrize("box", [(500, 0, 20, 20), (5, 5, 0, 20), (50, 50, -20, 20), (1, 2, 3), (0, 0, np.nan, 9)])
def test_a_box_that_holds_nothing_is_refused(plane, box):
    with pytest.raises(InputError, match="the box"):
        segment(plane.image, box, config="fast")


def test_an_attached_object_is_kept_though_it_goes_on_beyond_the_box():
    rows, columns = np.indices((120, 120))
    hand = np.hypot(rows - 55, columns - 60) < 26
    image = np.where(hand | (rows > 55) & (abs(columns - 60) < 18), 190, 70).astype(np.uint8)
    assert (
        jaccard(segment(image, (30, 25, 60, 58), config=load_settings("fast", ["segment.attached=true"])).mask, hand)
        > 0.8
    )
