import numpy as np
import pytest

from phitrack.annotation import Project, Status
from phitrack.errors import InputError
from phitrack.metrics import jaccard


@pytest.fixture
def both(project, truth):
    for id in (1, 2):
        project.set_keyframe(project.add_object(), 0, truth[id][0])
    project.set_keyframe(1, 12, truth[1][12])
    project.mark_absent(2, 14, 15)
    project.track()
    return project


def labels(project):
    assert not any(project.timeline(id).stale.any() for id in project.objects)
    return np.array([project.labels(frame) for frame in range(project.count)])


def test_a_swap_moves_outlines_keyframes_and_absences_and_is_undone_after_reopening(both):
    before = labels(both)
    both.swap(1, 2, 6)
    after = np.concatenate([before[:6], np.array([0, 2, 1])[before[6:]]])
    assert np.array_equal(labels(both), after)
    assert (both.absences(1), both.absences(2), both.keyframes(2)) == ([(14, 15)], [], [0, 5, 6, 12])
    both.close()
    with Project.open(both.path) as project:
        assert np.array_equal(labels(project), after)
        assert project.undo().label == "Swap objects"
        assert np.array_equal(labels(project), before)


def test_a_swap_holds_when_all_is_tracked_again(both, truth):
    both.swap(1, 2, 6)
    both.configure(overrides={"solver.iterations": 7})
    both.track()
    assert min(jaccard(both.mask(2, frame), truth[1 + (frame < 6)][frame]) for frame in range(16)) > 0.8


def test_a_split_and_a_merge_are_opposites(both):
    before = labels(both)
    assert both.split(1, 9) == 3
    split = labels(both)
    assert np.array_equal(split[:9], before[:9]) and np.array_equal(split[9:], np.array([0, 3, 2])[before[9:]])
    assert (both.timeline(3).status[:9] == Status.ABSENT).all() and both.absences(1) == [(9, 15)]
    both.merge(1, 3)
    assert np.array_equal(labels(both), before) and (list(both.objects), both.absences(1)) == ([1, 2], [])
    both.undo()
    assert np.array_equal(labels(both), split)
    both.undo()
    assert np.array_equal(labels(both), before)


def test_a_merge_unites_objects_that_show_together(both):
    before = labels(both)
    both.merge(2, 1)
    assert np.array_equal(labels(both), 2 * (before > 0))


def test_what_was_stale_stays_stale(both, truth):
    both.set_keyframe(1, 14, truth[1][14])
    both.swap(1, 2, 6)
    assert [np.flatnonzero(both.timeline(id).stale).tolist() for id in (1, 2)] == [[], [13, 15]]


def test_what_makes_no_sense_is_refused(both):
    for edit, message in ((lambda: both.split(1, 0), "needs an outline"), (lambda: both.swap(1, 1, 3), "two objects")):
        with pytest.raises(InputError, match=message):
            edit()
    assert both.next_undo == "Mark absent"
    both.set_keyframe(both.add_object(), 3, both.mask(1, 3))
    with pytest.raises(InputError, match="no outline yet in frame 0"):
        both.merge(1, 3)
