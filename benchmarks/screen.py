"""What the benchmarks of the windows share."""

import multiprocessing
import os
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QLabel

from phitrack import scenes
from phitrack.io import write_labels

SCENE_FRAMES = 16
VIEW = (1000, 562)  # about the size at which the windows show a picture


class Case(NamedTuple):
    height: int
    objects: int
    frames: int

    def __str__(self) -> str:
        return f"{self.height}p, {self.objects} object{'s' * (self.objects > 1)}"

    def film(self, folder: Path) -> None:
        """Write `clip.mp4`, a generated scene played to and fro at 30 frames a second, and its `first.png`."""
        shape = self.height, self.height * 8 // 9 * 2
        if self.objects == 1:
            scene = scenes.runner(SCENE_FRAMES, shape)
        else:
            scene = scenes.match(self.objects, SCENE_FRAMES, shape)
        write_labels(folder / "first.png", scene[0].labels)
        planes = [cv2.cvtColor(shot.image, cv2.COLOR_RGB2YUV_I420) for shot in scene]
        planes += planes[-2:0:-1]
        with av.open(str(folder / "clip.mp4"), "w") as file:  # With B-frames, and a keyframe every 250 frames.
            stream = file.add_stream("libx264", 30, {"preset": "superfast"})
            stream.height, stream.width = shape
            for frame in range(self.frames):
                file.mux(stream.encode(av.VideoFrame.from_ndarray(planes[frame % len(planes)], "yuv420p")))
            file.mux(stream.encode())


class Viewer(QLabel):
    """The least that a window can do: OpenCV scales a picture and draws thin outlines on it, and a label shows it."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(*VIEW)
        self.show()

    def draw(self, image: np.ndarray, contours: list[np.ndarray]) -> None:
        shown, scale = cv2.resize(image, VIEW), VIEW[0] / image.shape[1]
        cv2.polylines(shown, [(scale * line).astype(np.int32) for line in contours], True, (0, 0, 255), 2, cv2.LINE_AA)
        self.setPixmap(QPixmap.fromImage(QImage(shown, *VIEW, QImage.Format.Format_BGR888)))
        self.repaint()


def apart(work: Callable[..., object], *args: object) -> object:
    """In a new process, so that its start is cold and its memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *args).result()


def need_display() -> None:
    """On a Linux machine without a display, start this script again under Xvfb."""
    if sys.platform == "linux" and not os.getenv("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "xcb"
        os.execvp("xvfb-run", ["xvfb-run", "-a", "-s", "-screen 0 1440x900x24 -noreset", sys.executable, *sys.argv])


def wait(seconds: float) -> None:
    """Run Qt's event loop. Unlike `QTest.qWait`, this neither sleeps between events nor holds Python's lock."""
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def until(condition: Callable[[], object]) -> None:
    while not condition():
        wait(0.002)
