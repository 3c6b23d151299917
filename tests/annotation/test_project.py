import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from phitrack import Pose, ShapeModel, Tracker
from phitrack.annotation import Edit, Project, Status
from phitrack.errors import InputError
from phitrack.metrics import jaccard


def statuses(project, id=1):
    """A letter for each frame, in capitals where it is stale."""
    line = project.timeline(id)
    letters = (Status(status).name[0] for status in line.status)
    return "".join(letter if stale else letter.lower() for letter, stale in zip(letters, line.stale, strict=True))


def everything(project):
    masks = {id: [project.mask(id, frame).tobytes() for frame in range(project.count)] for id in project.objects}
    marks = {id: (project.keyframes(id), project.absences(id)) for id in project.objects}
    return project.objects, marks, masks, project.settings, project.prior is None


def test_tracking_goes_both_ways_and_leaves_keyframes_alone(tracked, truth):
    assert statuses(tracked) == "ttkttttkttttkttt"
    for frame, mask in enumerate(truth[1]):
        assert jaccard(tracked.mask(1, frame), mask) >= (1 if frame in (2, 7, 12) else 0.85)
    assert tracked.track() == 0
    (contour,) = tracked.contours(1, 4)
    assert np.hypot(*(contour - (37, 20)).T) == pytest.approx(11, abs=1)
    assert tracked.timeline(1).area == pytest.approx(truth[1][0].sum(), rel=0.1)


def test_an_edit_makes_stale_only_what_depends_on_it(tracked, truth):
    tracked.set_keyframe(1, 9, truth[1][9])
    assert statuses(tracked) == "ttkttttkTkTTkttt"
    assert tracked.mask(1, 10).any()
    assert tracked.track() == 3
    tracked.remove_keyframe(1, 12)
    assert statuses(tracked) == "TTkttttktkTTUTTT"  # It also taught the first stretch.
    tracked.update_object(1, name="other")
    assert tracked.track() == 8
    tracked.configure(overrides={"solver.iterations": 7})
    assert statuses(tracked) == "TTkTTTTkTkTTTTTT"


def test_an_object_is_added_without_touching_the_others(tracked, truth):
    before = everything(tracked)[2][1]
    tracked.set_keyframe(tracked.add_object(), 9, truth[2][9])
    assert tracked.track() == 15
    assert everything(tracked)[2][1] == before
    assert jaccard(tracked.labels(0) == 2, truth[2][0]) > 0.85


def test_absence_over_a_range(tracked, truth):
    tracked.mark_absent(1, 9, 10)
    assert statuses(tracked) == "ttkttttkTaaTkttt"
    tracked.mark_absent(1, 14, 14)
    tracked.mark_absent(1, 1, 3)
    tracked.track()
    assert statuses(tracked) == "taaatttktaatktat"
    assert not tracked.labels(2).any()
    tracked.mark_present(1, 0, 3)
    assert statuses(tracked).startswith("ttkttttk")
    tracked.set_keyframe(1, 10, truth[1][10])
    assert tracked.absences(1) == [(9, 9), (14, 14)]


def test_an_empty_keyframe_ends_the_object_until_the_next(tracked, truth):
    tracked.set_keyframe(1, 13, np.zeros_like(truth[1][0]))
    assert statuses(tracked).endswith("kaaa")


def test_undo_and_redo_cover_every_edit_and_outlive_closing(tracked, truth, tmp_path):
    tracked.export("davis", tmp_path / "davis", images=False)
    edits = [
        lambda: tracked.set_keyframe(1, 9, truth[1][9]),
        lambda: tracked.add_object("blue", "ball", "#00AAFF"),
        lambda: tracked.snap_box(2, 3, (77, 37, 30, 30)),
        lambda: tracked.refit(2, 3, outside=truth[2][15]),
        lambda: tracked.update_object(1, category="disc"),
        lambda: tracked.mark_absent(1, 4, 5),
        lambda: tracked.remove_keyframe(1, 2),
        lambda: tracked.configure("echo"),
        lambda: tracked.set_prior(ShapeModel.from_masks(truth[1][:2])),
        lambda: tracked.import_keyframes(tmp_path / "davis"),
        lambda: tracked.remove_object(1),
    ]
    states = [everything(tracked)]
    for edit in edits:
        edit()
        states.append(everything(tracked))
        assert states[-1] != states[-2]
    tracked.close()
    with Project.open(tracked.path) as project:
        for state in states[-2::-1]:
            project.undo()
            assert everything(project) == state
        assert project.redo() == Edit("Set keyframe", 1, 9)
        for state in states[2:]:
            project.redo()
            assert everything(project) == state
        assert project.redo() is None


def test_undoing_a_correction_brings_back_the_outlines_from_before_it(tracked, truth):
    before = everything(tracked)
    tracked.set_keyframe(1, 4, truth[2][4])
    tracked.track()
    tracked.undo()
    assert everything(tracked) == before
    assert not tracked.timeline(1).stale.any()
    tracked.update_object(1, name="new")
    assert tracked.next_redo is None


def test_undoing_a_keyframe_outdates_the_stretches_that_it_taught(tracked, truth):
    tracked.set_keyframe(1, 9, truth[2][9])  # The wrong disc.
    assert statuses(tracked).endswith("kttt")
    tracked.set_keyframe(1, 14, truth[1][14])
    tracked.track()
    tracked.remove_keyframe(1, 9)
    assert statuses(tracked) == "ttkttttkttttkTkT"
    tracked.undo()
    assert not tracked.timeline(1).stale.any()


def test_the_frames_near_a_correction_get_outlines_before_any_stretch_is_finished(project, truth):
    project.set_keyframe(project.add_object(), 10, truth[1][10])
    cancel = threading.Event()
    project.track(cancel=cancel, on_frame=lambda *_: cancel.set(), near=10)
    assert statuses(project) == "tUUUUUTTTTkTTTTU"
    assert jaccard(project.mask(1, 9), truth[1][9]) > 0.85


def test_a_group_of_edits_is_one_step_or_none(project, truth):
    with pytest.raises(InputError, match="no frame 99"), project.edit("Both"):
        project.set_keyframe(project.add_object(), 99, truth[1][0])
    assert (project.objects, project.next_undo) == ({}, None)
    with project.edit("Both"):
        project.set_keyframe(project.add_object(), 3, truth[1][3])
    assert project.undo() == Edit("Both", 1, 3)
    assert project.objects == {}


def test_cancelled_tracking_keeps_what_is_done_and_goes_on_from_there(project, truth, monkeypatch):
    project.set_keyframe(project.add_object(), 0, truth[1][0])
    cancel = threading.Event()
    assert project.track(cancel=cancel, on_frame=lambda id, frame: frame == 9 and cancel.set()) == 9
    assert statuses(project) == "ktttttttttUUUUUU"
    monkeypatch.delattr(Tracker, "start")
    assert project.track() == 6


def test_results_that_an_edit_has_overtaken_are_dropped(project, truth):
    project.set_keyframe(project.add_object(), 0, truth[1][0])

    def switch(id, frame):
        if frame == 5:
            editor = threading.Thread(target=project.set_keyframe, args=(1, 0, truth[2][0]))
            editor.start()
            editor.join()

    assert project.track(on_frame=switch) == 5 + 15
    assert all(jaccard(project.mask(1, frame), truth[2][frame]) > 0.85 for frame in range(16))


def test_a_failed_edit_during_tracking_loses_no_result(project, truth):
    project.set_keyframe(project.add_object(), 0, truth[1][0])

    def fail(id, frame):
        with pytest.raises(InputError), project.edit("Box"):
            project.snap_box(project.add_object(), 99, (0, 0, 9, 9))

    assert project.track(on_frame=fail) == 15
    assert all(project.mask(1, frame).any() for frame in range(16))


def test_closing_ends_tracking_and_keeps_its_results(project, truth):
    project.set_keyframe(project.add_object(), 0, truth[1][0])
    begun = threading.Event()
    with ThreadPoolExecutor() as pool:
        tracking = pool.submit(project.track, on_frame=lambda id, frame: begun.set())
        begun.wait()
        project.close()
    with Project.open(project.path) as again:
        assert statuses(again).count("t") == tracking.result() > 0


def test_the_suggestion_is_where_the_object_was_lost(clip, truth):
    for frame in (9, 10):
        (clip / f"{frame}.png").write_bytes(bytes_of_blank(truth[1][0].shape))
    with Project.create(clip.parent / "a.phitrack", clip, "fast") as project:
        assert project.suggest() is None
        project.add_object()
        for frame in (0, 4, 15):
            project.set_keyframe(1, frame, truth[1][frame])
        project.track()
        first, second, *_ = project.review()
        assert project.suggest() == first[:2] in ((1, 9), (1, 10))
        assert first.reason.startswith("it was lost") and second.frame != first.frame


def test_cuts_are_found_in_several_sittings_and_kept(tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for frame in range(12):
        scene = cv2.resize(np.random.default_rng(frame // 5).integers(256, size=(6, 12), dtype=np.uint8), (240, 72))
        cv2.imwrite(str(folder / f"{frame}.png"), scene[:, 3 * frame :][:, :120])
    with Project.create(tmp_path / "a.phitrack", folder, "fast") as project:
        (cancel := threading.Event()).set()
        assert not project.find_cuts(cancel) and project.cuts == []
        assert project.find_cuts()
    with Project.open(project.path) as project:
        assert project.cuts == [5, 10]


def test_frames_that_are_only_presumed_empty_are_suggested_until_marked_absent(project, truth):
    project.set_keyframe(project.add_object(), 0, truth[1][0])
    project.set_keyframe(1, 1, np.zeros(project.shape))
    assert project.suggest()[1] > 7
    project.mark_absent(1, 2, 15)
    assert project.suggest() is None


def bytes_of_blank(shape):
    return cv2.imencode(".png", np.full((*shape, 3), 90, np.uint8))[1].tobytes()


def test_pose_and_coefficients_redraw_the_outline(tracked, truth):
    shapes = tracked.shapes(1)
    assert shapes.x == pytest.approx(25 + 3 * np.arange(16), abs=1)
    pose = Pose(shapes.x[4], shapes.y[4], shapes.scale[4], shapes.angle_deg[4], bool(shapes.mirrored[4]))
    assert jaccard(shapes.model.instance(shapes.coefficients[4], pose, tracked.shape), tracked.mask(1, 4)) > 0.92
    assert np.isfinite(tracked.shapes(1, most=5).x).sum() == 5


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda project: project.set_keyframe(1, 0, np.ones((5, 5))), "shape"),
        (lambda project: project.set_keyframe(9, 0, np.ones(project.shape)), "no object 9"),
        (lambda project: project.mark_absent(1, -1, 3), "no frame -1"),
        (lambda project: project.update_object(1, colour="red"), "#rrggbb"),
        (lambda project: project.configure(overrides={"solver.nothing": 1}), "unknown setting"),
        (lambda project: project.export("coco", project.path.parent / "out"), "nothing to export"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(project, edit, message):
    project.add_object("two\nlines\0")
    with pytest.raises(InputError, match=message):
        edit(project)
    assert (project.next_undo, project.objects[1].name) == ("Add object", "two lines")


def test_random_edits_beside_a_tracking_thread_end_up_to_date(project, truth):
    rng, editing = np.random.default_rng(0), threading.Event()

    def keep_tracking():
        while not editing.wait(0.001):
            project.track()

    edits = [
        lambda id, a, b: project.set_keyframe(id, a, truth[id][a]),
        lambda id, a, b: project.set_keyframe(id, a, truth[id][a] & (b > 4)),
        lambda id, a, b: project.remove_keyframe(id, a),
        lambda id, a, b: project.mark_absent(id, a, min(a + 2, 15)),
        lambda id, a, b: project.mark_present(id, a, b),
        lambda id, a, b: project.undo(),
        lambda id, a, b: project.redo(),
    ]
    with ThreadPoolExecutor() as pool:
        tracking = pool.submit(keep_tracking)
        try:
            for id in rng.integers(1, 3, 80).tolist():
                if id not in project.objects:
                    project.add_object(id=id)
                edits[rng.integers(len(edits))](id, *rng.integers(16, size=2).tolist())
                time.sleep(rng.uniform(0, 0.01))
        finally:
            editing.set()
    tracking.result()
    project.track()
    for id in (1, 2):
        line = project.timeline(id)
        assert not line.stale.any()
        for frame, status in enumerate(line.status):
            expected = truth[id][frame] & (status != Status.ABSENT)
            assert jaccard(project.mask(id, frame), expected) > 0.8


def test_a_part_painted_on_one_frame_appears_on_its_neighbours(clip, truth):
    tails = [
        np.roll(mask, 17, axis=0) & (np.abs(np.arange(120) - 25 - 3 * at) < 6) & ~mask
        for at, mask in enumerate(truth[1])
    ]
    for frame, tail in enumerate(tails):
        image = cv2.imread(str(clip / f"{frame}.png"))
        image[tail] = (60, 220, 60)
        cv2.imwrite(str(clip / f"{frame}.png"), image)
    with Project.create(clip.parent / "a.phitrack", clip, "fast") as project:
        project.set_keyframe(project.add_object(), 0, truth[1][0])
        project.track()
        assert max(project.mask(1, frame)[tails[frame]].mean() for frame in (7, 9)) < 0.3
        project.paint(1, 8, project.mask(1, 8) | tails[8])
        project.track()
        assert min(project.mask(1, frame)[tails[frame]].mean() for frame in (7, 9)) > 0.8
