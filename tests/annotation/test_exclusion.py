"""One owner for each pixel, and no specks or holes."""

import json

import numpy as np
import pytest

from phitrack.annotation import Status
from phitrack.annotation.results import Finding
from phitrack.errors import InputError
from phitrack.geometry import CroppedMask
from phitrack.io.exchange import polygons
from phitrack.io.regions import Region
from phitrack.metrics import jaccard


def band(project, left, right, top=10, bottom=40):
    mask = np.zeros(project.shape, bool)
    mask[top:bottom, left:right] = True
    return mask


def columns(project, frame=0):
    """The first and the last-plus-one column of each object."""
    spans = {id: np.flatnonzero(project.mask(id, frame).any(axis=0)) for id in project.objects}
    return {id: (span[0], span[-1] + 1) for id, span in spans.items() if len(span)}


@pytest.fixture
def pair(project):
    project.paint(project.add_object("horse"), 0, band(project, 10, 50))
    project.add_object("rider")
    return project


def test_a_drawing_takes_pixels_from_another_object_in_one_step(pair):
    pair.paint(2, 0, band(pair, 40, 80))
    assert columns(pair) == {1: (10, 40), 2: (40, 80)}
    pair.paint(1, 0, band(pair, 10, 60))
    assert columns(pair) == {1: (10, 60), 2: (60, 80)}
    pair.undo()
    assert columns(pair) == {1: (10, 40), 2: (40, 80)}


@pytest.mark.parametrize("protect", [lambda project: project.lock(1), lambda project: project.set_order([1, 2])])
def test_a_drawing_stops_at_an_object_that_is_locked_or_in_front(pair, protect):
    protect(pair)
    pair.paint(2, 0, band(pair, 40, 80))
    assert columns(pair) == {1: (10, 50), 2: (50, 80)}
    with pytest.raises(InputError, match="belongs to horse"):
        pair.paint(2, 0, band(pair, 20, 30))


def test_a_locked_object_refuses_every_change_of_its_outlines(pair):
    pair.lock(1)
    for edit in (
        lambda: pair.paint(1, 0, band(pair, 0, 9)),
        lambda: pair.click(1, 0, (20, 20), inside=False),
        lambda: pair.remove_keyframe(1, 0),
        lambda: pair.mark_absent(1, 0, 3),
        lambda: pair.fill_holes(1, 0),
        lambda: pair.merge(2, 1),
        lambda: pair.remove_object(1),
    ):
        with pytest.raises(InputError, match="horse is locked"):
            edit()
    assert pair.undo().label == "Lock" and not pair.is_locked(1)


def test_overlapping_keyframes_show_by_order_and_lock_and_stay_whole(pair):
    pair.set_keyframe(2, 0, band(pair, 40, 80))
    assert columns(pair) == {1: (10, 40), 2: (40, 80)}
    pair.set_order([1, 2])
    assert columns(pair) == {1: (10, 50), 2: (50, 80)}
    pair.lock(2)
    assert columns(pair) == {1: (10, 40), 2: (40, 80)}
    pair.set_exclusive(False)
    assert columns(pair) == {1: (10, 50), 2: (40, 80)}


def test_a_new_object_is_in_front_and_a_removed_one_leaves_the_order(pair):
    pair.set_order([1, 2])
    pair.remove_object(2)
    pair.add_object()
    assert pair.order == [2, 1]
    with pytest.raises(InputError, match="each of the objects"):
        pair.set_order([1])


def test_taking_much_of_a_tracked_outline_corrects_that_object_too(tracked, truth):
    left = truth[1][4] & band(tracked, 0, 37, 0)
    tracked.paint(tracked.add_object(), 4, left)
    assert tracked.timeline(1).status[4] == Status.KEYFRAME
    assert np.array_equal(tracked.mask(2, 4), left) and not (tracked.mask(1, 4) & left).any()


@pytest.mark.parametrize(("exclusive", "shared"), [(True, False), (False, True)])
def test_an_object_that_is_tracked_alone_keeps_out_of_the_others(tracked, truth, exclusive, shared):
    tracked.set_exclusive(exclusive)
    tracked.set_keyframe(tracked.add_object(), 0, truth[1][0])
    tracked.track()
    tracked.set_exclusive(False)  # What shows is then what was tracked.
    assert (jaccard(tracked.mask(1, 9), tracked.mask(2, 9)) > 0.2) == shared


def test_no_pixel_is_exported_twice_as_mask_or_polygon(project, truth, tmp_path):
    for frame, half in ((0, band(project, 0, 28, 0)), (8, band(project, 46, 120, 0))):
        project.set_keyframe(project.add_object(), frame, truth[1][frame] & half)
    project.export("labelme", tmp_path / "out", images=False, keep_lost=True)
    for frame, file in enumerate(sorted((tmp_path / "out").rglob("0*.json"))):
        shapes = json.loads(file.read_text())["shapes"]
        assert np.sum([polygons.fill(each["points"], project.shape).on(project.shape) for each in shapes], 0).max() == 1
        assert not (project.mask(1, frame) & project.mask(2, frame)).any()
    assert frame == 15


def test_specks_and_holes_go_from_a_keyframe_but_real_parts_and_other_objects_stay(project):
    body, hole, speck = (
        band(project, 10, 50) | band(project, 60, 80),
        band(project, 20, 24, 20, 24),
        band(project, 100, 103, 5, 8),
    )
    inner = band(project, 30, 34, 20, 24)
    project.paint(project.add_object(), 0, body & ~hole | speck)
    project.paint(project.add_object(), 0, inner)
    project.remove_specks(1, 0)
    assert np.array_equal(project.mask(1, 0), body & ~hole & ~inner)
    project.fill_holes(1, 0)
    assert np.array_equal(project.labels(0), body + 1 * inner)


def test_a_range_is_tidied_in_one_step_that_outlasts_tracking(project, truth, monkeypatch):
    def with_speck(result):
        return Finding(Region.of(CroppedMask.of(result.mask | band(project, 93, 96, 50, 53))))

    monkeypatch.setattr(Finding, "of", with_speck)
    project.set_keyframe(project.add_object(), 0, truth[1][0])
    project.track()

    def specks():
        return [frame for frame in range(1, 6) if project.mask(1, frame)[38:].any()]

    assert specks() == [1, 2, 3, 4, 5]
    project.remove_specks(1, 2, 4)
    assert (specks(), project.keyframes(1), project.timeline(1).stale.any()) == ([1, 5], [0], False)
    project.configure(overrides={"solver.iterations": 7})
    project.track()
    assert specks() == [1, 5]
    project.undo(), project.undo()
    assert specks() == [1, 2, 3, 4, 5]
