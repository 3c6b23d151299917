import socket
from contextlib import closing

import numpy as np
import pytest

from live.helpers import disc, until
from phitrack.errors import InputError
from phitrack.live import cameras, capture, feeds, list_cameras, open_feed
from phitrack.live.capture import Capture


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(capture, "RETRY_S", 0.05)


def started(feed, **options):
    running = Capture(feed, **options)
    running.start()
    return closing(running)


class Numbered:
    name, finite = "numbered", True

    def frames(self):
        return ((np.full((4, 4), n, np.uint8), n / 100) for n in range(10))


def test_a_slow_reader_gets_the_newest_picture_and_the_rest_count_as_dropped():
    with started(Numbered()) as running:
        until(lambda: running.ended)
        shot = running.take(0)
        assert (shot.index, shot.image[0, 0], running.dropped) == (9, 9, 9)
        assert shot.time == pytest.approx(0.09)
        assert running.take(0) is None


def test_time_runs_on_when_a_file_loops():
    with started(Numbered(), loop=True) as running:
        shots = [running.take(30) for _ in range(25)]
    assert shots[-1].index >= 24
    assert np.all(np.diff([shot.time for shot in shots]) > 0)


def test_a_held_file_waits_on_its_first_frame():
    with closing(Capture(Numbered())) as running:
        running.hold(True)
        running.start()
        assert running.take(30).index == 0
        assert running.take(0.1) is None
        running.hold(False)
        assert running.take(30).index > 0


def test_a_stream_reconnects_after_it_is_cut(server):
    with started(open_feed(server.url)) as running:
        assert np.abs(running.take(30).image.astype(int) - disc()).mean() < 5
        server.state = "unplugged"
        until(lambda: "Trying again" in running.problem)
        assert server.address in running.problem
        server.state = "on"
        until(lambda: not running.problem)
        assert server.connections > 1


def test_a_stalled_stream_is_reported_then_dropped_and_reopened(server, monkeypatch):
    monkeypatch.setattr(capture, "STALL_S", 0.2)
    monkeypatch.setattr(feeds, "STREAM_TIMEOUT_S", 1.5)
    with started(open_feed(server.url)) as running:
        before = running.take(30)
        server.state = "stalled"
        until(lambda: "stalled" in running.problem)
        until(lambda: server.connections > 1)
        running.take(0)
        server.state = "on"
        assert running.take(30).time - before.time > 1


def test_pictures_keep_their_first_size_when_the_resolution_changes(server):
    with started(open_feed(server.url)) as running:
        running.take(30)
        server.image = disc(shape=(180, 320))
        until(lambda: running.latest.native_shape == (180, 320))
        image = running.latest.image
    assert image.shape == (120, 160, 3)
    assert not image[:15].any() and not image[105:].any() and image[15:105].all(axis=(1, 2)).any()


def test_a_refused_connection_is_named_without_its_password():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError) as refusal:
            next(open_feed(f"rtsp://admin:hunter2@{address}/main").frames())
    assert str(refusal.value) == f"rtsp://{address}: Connection refused"
    assert refusal.value.__suppress_context__


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://admin:hunter2@camera.example:554/main", "rtsp://camera.example:554"),
        ("rtsp://admin:hun@ter2@camera.example/main", "rtsp://camera.example"),
        ("http://camera.example/video.cgi?user=admin&pwd=hunter2", "http://camera.example"),
        ("rtsp://[::1]:554/user=admin_password=hunter2", "rtsp://[::1]:554"),
        ("rtsp://admin:12/hunter2@camera.example/main", "rtsp://…"),
        ("http://camera.example/?pwd=hun@ter2", "http://…"),
        ("rtsp://admin:hunter2", "rtsp://…"),
    ],
)
def test_a_streams_name_never_holds_a_password(url, name):
    assert feeds.public_name(url) == name


def test_a_mistyped_url_is_not_repeated():
    with pytest.raises(InputError, match="begins like rtsp://") as refusal:
        open_feed("rtsp:/admin:hunter2@camera.example")
    assert "hunter2" not in str(refusal.value)


class FakeCamera:
    def __init__(self, pictures):
        self.pictures, self.asked, self.released = list(pictures), {}, False

    def set(self, key, value):
        self.asked[key] = value

    def read(self):
        return (True, self.pictures.pop(0)) if self.pictures else (False, None)

    def release(self):
        self.released = True


@pytest.fixture
def plug_in(monkeypatch, tmp_path):
    """A Linux machine without cameras, and a way to give it one."""
    monkeypatch.setattr(cameras.sys, "platform", "linux")
    monkeypatch.setattr(cameras, "DEVICES", tmp_path)
    monkeypatch.setattr(cameras, "DEVICE_NAMES", tmp_path / "sys")
    connected = {}
    monkeypatch.setattr(cameras.cv2, "VideoCapture", lambda index, _: connected.get(index, FakeCamera([])))

    def plug(index, pictures):
        for kind in (0, 1):  # pictures, then metadata
            node = tmp_path / f"sys/video{index + kind}"
            node.mkdir(parents=True, exist_ok=True)
            (node / "name").write_text("Desk camera\n")
            (node / "index").write_text(f"{kind}\n")
        (tmp_path / f"video{index}").touch()
        dark = [np.zeros_like(picture) for picture in pictures[:1]] * cameras.SETTLING_FRAMES
        connected[index] = FakeCamera(dark + pictures)
        return connected[index]

    return plug


def test_the_first_camera_gives_rgb_until_it_is_unplugged(plug_in):
    camera = plug_in(2, [disc()[..., ::-1].copy()])
    assert list_cameras() == {2: "Desk camera"}
    frames = open_feed(None, size=(640, 480)).frames()
    assert np.array_equal(next(frames)[0], disc())
    with pytest.raises(InputError, match="camera 2: was unplugged"):
        next(frames)
    assert camera.released and camera.asked[cameras.cv2.CAP_PROP_FRAME_WIDTH] == 640


def test_a_missing_a_busy_and_a_forbidden_camera_are_told_apart(plug_in, monkeypatch):
    def refusal(index):
        with pytest.raises(InputError) as caught:
            next(open_feed(index).frames())
        return str(caught.value)

    assert "no camera is connected" in refusal(None)
    plug_in(2, [])
    assert "the cameras are 2 (Desk camera)" in refusal(0)
    assert "another program" in refusal(2)
    monkeypatch.setattr(cameras.os, "access", lambda *_: False)
    assert "no permission" in refusal(2)


def test_a_camera_that_is_plugged_in_later_is_picked_up(plug_in):
    with started(open_feed(0)) as running:
        until(lambda: "not found" in running.problem)
        plug_in(0, [disc()])
        assert running.take(30).index == 0


def test_a_camera_is_asked_for_mjpg_both_first_and_last(plug_in, monkeypatch):
    camera, asked = plug_in(0, [disc()]), []
    monkeypatch.setattr(camera, "set", lambda *setting: asked.append(setting))
    next(open_feed(0, (640, 480), fps=60).frames())
    cv2 = cameras.cv2
    codec, size = (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")), [(3, 640), (4, 480)]
    assert asked == [codec, (cv2.CAP_PROP_FPS, 60), *size, codec]
