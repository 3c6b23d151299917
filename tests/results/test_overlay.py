import numpy as np
import pytest

from phitrack.geometry import Outline
from phitrack.io.overlay import PROJECTION, Style, draw_overlay

SHAPE = (240, 320)
GROUND = np.full((*SHAPE, 3), 90, np.uint8)


def block(left, top, width, height):
    return Outline.from_mask(np.ones((height, width), bool)).moved(left, top)


def changed(picture):
    return (picture != GROUND).any(axis=2)


def test_a_model_is_drawn_on_its_object_and_not_on_empty_ground():
    body, astray = block(40, 40, 130, 130), block(100, 100, 180, 120)
    picture = draw_overlay(GROUND, {1: body}, {1: astray.contours()})
    assert not changed(picture)[~block(36, 36, 138, 138).mask(SHAPE)].any()
    assert (np.abs(picture[110:160, 98:102].astype(int) - PROJECTION).max(axis=2) < 120).any(axis=1).all()
    assert not changed(draw_overlay(GROUND, {1: Outline.empty()}, {1: astray.contours()})).any()


@pytest.mark.parametrize(
    "boxes",
    [
        [(100, 100, 30, 70), (110, 88, 8, 8)],  # A ball over a head, where the caption would go.
        [(150, 0, 8, 8), (0, 232, 8, 8), (312, 100, 8, 8)],
        [(100 + 11 * column, 100 + 11 * row, 6, 6) for row in range(4) for column in range(5)],
    ],
)
def test_captions_hide_no_small_object(boxes):
    outlines = {label: block(*box) for label, box in enumerate(boxes, 1)}
    styles = {label: Style(f"nº {label}", (255, 0, 0)) for label in outlines}
    bare = GROUND
    for outline in outlines.values():
        bare = draw_overlay(bare, {1: outline}, styles={1: Style("1", (255, 0, 0))})
    captions = (draw_overlay(GROUND, outlines, styles=styles) != bare).any(axis=2)
    assert captions.sum() > 150
    assert max(captions[outline.mask(SHAPE)].mean() for outline in outlines.values()) <= 0.1


def test_one_object_has_a_caption_only_if_it_has_a_name():
    outlines = {3: block(100, 100, 40, 40)}
    assert not changed(draw_overlay(GROUND, outlines))[:97].any()
    assert changed(draw_overlay(GROUND, outlines, styles={3: Style("Zoë", (255, 0, 0))}))[:97].any()
