import numpy as np
import pytest

from phitrack.annotation.clicks import overshoots
from phitrack.errors import InputError
from phitrack.metrics import jaccard
from phitrack.segmentation import Click


@pytest.fixture(params=["fast", "default"])
def clickable(request, project):
    if request.param == "default":
        request.getfixturevalue("sam2")
    project.configure(request.param)
    return project


def test_a_click_adds_an_object_in_one_step_and_further_clicks_follow_undo(clickable, truth):
    assert clickable.click(None, 3, (34, 20)) == 1
    assert jaccard(clickable.mask(1, 3), truth[1][3]) > 0.85
    clickable.click(1, 3, (92, 52))
    assert clickable.mask(1, 3)[52, 92] and len(clickable.clicks(1, 3)) == 2
    clickable.undo()
    assert clickable.clicks(1, 3) == ((34, 20, True),)
    clickable.undo()
    assert not clickable.objects


def test_a_click_corrects_an_outline_and_leaves_the_rest_of_it_alone(clickable, truth):
    both = truth[1][8] | truth[2][8]
    clickable.set_keyframe(clickable.add_object(), 8, both)
    clickable.click(1, 8, (87, 52), inside=False)
    assert np.array_equal(clickable.mask(1, 8)[:36], both[:36]) and jaccard(clickable.mask(1, 8), truth[1][8]) > 0.8
    clickable.click(1, 8, (87, 52))
    assert jaccard(clickable.mask(1, 8), both) > 0.8


def test_a_click_finds_the_object_in_a_frame_where_it_has_no_outline(clickable, truth):
    clickable.set_keyframe(clickable.add_object(), 0, truth[1][0])
    clickable.click(1, 9, (52, 20))
    assert jaccard(clickable.mask(1, 9), truth[1][9]) > 0.8


def test_a_click_near_the_edge_does_not_mean_half_the_object():
    whole = np.pad(np.ones((40, 80), bool), 10)
    half = whole & (np.arange(100) < 50)
    assert [overshoots(whole, half, Click(x, 30, False)) for x in (70, 87)] == [False, True]


def test_a_click_in_another_object_takes_that_part_from_it(clickable, truth):
    clickable.set_keyframe(clickable.add_object(), 8, truth[1][8] | truth[2][8])
    clickable.click(None, 8, (87, 52))
    assert min(jaccard(clickable.mask(id, 8), truth[id][8]) for id in (1, 2)) > 0.8


@pytest.mark.parametrize(
    ("point", "inside", "message"), [((500, 5), True, "not in the"), ((5, 5), False, "no outline")]
)
def test_a_click_that_means_nothing_is_refused(project, point, inside, message):
    with pytest.raises(InputError, match=message):
        project.click(None, 0, point, inside)
    assert not project.objects
