"""Cameras, through OpenCV's back ends: V4L2 on Linux, AVFoundation on macOS and DirectShow on Windows."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted

from phitrack.errors import InputError

DEVICES = Path("/dev")
DEVICE_NAMES = Path("/sys/class/video4linux")
MOST_CAMERAS = 6
SETTLING_FRAMES = 10  # the first pictures are often black, or badly exposed
DEFAULT_SIZE, DEFAULT_RATE = (1280, 720), 30.0
_MJPG = cv2.VideoWriter.fourcc(*"MJPG")

# V4L2 would wait 10 s for each frame of a hung camera.
os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "3")


def list_cameras() -> dict[int, str]:
    """The name of each camera, by its index."""
    if sys.platform == "linux":
        # A USB camera has a second node, of index 1, that carries metadata and no pictures.
        nodes = [node for node in natsorted(DEVICE_NAMES.glob("video*")) if int((node / "index").read_text()) == 0]
        return {int(node.name.removeprefix("video")): (node / "name").read_text().strip() for node in nodes}
    return {index: f"Camera {index}" for index in range(MOST_CAMERAS) if _connect(index).isOpened()}


@dataclass(frozen=True)
class CameraFeed:
    """A camera by index or by device path. `size` (width, height) and `fps` are wishes: drivers pick the nearest."""

    device: int | str
    size: tuple[int, int] = DEFAULT_SIZE
    fps: float = DEFAULT_RATE
    finite = False

    @property
    def name(self) -> str:
        """See `Feed`."""
        return f"camera {self.device}"

    def frames(self) -> Iterator[tuple[np.ndarray, None]]:
        """See `Feed`. A camera sets its own pace."""
        camera = _connect(self.device)
        try:
            # Uncompressed, 720p at 30 frames a second does not fit through USB 2. V4L2 needs the codec first, or it
            # lowers the rate to fit; DirectShow needs it last, as it forgets it at each later setting.
            camera.set(cv2.CAP_PROP_FOURCC, _MJPG)
            camera.set(cv2.CAP_PROP_FPS, self.fps)
            camera.set(cv2.CAP_PROP_FRAME_WIDTH, self.size[0])
            camera.set(cv2.CAP_PROP_FRAME_HEIGHT, self.size[1])
            camera.set(cv2.CAP_PROP_FOURCC, _MJPG)
            delivered = 0
            while (picture := camera.read())[0]:
                if (delivered := delivered + 1) > SETTLING_FRAMES:
                    yield cv2.cvtColor(picture[1], cv2.COLOR_BGR2RGB), None
        except cv2.error as error:
            raise InputError(f"{self.name}: sent a picture that cannot be decoded") from error
        finally:
            camera.release()
        raise InputError(f"{self.name}: {'was unplugged or has stopped' if delivered else self._diagnose()}")

    def _diagnose(self) -> str:
        """OpenCV reports every failure alike, so ask the system."""
        if sys.platform != "linux":
            return "not found, in use by another program, or not allowed (see Camera in the system's privacy settings)"
        node = DEVICES / f"video{self.device}" if isinstance(self.device, int) else Path(self.device)
        if not node.exists():
            others = ", ".join(f"{index} ({name})" for index, name in list_cameras().items())
            return f"not found; the cameras are {others}" if others else "not found; no camera is connected"
        if not os.access(node, os.R_OK | os.W_OK):
            return f"no permission to use {node}; join the group that owns it, usually 'video'"
        return "gives no picture; another program is probably using it"


def _connect(device: int | str) -> cv2.VideoCapture:
    # Silent, as its warnings would repeat on every retry. OpenCV 4.11 has the function at its top.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    return cv2.VideoCapture(device, cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY)
