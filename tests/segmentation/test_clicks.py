import cv2
import numpy as np
import pytest

from phitrack import InputError, ShapeModel, scenes, segment
from phitrack.metrics import jaccard
from phitrack.networks import Sam2
from phitrack.segmentation import Prompt, Segmenter

LEFT, RIGHT, FAR = (130, 120), (180, 120), (420, 250)


def disc(centre, radius=30):
    return cv2.circle(np.zeros((300, 480), np.uint8), centre, radius, 1, -1) > 0


@pytest.fixture(scope="module")
def image():
    """A red disc and a blue one that overlap, and another red one far away."""
    pixels = np.random.default_rng(0).normal((90, 130, 80), 3, (300, 480, 3)).astype(np.uint8)
    pixels[disc(RIGHT)], pixels[disc(LEFT) | disc(FAR)] = (40, 60, 220), (220, 50, 40)
    return pixels


def test_a_click_outlines_the_object_under_it(image, config):
    result = segment(image, points=[FAR], config=config)
    assert jaccard(result.mask, disc(FAR)) > 0.9
    assert result.used_network == (config != "fast")


def test_further_clicks_add_and_remove_parts(image, config):
    segmenter = Segmenter(image, config=config)
    assert jaccard(segmenter.segment(Prompt.of(points=[LEFT, RIGHT])).mask, disc(LEFT) | disc(RIGHT)) > 0.9
    assert jaccard(segmenter.segment(Prompt.of(points=[LEFT], outside=[RIGHT])).mask, disc(LEFT)) > 0.9


def test_every_click_holds_even_beyond_the_box_or_against_the_image(image, config):
    mask = segment(image, (95, 85, 70, 70), config=config, points=[(5, 290), (479, 0)], outside=[LEFT]).mask
    assert mask[290, 5] and mask[0, 479] and not mask[LEFT[::-1]]


def test_of_two_clicks_on_one_pixel_the_later_holds(image):
    prompt = Prompt.of(points=[LEFT], outside=[LEFT])
    assert not segment(image, prompt, config="fast").mask[LEFT[::-1]]
    assert segment(image, prompt.clicked(*LEFT), config="fast").mask[LEFT[::-1]]


def test_a_further_click_reuses_the_encoding_and_gives_what_one_call_would(image, with_network, monkeypatch):
    segmenter, first = Segmenter(image), Prompt.of(points=[LEFT])
    second = first.clicked(*RIGHT, inside=False)
    expected, before = segment(image, second).mask, segmenter.segment(first).mask
    monkeypatch.setattr(Sam2, "encode", lambda *_: pytest.fail("the image was encoded again"))
    assert np.array_equal(segmenter.segment(second).mask, expected)
    assert np.array_equal(segmenter.segment(first).mask, before)


def test_a_click_far_from_the_first_needs_no_further_encoding(image, with_network, monkeypatch):
    segmenter, first = Segmenter(image), Prompt.of(points=[FAR])
    segmenter.segment(first)
    monkeypatch.setattr(Sam2, "encode", lambda *_: pytest.fail("the image was encoded again"))
    mask = segmenter.segment(first.clicked(*LEFT)).mask
    assert mask[disc(FAR)].mean() > 0.9 and mask[disc(LEFT)].mean() > 0.8


def test_an_object_leaves_out_what_was_clicked_as_another(image, config):
    both, right = Segmenter(image, config=config).outline_each(
        [Prompt.of((90, 80, 130, 80)), Prompt.of(points=[RIGHT])]
    )
    both, right = both.mask(image.shape), right.mask(image.shape)
    assert both[LEFT[::-1]] and not both[RIGHT[::-1]] and right[RIGHT[::-1]]


def test_a_model_completes_an_object_that_is_clicked(config):
    clear = scenes.still("face")
    face, model = clear.covered(), ShapeModel.from_masks(scenes.silhouettes("face", 12))
    hidden = face.mask & (face.image != clear.image).any(2)
    rows, columns = np.nonzero(face.mask)
    points = [(columns.mean(), rows.min() + 20), (columns.mean(), rows.max() - 15)]
    assert segment(face.image, None, model, config, points=points).mask[hidden].mean() > 0.8


@pytest.mark.parametrize(
    ("prompts", "cause"),
    [
        ({}, "needs a box"),
        ({"outside": [LEFT]}, "needs a box"),
        ({"points": [(480, 5)]}, "not in the 480x300 image"),
        ({"points": [(np.nan, 5)]}, "expected the numbers x, y"),
        ({"points": LEFT}, "expected the numbers x, y"),
    ],
)
def test_prompts_that_cannot_be_used_are_refused(image, prompts, cause):
    with pytest.raises(InputError, match=cause):
        segment(image, config="fast", **prompts)
