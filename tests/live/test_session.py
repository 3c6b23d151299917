import base64
import csv
import json
import signal
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pytest

from live.helpers import BOX, disc, new_session, until
from phitrack import scenes
from phitrack.annotation import Project, Status
from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.io import open_source
from phitrack.io.run import Run
from phitrack.io.video_writer import VideoWriter
from phitrack.live import open_feed, recording
from phitrack.live.backdrops import blurred, composite, replaced
from phitrack.metrics import jaccard
from phitrack.motion.kalman import PosePredictor
from phitrack.shape import ShapeModel
from phitrack.tracking import Tracker

BOX_TEXT = ",".join(map(str, BOX))


@pytest.fixture
def clip(tmp_path):
    """A disc that moves right by a pixel a frame, at uneven times."""
    with VideoWriter(tmp_path / "disc.mp4", (120, 160), 30, crf=10) as video:
        for n in range(24):
            video.write(disc(80 + n), n / 30 + 0.2 * (n >= 12))
    return tmp_path / "disc.mp4"


def first(updates, condition):
    return next(update for update in islice(updates, 900) if condition(update))


def status(update):
    return update.results[1].status if 1 in update.results else None


def times_of(video):
    with av.open(str(video)) as file:
        return [frame.time for frame in file.decode(video=0)]


def headless(*args):
    command = [Path(sys.executable).with_name("phitrack"), "live", "--headless", "--box", BOX_TEXT, "--config", "fast"]
    command += map(str, args)
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_headless_prints_a_line_per_frame_and_records_nothing_unasked(cli, clip, monkeypatch):
    monkeypatch.chdir(clip.parent)
    lines = [json.loads(line) for line in cli("live", clip, "--headless", "--point", "80,60").stdout.splitlines()]
    assert lines[0]["frame"] == 0 and lines[0]["objects"][0]["status"] == "keyframe"
    assert lines[-1]["frame"] == 23 == len(lines) + lines[-1]["dropped"] - 1
    assert lines[-1]["time_s"] == pytest.approx(23 / 30 + 0.2, abs=1e-3)
    last = lines[-1]["objects"][0]
    assert (last["x"], last["y"]) == pytest.approx((103, 60), abs=1.5)
    assert np.hypot(*(np.array(last["contours"][0]) - (103, 60)).T) == pytest.approx(22, abs=2.5)
    assert list(clip.parent.iterdir()) == [clip]


def test_a_recording_is_a_complete_run_with_true_times(clip, tmp_path):
    session = new_session(open_feed(clip), boxes=[BOX])
    session.record(tmp_path / "run")
    times = [update.shot.time for update in session.updates()]
    run = Run(tmp_path / "run")
    assert run.complete and len(run.masks) == len(times) and run.record["network"] is False
    assert [row.time for row in run.rows()] == pytest.approx(times, abs=1e-3)
    assert times_of(tmp_path / "run/overlay.mp4") == pytest.approx(times, abs=1e-3)
    with run.open_source() as source:
        assert [frame.time for frame in source] == pytest.approx(times, abs=1e-3)
    assert ShapeModel.load(run.model_path(1)).mean.max() > 0
    with pytest.raises(InputError, match="force"):
        new_session(open_feed(clip)).record(tmp_path / "run")
    with pytest.raises(InputError, match="would be replaced"):
        new_session(open_feed(tmp_path / "run/recorded.mp4")).record(tmp_path / "run", force=True)


def test_a_recording_begun_midway_opens_as_a_project_with_its_outlines(server, tmp_path):
    session = new_session(open_feed(server.url), boxes=[BOX])
    with closing(session.updates()) as updates:
        next(updates)
        session.record(tmp_path / "run")
        shown = [update.results[1].mask for update in islice(updates, 4)]
        session.remove(1)
        list(islice(updates, 3))
    with Project.create(tmp_path / "run.phitrack", tmp_path / "run") as project:
        assert all(np.array_equal(project.mask(1, frame), mask) for frame, mask in enumerate(shown))
        assert project.timeline(1).status[4:].tolist() == [Status.ABSENT] * 3


def test_nothing_is_left_to_compile_once_the_session_is_ready(server):
    script = """
import gc, sys, numba
from phitrack.live import LiveSession, open_feed

def compiled():
    kernels = [each for each in gc.get_objects() if issubclass(type(each), numba.core.dispatcher.Dispatcher)]
    return {(each.__name__, str(types)) for each in kernels for types in each.signatures}

session = LiveSession(open_feed(sys.argv[1]))
updates = session.updates()
next(update for update in updates if session.ready)
before = compiled()
session.add((50, 30, 60, 60))
next(update for update in updates if update.results)
session.teach(1, seconds=1)
while not session.model_of(1):
    session.collector or session.teach(1)
    next(updates)
next(updates).results[1].projection
updates.close()
print(bool(before), compiled() - before)
"""
    done = subprocess.run([sys.executable, "-c", script, server.url], capture_output=True, text=True, timeout=300)
    assert done.stdout == "True set()\n", done.stderr


def test_a_recording_stopped_in_mid_picture_holds_the_frames_that_it_reports(clip, tmp_path):
    session, said = new_session(open_feed(clip), boxes=[BOX]), []

    def backdrop(image):  # It runs after the picture is tracked and before it is recorded, as a key press can.
        session.stop_recording()
        return image.copy()

    session.say, session.backdrop = said.append, backdrop
    session.record(tmp_path / "run")
    list(session.updates())
    assert len(Run(tmp_path / "run").masks) == 1 and said[0].startswith("Recorded 1 ")


def test_a_recording_that_fails_is_an_error(clip, tmp_path, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(recording.VideoWriter, "write", disk_full)
    session = new_session(open_feed(clip), boxes=[BOX])
    session.record(tmp_path / "run")
    with pytest.raises(InputError, match="No space left"):
        list(session.updates())


def test_a_password_reaches_no_output_through_a_cut_and_a_reconnection(server, tmp_path):
    server.authorization = "Basic " + base64.b64encode(b"admin:hunter2").decode()
    with headless(f"http://admin:hunter2@{server.address}/video?key=hunter2", "--out", tmp_path / "run") as process:
        printed = [process.stdout.readline() for _ in range(5)]
        server.state = "unplugged"
        printed.append(process.stderr.readline())
        assert "Trying again" in printed[-1]
        server.state = "on"
        until(lambda: printed.append(process.stderr.readline()) or printed[-1].endswith(": connected\n"))
        process.send_signal(signal.SIGINT)
        printed += process.communicate(timeout=120)
    assert process.returncode == 0 and "hunter2" not in "".join(printed)
    assert not any(b"hunter2" in path.read_bytes() for path in (tmp_path / "run").rglob("*") if path.is_file())
    assert Run(tmp_path / "run").complete and np.diff(times_of(tmp_path / "run/overlay.mp4")).max() > 0.5


def test_a_wrong_password_is_one_line_without_it(cli, server):
    server.authorization = "Basic other"
    done = cli(
        "live",
        f"http://admin:hunter2@{server.address}/",
        "--headless",
        "--box",
        BOX_TEXT,
        "--config",
        "fast",
        fails=True,
    )
    assert done.stderr.count("\n") == 1 and "401" in done.stderr and "hunter2" not in done.stderr


def test_what_was_recorded_plays_after_a_kill(server, tmp_path):
    with headless(server.url, "--out", tmp_path / "run") as process:
        while json.loads(process.stdout.readline())["time_s"] < 1:
            pass
        until(lambda: process.stdout.readline() and len(list((tmp_path / "run/masks").glob("*.png"))) > 50)
        process.kill()
    assert len(times_of(tmp_path / "run/recorded.mp4")) >= 10
    with (tmp_path / "run/shape.csv").open() as table:
        assert len(list(csv.DictReader(table))) >= 45


def test_an_object_that_leaves_is_lost_then_found_and_a_new_resolution_is_announced(server):
    session, said = new_session(open_feed(server.url), boxes=[BOX]), []
    session.say = said.append
    with closing(session.updates()) as updates:
        first(updates, lambda update: status(update) == "tracked")
        server.image = disc(None)
        lost = json.loads(first(updates, lambda update: status(update) == "lost").json_line())["objects"][0]
        assert lost["x"] is None and lost["contours"] == []
        server.image = disc(40)
        first(updates, lambda update: status(update) == "tracked" and abs(update.results[1].pose.x - 40) < 3)
        server.image = disc(40, (240, 320))
        larger = first(updates, lambda update: update.shot.native_shape == (240, 320) and status(update) == "tracked")
    assert larger.results[1].pose.x == pytest.approx(40, abs=10) and "changed to 320x240" in said[-1]


def test_the_predictor_steps_by_the_time_between_the_pictures_that_were_tracked(clip, monkeypatch):
    intervals, predict = [], PosePredictor.predict
    with closing(new_session(open_feed(clip), boxes=[BOX]).updates()) as updates:
        times = [next(updates).shot.time]
        monkeypatch.setattr(PosePredictor, "predict", lambda *args: intervals.append(args[-1]) or predict(*args))
        times += [update.shot.time for update in updates]
    assert intervals == pytest.approx(np.diff(times)) and max(intervals) > 0.2


def test_a_hidden_background_is_not_recorded(clip, tmp_path):
    session = new_session(open_feed(clip), boxes=[BOX])
    session.backdrop = replaced(np.array([[[0, 0, 255]]], np.uint8))
    session.record(tmp_path / "run")
    list(session.updates())
    for name in ("recorded.mp4", "overlay.mp4"):
        with open_source(tmp_path / "run" / name) as video:
            assert np.abs(video[0].image[:, :40].astype(int) - (0, 0, 255)).max() < 12


def test_blur_keeps_the_object_sharp_even_at_the_frames_edge():
    image = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    shown = composite(image, [Outline.from_polygon([(-20, -20), (50, -20), (50, 50), (-20, 50)])], blurred)
    assert np.array_equal(shown[:45, :45], image[:45, :45])
    assert shown[60:].std() < 0.2 * image.std()


def test_the_webcam_preset_holds_through_a_change_of_exposure():
    scene, tracker = scenes.runner(frames=40, exposure=1, noise=6), Tracker(config="webcam")
    tracker.start(scene[0].image, scene[0].visible())
    assert np.mean([jaccard(tracker.step(shot.image).mask, shot.visible()) for shot in islice(scene, 1, None)]) > 0.7
