"""Clicks, several objects and the window's layout."""

import itertools
import threading

import cv2
import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from skimage.color import deltaE_ciede2000, rgb2lab

from phitrack.annotation import Project
from phitrack.io.exchange.records import plain_object
from phitrack.metrics import jaccard
from phitrack.networks import weights
from phitrack_apps.gui.editor import network
from phitrack_apps.gui.editor.timeline import LANE, LANES_TOP, LEGEND
from phitrack_apps.gui.editor.window import EditorWindow
from phitrack_apps.gui.widgets.overlays import ClickMarker

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton


def disc(id, frame):
    y, x = np.indices((120, 200))
    return np.hypot(x - 40 - 2 * frame, y + 20 - 55 * id) <= 16


@pytest.fixture
def project(tmp_path):
    (tmp_path / "frames").mkdir()
    for frame in range(12):
        image = np.random.default_rng(frame).normal(90, 4, (120, 200, 3))
        image[disc(1, frame)] += (0, 0, 120)
        image[disc(2, frame)] += (120, 0, 0)
        cv2.imwrite(str(tmp_path / f"frames/{frame}.png"), image.clip(0, 255).astype(np.uint8))
    return Project.create(tmp_path / "a.phitrack", tmp_path / "frames", "fast")


@pytest.fixture
def pair(use, project):
    for id in (1, 2):
        project.set_keyframe(project.add_object(), 0, disc(id, 0))
    project.track()
    return use(EditorWindow(project))


def answered(user):
    user.until(lambda: not user.window.state.drawing)


def test_clicks_and_keys_that_come_faster_than_the_answers_keep_their_order(use, project):
    user = use(EditorWindow(project))
    user.click((40, 35))
    user.press("N")
    user.click((40, 90))
    assert ClickMarker in map(type, user.window.canvas.overlays)
    answered(user)
    assert min(jaccard(project.mask(id, 0), disc(id, 0)) for id in (1, 2)) > 0.85
    user.drag((40, 35), keys=Qt.KeyboardModifier.ControlModifier)
    user.drag((50, 35), button=RIGHT)
    answered(user)
    assert user.window.state.selected == 1 and not project.mask(1, 0)[35, 50]
    assert [each.inside for each in user.window.canvas.overlays if isinstance(each, ClickMarker)] == [True, False]


def test_the_window_goes_on_while_a_click_is_answered(use, project, monkeypatch):
    user, release, click = use(EditorWindow(project)), threading.Event(), project.click
    monkeypatch.setattr(project, "click", lambda *args: release.wait(60) and click(*args))
    user.click((40, 35))
    user.press("Right")
    assert user.window.state.frame == 1 and not project.objects
    release.set()
    answered(user)
    assert project.keyframes(1) == [0]


def test_leaving_an_edited_frame_tracks_and_review_waits_for_that(use, project):
    user = use(EditorWindow(project))
    user.press("End")
    user.click((62, 35))
    answered(user)
    assert not user.window.tracking.running and not user.window.curves.isVisible()
    user.press("Left", "W")
    user.until(lambda: "Check object 1" in user.window.statusBar().currentMessage())
    first = user.window.state.frame
    user.press("W")
    assert not user.window.state.stale_count() and user.window.state.frame != first


def test_a_locked_object_keeps_its_pixels_and_says_so(pair):
    project = pair.window.state.project
    pair.press("Ctrl+L", "B")
    pair.click((100, 35))
    assert "locked" in pair.window.canvas.notice
    pair.press("C")
    pair.drag((40, 90), (40, 35))
    assert np.array_equal(project.mask(1, 0), disc(1, 0)) and project.mask(2, 0)[60, 40]
    pair.press("Ctrl+Up")
    assert project.order == [2, 1] and pair.window.objects.list.topLevelItem(0).text(0) == "object 2"


def test_swap_split_and_merge_from_the_menus(pair):
    project, panel = pair.window.state.project, pair.window.objects

    def choose(menu, name):
        menu.popup(QPoint())
        [action] = (each for each in menu.actions() if each.text() == name)
        QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())

    pair.press(*["Right"] * 5)
    choose(panel.swap, "object 2")
    assert [project.labels(frame)[35, 50] for frame in (4, 5)] == [1, 2]
    panel.split.trigger()
    assert (pair.window.state.selected, project.labels(5)[90, 50]) == (3, 3)
    choose(panel.merge, "object 2")
    assert list(project.objects) == [1, 3] and not pair.window.state.stale_count()


def test_specks_go_from_the_frame_with_one_key(pair):
    project = pair.window.state.project
    pair.press("B")
    pair.click((150, 35))
    assert project.mask(1, 0)[35, 150]
    pair.press("U")
    assert np.array_equal(project.mask(1, 0), disc(1, 0))


def test_twenty_objects_all_show_but_the_picture_stays_put_under_the_pointer(use, project):
    user = use(EditorWindow(project))
    window, timeline = user.window, user.window.transport.timeline
    window.views.setAttribute(Qt.WidgetAttribute.WA_UnderMouse)
    corner = window.canvas.mapToGlobal(user.on_screen((199, 119)))
    user.press(*"N" * 20, "P", "B")
    user.click((40, 35))
    user.press("T")
    user.until(window.curves.isVisible)
    assert window.canvas.mapToGlobal(user.on_screen((199, 119))) == corner
    window.views.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False)
    QApplication.sendEvent(window.views, QEvent(QEvent.Type.Leave))
    user.until(lambda: timeline.lanes == list(range(1, 21)))
    assert window.objects.list.verticalScrollBar().maximum() == 0
    QTest.mouseClick(timeline, LEFT, pos=QPoint(20, LANES_TOP + 6 * LANE + 3))
    assert window.state.selected == 7


def test_the_colours_of_twenty_objects_differ_from_each_other_and_from_the_statuses():
    def lab(colour):
        return rgb2lab(np.array(QColor(colour).getRgbF()[:3]))

    colours = [lab(plain_object(id).colour) for id in range(1, 21)]
    pairs = [*itertools.combinations(colours, 2), *itertools.product(colours, map(lab, LEGEND.values()))]
    assert min(deltaE_ciede2000(*pair) for pair in pairs) > 14


def test_reopening_restores_the_frame_and_the_layout(use, pair):
    pair.window.resize(780, 700)
    pair.press("C", "Right", "Right", "Z", "Shift+G")
    pair.window.workspace.moveSplitter(330, 1)
    QApplication.processEvents()
    sizes, centre = pair.window.workspace.sizes(), pair.window.canvas.view.viewRect().center()
    pair.press("Ctrl+Q")
    window = use(EditorWindow(Project.open(pair.window.state.project.path))).window
    assert (window.state.frame, window.state.selected, window.height()) == (2, 2, 700)
    assert window.workspace.sizes() == sizes and not window.canvas.overlays[0].fill
    assert (window.canvas.view.viewRect().center() - centre).manhattanLength() < 1


def test_a_download_shows_its_progress_and_a_failure_one_line(use, project, monkeypatch, tmp_path):
    release, load = threading.Event(), network.load_sam2

    def download(folder):
        weights._observers[-1](39_000_000, 156_000_000)
        release.wait(60)
        load(folder)

    monkeypatch.setattr(network, "load_sam2", download)
    project.configure("default", {"network.weights": str(tmp_path)})
    user = use(EditorWindow(project))
    user.until(lambda: "39 of 156 MB" in user.window.canvas.notice)
    user.click((40, 35))
    assert user.window.tracking.progress.value() == 39 and not project.objects
    release.set()
    answered(user)
    assert user.window.tracking.network_notice.text().startswith("Going on without the network: ")
    assert jaccard(project.mask(1, 0), disc(1, 0)) > 0.85
