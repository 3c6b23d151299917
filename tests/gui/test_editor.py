import shutil

import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QPainter, QPicture
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QLabel, QLineEdit, QMessageBox

from files.media import discs, save
from phitrack import pipeline, scenes
from phitrack.annotation import Project, Status
from phitrack.io import read_labels, write_labels
from phitrack.io.video import VideoSource
from phitrack.metrics import jaccard
from phitrack.shape import ShapeModel
from phitrack_apps.gui.editor import opening
from phitrack_apps.gui.editor.exporting import ExportDialog
from phitrack_apps.gui.editor.opening import open_project
from phitrack_apps.gui.editor.welcome import Desk
from phitrack_apps.gui.editor.window import EditorWindow

LEFT, SHIFT = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier
SCENE = scenes.runner(frames=16)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "runner.mp4"
    SCENE.save(path)
    return path


@pytest.fixture
def clip(original, tmp_path):
    clip = shutil.copy(original, tmp_path / "runner.mp4")
    Project.create(f"{clip}.phitrack", clip, "fast").close()
    return clip


@pytest.fixture
def user(use, clip):
    return use(EditorWindow(open_project(clip)))


@pytest.fixture
def tracked(use, clip):
    project = open_project(clip)
    project.set_keyframe(project.add_object(), 0, SCENE[0].visible())
    project.track()
    user = use(EditorWindow(project))
    user.until(lambda: user.window.state.shapes)
    return user


def mask_of(user, frame=None):
    state = user.window.state
    return state.project.mask(state.selected, state.frame if frame is None else frame)


def track(user):
    user.press("T")
    assert user.window.tracking.running
    user.until(lambda: not user.window.tracking.running)


def on_timeline(user, frame):
    return QPoint(round(user.window.transport.timeline.x_of(frame + 0.5)), 40)


def test_outline_track_correct_undo_close_reopen_export(use, clip, tmp_path):
    user = use(EditorWindow(open_project(clip)))
    state = user.window.state
    x, y, width, height = cv2.boundingRect(SCENE[0].labels)
    user.drag((x - 5, y - 5), (x + width + 5, y + height + 5))
    user.until(lambda: not state.drawing)
    assert jaccard(mask_of(user), SCENE[0].visible()) > 0.6
    assert "press T" in user.window.canvas.notice
    assert user.window.pointer.text().endswith(f"x {x + width + 5}, y {y + height + 5}")

    track(user)
    assert state.frame == 15 and not user.window.canvas.notice
    assert jaccard(mask_of(user, 15), SCENE[15].visible()) > 0.5

    user.press("Home", *["Right"] * 8, "B")
    before = mask_of(user)
    user.drag((40, 150), (60, 150))
    corrected = mask_of(user)
    assert state.frame == 8 and corrected[150, 40:60].all() and not before[150, 40:60].any()
    assert state.project.keyframes(1) == [0, 8] and state.timeline(1).stale[9]
    user.press("Ctrl+Z")
    assert np.array_equal(mask_of(user), before) and state.project.keyframes(1) == [0]
    user.press("Ctrl+Shift+Z")
    track(user)
    last = mask_of(user, 15)
    user.press("Ctrl+Q")
    assert not user.window.isVisible()

    user = use(EditorWindow(open_project(clip)))
    user.press("PgUp")
    assert np.array_equal(mask_of(user), corrected)
    user.press("Ctrl+E")
    dialog = user.window.findChild(ExportDialog)
    dialog.format.setCurrentIndex(dialog.format.findData("davis"))
    assert dialog.path.text() == f"{clip}-davis"  # as `phitrack export` names it
    dialog.path.selectAll()
    QTest.keyClicks(dialog.path, "exported")
    QTest.keyClick(dialog.path, Qt.Key.Key_Return)
    user.until(lambda: "Exported" in user.window.statusBar().currentMessage())
    masks = [read_labels(path) > 0 for path in sorted((tmp_path / "exported").rglob("*.png"))]
    assert len(masks) == 16 and np.array_equal(masks[8], corrected) and np.array_equal(masks[15], last)


def test_polygon_and_eraser_land_on_the_right_pixels_after_zoom_and_pan(user):
    user.press("+", "P")
    user.drag((200, 100), (220, 110), button=Qt.MouseButton.RightButton)
    user.click((149.5, 79.5), (229.5, 79.5), (229.5, 139.5), (149.5, 139.5))
    user.press("Return")
    expected = np.zeros(SCENE.shape, bool)
    expected[80:140, 150:230] = True
    assert np.array_equal(mask_of(user), expected)
    user.press("E")
    user.click((190, 110))
    assert not mask_of(user)[109:112, 189:192].any() and mask_of(user)[100, 190]
    assert len(user.window.canvas.overlays[0].contours) == 2


def test_escape_abandons_a_polygon_and_an_idle_eraser_edits_nothing(user):
    user.press("P")
    user.click((50, 50), (90, 50), (90, 90))
    user.press("Esc", "Return", "E")
    user.click((50, 50))
    assert not user.window.state.project.objects and user.window.state.project.next_undo is None


def test_strokes_refit_the_contour(tracked):
    inside = np.argwhere(cv2.erode(SCENE[0].labels, np.ones((9, 9))))[0][::-1]
    tracked.press("O")
    tracked.click(inside)
    assert not mask_of(tracked)[inside[1], inside[0]]
    tracked.press("I")
    tracked.click(inside)
    assert mask_of(tracked)[inside[1], inside[0]] and jaccard(mask_of(tracked), SCENE[0].visible()) > 0.85


def test_a_stroke_does_not_decode_its_frame_again(tracked, monkeypatch):
    reads, raw = [], VideoSource.raw
    monkeypatch.setattr(VideoSource, "raw", lambda source, index: reads.append(index) or raw(source, index))
    tracked.press("I")
    tracked.click((40, 150))
    assert mask_of(tracked)[150, 40] and 0 not in reads


def test_a_range_marked_on_the_timeline_becomes_absent(tracked):
    state, timeline = tracked.window.state, tracked.window.transport.timeline
    QTest.mousePress(timeline, LEFT, SHIFT, on_timeline(tracked, 5))
    QTest.mouseMove(timeline, on_timeline(tracked, 9))
    QTest.mouseRelease(timeline, LEFT, SHIFT, on_timeline(tracked, 9))
    tracked.until(lambda: state.frame == 9)
    tracked.press("X")
    assert np.flatnonzero(state.timeline(1).status == Status.ABSENT).tolist() == [5, 6, 7, 8, 9]
    assert "absent" in tracked.window.canvas.notice


def test_review_jumps_to_the_suggested_frame_which_can_be_accepted(tracked):
    project = tracked.window.state.project
    _, frame = project.suggest()
    tracked.press("W")
    assert project.assess(1).reason[frame] in tracked.window.statusBar().currentMessage()
    tracked.press("K")
    assert project.keyframes(1) == [0, frame]
    tracked.press("Del")
    assert project.keyframes(1) == [0]


def test_playback_runs_until_the_user_steps(tracked, qtbot):
    state = tracked.window.state
    tracked.press("Space")
    tracked.until(lambda: state.frame > 2)
    tracked.press("Home")
    qtbot.wait(120)
    assert state.frame == 0


def test_plots_and_modes_are_linked_to_the_frame(tracked):
    window, state = tracked.window, tracked.window.state
    area = window.curves.plots["Area (px)"]
    assert area.curves["area"].yData[0] == pytest.approx(SCENE[0].visible().sum(), rel=0.05)
    place = area.axes.getViewBox().mapViewToScene(QPoint(11, 0))
    QTest.mouseClick(area.axes.viewport(), LEFT, pos=QPoint(round(place.x()), 20))
    assert state.frame == 11
    tracked.until(lambda: window.model.modes[0].caption.text().endswith(f"{state.shapes.coefficients[11, 0]:+.1f}σ"))


def test_the_plot_of_a_large_area_has_numbers_on_its_axis(user):
    user.press("P")
    user.click((20, 20), (400, 20), (400, 220), (20, 220))
    user.press("Return")
    user.window.state.project.set_keyframe(1, 1, mask_of(user))
    user.window.state.refresh()
    user.until(user.window.curves.isVisible)
    axis = user.window.curves.plots["Area (px)"].axes.getAxis("left")
    picture = QPicture()
    with QPainter(picture) as painter:
        assert "76k" in [text for *_, text in axis.generateDrawSpecs(painter)[2]]


def test_prior_strength_and_a_saved_model_are_undoable_edits(tracked, pick_file, tmp_path):
    window, project = tracked.window, tracked.window.state.project
    usual = project.settings.prior.weight
    window.tracking.strength.setValue(20)
    assert project.settings.prior.weight == pytest.approx(2 * usual) and window.state.stale_count() == 15
    tracked.press("Ctrl+Z")
    assert project.settings.prior.weight == usual and window.tracking.strength.value() == 10
    pick_file(tmp_path / "runner.npz")
    window.model.save.trigger()
    window.model.load.trigger()
    assert np.array_equal(project.prior.mean, ShapeModel.load(tmp_path / "runner.npz").mean)


def test_a_name_that_looks_like_markup_stays_text(tracked):
    tracked.press("F2")
    field = tracked.window.objects.list.findChild(QLineEdit)
    QTest.keyClicks(field, "<b>&")
    QTest.keyClick(field, Qt.Key.Key_Return)
    tracked.until(lambda: tracked.window.state.project.objects[1].name == "<b>&")
    assert tracked.window.objects.list.topLevelItem(0).text(0) == tracked.window.canvas.overlays[0].tag == "<b>&"


def test_a_second_object_leaves_the_first_alone_and_a_click_selects(tracked):
    state = tracked.window.state
    tracked.press("N", "B")
    tracked.click((40, 150))
    assert state.selected == 2 and not state.timeline(1).stale.any()
    tracked.press("R")
    tracked.click(np.argwhere(cv2.erode(SCENE[0].labels, np.ones((5, 5))))[0][::-1])
    assert state.selected == 1


def test_a_mask_is_imported_and_one_of_the_wrong_size_gets_a_message(user, pick_file, tmp_path):
    pick_file(tmp_path / "mask.png")
    write_labels(tmp_path / "mask.png", SCENE[1].labels)
    user.press("Right", "Ctrl+I")
    assert np.array_equal(mask_of(user), SCENE[1].visible())
    write_labels(tmp_path / "mask.png", SCENE[1].labels[:200])
    user.press("Ctrl+I")
    assert "mask.png" in user.window.findChild(QMessageBox).text()
    assert np.array_equal(mask_of(user), SCENE[1].visible())


def test_closing_while_tracking_keeps_the_keyframe(use, clip):
    project = open_project(clip)
    project.set_keyframe(project.add_object(), 0, SCENE[0].visible())
    use(EditorWindow(project)).press("T", "Ctrl+Q")
    with open_project(clip) as project:
        assert project.keyframes(1) == [0]


def test_a_project_asks_where_its_video_went(clip, tmp_path, pick_file, monkeypatch):
    open_project(clip).close()
    (tmp_path / "elsewhere").mkdir()
    pick_file(shutil.move(clip, tmp_path / "elsewhere/renamed.mp4"))
    monkeypatch.setattr(opening, "confirm", lambda *_: True)
    with open_project(tmp_path / "runner.mp4.phitrack") as project:
        assert project.count == 16


def test_the_welcome_window_gives_way_to_the_editor_which_lists_its_shortcuts(use, clip, pick_file):
    desk = Desk(None)
    user = use(desk.window)
    pick_file(clip)
    QTest.keyClick(desk.window, Qt.Key.Key_O, Qt.KeyboardModifier.ControlModifier)
    user.until(lambda: isinstance(desk.window, EditorWindow))
    use(desk.window).press("F1")
    texts = {label.text() for label in desk.window.findChild(QDialog).findChildren(QLabel)}
    assert {"Brush", "B", "Undo", "Ctrl+Z"} <= texts


@pytest.mark.parametrize("agrees", [False, True])
def test_changed_frames_are_used_only_if_the_user_agrees(clip, monkeypatch, agrees):
    with open_project(clip) as project:
        project.set_keyframe(project.add_object(), 0, SCENE.visible()[0])
        project.track()
    scenes.runner(frames=16, seed=1).save(clip)
    monkeypatch.setattr(opening, "confirm", lambda *_: agrees)
    project = open_project(clip)
    assert bool(project) == agrees
    if project:
        with project:
            assert (project.keyframes(1), project.timeline(1).stale.sum()) == ([0], 15)


def test_the_export_dialog_says_how_many_lost_frames_it_left_out(use, tmp_path):
    images, truth = discs(6)
    for frame, image in enumerate(images):
        save(tmp_path / f"frames/{frame}.png", image * (frame < 4))
    project = open_project(tmp_path / "frames")
    project.configure("fast")
    project.set_keyframe(project.add_object(), 0, truth[0])
    user = use(EditorWindow(project))
    user.press("Ctrl+E")
    QTest.keyClick(user.window.findChild(ExportDialog).path, Qt.Key.Key_Return)
    user.until(lambda: "left out 2 of 6 frames" in user.window.statusBar().currentMessage())


def test_a_run_opens_a_second_time_with_its_edits(clip, tmp_path):
    pipeline.track(clip, tmp_path / "run", init=save(tmp_path / "first.png", SCENE.visible()[0]), end=1, config="fast")
    with open_project(tmp_path / "run") as project:
        project.update_object(1, name="runner")
    with open_project(tmp_path / "run") as project:
        assert project.objects[1].name == "runner"
