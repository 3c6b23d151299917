import threading
from functools import cache
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QInputDialog, QLabel

from live.helpers import CameraServer, disc, new_session
from phitrack.io.run import Run
from phitrack.live import LiveSession, open_feed
from phitrack.networks.sam2 import loading
from phitrack.shape import ShapeModel
from phitrack_apps.gui.live.window import LiveWindow
from phitrack_apps.gui.widgets.overlays import PoseMarker


@pytest.fixture
def user(use, server, tmp_path):
    user = use(LiveWindow(new_session(open_feed(server.url)), new_session, tmp_path))
    user.until(lambda: "Click a hand" in user.window.canvas.notice)
    return user


def result(user, label=1):
    return user.window.update_shown and user.window.update_shown.results.get(label)


def box_the_disc(user, x=80):
    user.drag((x - 30, 30), (x + 30, 90))
    user.until(lambda: result(user) and abs(result(user).pose.x - x) < 3 and user.window.objects.teach.isEnabled())


def test_a_box_on_the_mirrored_picture_sticks_and_can_be_redrawn_and_removed(user, server, tmp_path):
    server.image = np.hstack([disc(40)[:, :80], disc(120)[:, 80:]])
    user.until(lambda: user.window.update_shown.image[60, 40, 0] > 200)
    user.press("M")
    assert user.on_screen((40, 60)).x() > user.on_screen((120, 60)).x()
    box_the_disc(user, 40)
    assert result(user).area == pytest.approx(np.pi * 22**2, rel=0.15)
    user.until(lambda: np.isfinite(user.window.history.plots["Position (px)"].curves["x"].yData).any())
    assert user.window.gauges.latency.value.text().endswith("ms")
    user.press("D")
    box_the_disc(user, 120)
    assert user.window.session.labels == (1,)
    user.press("Del")
    user.until(lambda: not result(user) and not user.window.canvas.overlays)
    assert not list(tmp_path.iterdir())


def test_clicks_start_and_select_objects_whose_plots_are_their_own(user, server):
    server.image = np.hstack([disc(40)[:, :80], disc(120)[:, 80:]])
    user.until(lambda: user.window.update_shown.image[60, 40, 0] > 200)
    plotted = user.window.history.plots["Position (px)"].curves["x"]
    for label, x in ((1, 40), (2, 120), (1, 40)):
        user.click((x, 60))
        assert user.window.objects.selected == label
        user.until(lambda: (np.abs(plotted.yData - x) < 3).sum() > 3)  # noqa: B023
        assert np.nanmax(np.abs(plotted.yData - x)) < 3
    assert user.window.session.labels == (1, 2)


def test_the_window_shows_a_download_and_then_that_it_failed(use, server, tmp_path, monkeypatch):
    failing = threading.Event()

    def download(*_, tqdm_class, **__):
        tqdm_class(total=10, disable=True).update(4)
        failing.wait(60)
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(loading, "_load", cache(loading._load.__wrapped__))
    user = use(LiveWindow(LiveSession(open_feed(server.url)), LiveSession, tmp_path))
    user.until(lambda: user.window.canvas.notice.endswith("40%") and user.window.update_shown)
    failing.set()
    user.until(lambda: "Click a hand" in user.window.canvas.notice)
    assert any("without the network" in each.text() and each.isVisible() for each in user.window.findChildren(QLabel))
    box_the_disc(user)


def test_a_file_waits_until_all_its_boxes_have_started(use, tmp_path):
    feed, updates = open_feed(Path(__file__).parents[2] / "videos/runner.mp4"), []
    window = LiveWindow(new_session(feed, boxes=[(130, 70, 70, 130)] * 6), new_session, tmp_path)
    window.drawn.connect(updates.append)
    use(window).until(lambda: updates and updates[-1].shot.index)
    assert len(next(update for update in updates if update.shot.index).results) == 6


def test_the_switches_reach_the_tracker_and_the_picture(user):
    def marked():
        return any(isinstance(overlay, PoseMarker) for overlay in user.window.canvas.overlays)

    box_the_disc(user)
    user.until(marked)
    user.press("K", "P", "3")
    user.until(lambda: not marked() and user.window.update_shown.image[5, 5].tolist() == [0, 177, 64])
    assert user.window.update_shown.image[60, 80, 0] > 200 and not user.window.session.prior
    user.press("K")
    user.until(marked)


def test_teach_save_and_record(user, pick_file, tmp_path):
    box_the_disc(user)
    user.press("R", "T")
    user.until(lambda: "Learning" in user.window.canvas.notice)
    user.until(lambda: user.window.objects.model.model)
    taught = user.window.objects.model.model
    user.until(lambda: result(user).model is taught)
    pick_file(tmp_path / "disc.npz")
    user.press("Ctrl+S", "Ctrl+Q")
    assert np.array_equal(ShapeModel.load(tmp_path / "disc.npz").mean, taught.mean)
    run = Run(next(tmp_path.glob("live-*")))
    assert run.complete and np.array_equal(ShapeModel.load(run.model_path(1)).mean, taught.mean)


def test_loss_and_a_cut_stream_are_said_plainly(user, server):
    box_the_disc(user)
    server.image = disc(None)
    user.until(lambda: user.window.canvas.notice.startswith("Lost: Object 1"))
    server.state = "unplugged"
    user.until(lambda: "Trying again" in user.window.canvas.notice)
    server.image, server.state = disc(), "on"
    user.until(lambda: result(user).status == "tracked")


def test_an_empty_box_leaves_no_object(user, server):
    server.image = np.full((120, 160, 3), 90, np.uint8)
    user.until(lambda: user.window.update_shown.image.std() < 1)
    user.drag((20, 20), (70, 70))
    user.until(lambda: user.window.statusBar().currentMessage())
    assert not user.window.session.labels


def test_another_stream_is_opened_from_the_menu(user, monkeypatch):
    with CameraServer() as other:
        other.image = disc(shape=(240, 320))
        monkeypatch.setattr(QInputDialog, "getText", lambda *_: (f"http://admin:hunter2@{other.address}/", True))
        QTest.keyClick(user.window, Qt.Key.Key_U, Qt.KeyboardModifier.ControlModifier)
        user.until(lambda: user.window.update_shown and user.window.update_shown.image.shape[0] == 240)
        assert user.window.windowTitle() == f"http://{other.address} – phitrack live"
