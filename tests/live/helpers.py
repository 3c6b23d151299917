"""A camera-like stream on loopback, and a picture that is easy to track."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from phitrack.live import LiveSession, capture
from phitrack.settings import load_settings

BOX = (50, 30, 60, 60)


def new_session(feed, boxes=()):
    """With the `webcam` preset, less the network."""
    return LiveSession(feed, config=load_settings("webcam", ["network.enabled=false"]), boxes=boxes)


def disc(x=80, shape=(120, 160)):
    """A red disc on a mottled ground; with x=None, the ground alone."""
    image = cv2.resize(np.random.default_rng(0).integers(60, 120, (30, 40, 3), np.uint8), shape[::-1])
    if x is not None:
        scale = shape[1] / 160
        cv2.circle(image, (round(x * scale), shape[0] // 2), round(22 * scale), (230, 40, 40), -1)
    return image


def until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.01)


class CameraServer(ThreadingHTTPServer):
    """Serves `image` as Motion JPEG, as network cameras do. `state` is "on", "stalled" or "unplugged"."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.image, self.state, self.connections, self.authorization = disc(), "on", 0, None
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}/video"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.state = "unplugged"
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up is no error."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if server.authorization and self.headers["Authorization"] != server.authorization:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return
        server.connections += 1
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        while server.state != "unplugged":
            if server.state == "on":
                jpeg = cv2.imencode(".jpg", server.image[..., ::-1])[1].tobytes()
                header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(header.encode() + jpeg + b"\r\n")
            time.sleep(1 / 30)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(capture, "RETRY_S", 0.05)
    with CameraServer() as running:
        yield running
