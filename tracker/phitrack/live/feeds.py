"""Where live pictures come from: a camera, a network stream or a file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import av
import numpy as np

from phitrack.errors import InputError
from phitrack.io import open_source
from phitrack.io.decoding import converting
from phitrack.limits import check_frame_size
from phitrack.live.cameras import DEFAULT_RATE, DEFAULT_SIZE, CameraFeed, list_cameras

STREAM_TIMEOUT_S = 5.0
# FFmpeg would spend up to 5 s studying a stream, and RTSP over UDP smears the picture whenever a packet is lost.
STREAM_OPTIONS = {"analyzeduration": "300000", "rtsp_flags": "prefer_tcp"}


class Feed(Protocol):
    """A source of live pictures."""

    @property
    def name(self) -> str:
        """What messages and recordings call it. It never holds a password."""

    @property
    def finite(self) -> bool:
        """Whether running out of pictures is its natural end, and no reason to reconnect."""

    def frames(self) -> Iterator[tuple[np.ndarray, float | None]]:
        """Connect, and yield RGB or grey pictures, each with its time in seconds if it has to be paced.

        Raises `InputError` when the connection fails.
        """


def open_feed(source: str | int | Path | None, size: tuple[int, int] = DEFAULT_SIZE, fps: float | None = None) -> Feed:
    """The feed for a `source`: a camera's index or device, a stream's URL or a file; by default, the first camera.

    A camera is asked for the `size` (width, height) and the rate `fps`. A file is played at `fps`, if that is given.
    """
    text = str(min(list_cameras(), default=0) if source is None else source).strip()
    if text.isdecimal() and len(text) <= 3:
        return CameraFeed(int(text), size, fps or DEFAULT_RATE)
    if re.match(r"[A-Za-z][\w+.-]+://", text):
        if fps is not None:
            raise InputError(f"`fps` {fps:g}: a stream sets its own pace")
        return StreamFeed(text)
    if text.startswith(("/dev/video", "/dev/v4l/")):
        return CameraFeed(text, size, fps or DEFAULT_RATE)
    if re.search("[@=]", text) and not Path(text).exists():
        # Probably a mistyped URL, so it is not repeated.
        raise InputError("the source is not a file, and a stream's URL begins like rtsp:// or http://")
    return FileFeed(Path(text), fps)


class FileFeed:
    """The file at `path`, played at its own pace, or at `fps`."""

    finite = True

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.name, self.path, self._fps = path.name, path, fps
        with open_source(path, fps=fps):  # refuse a bad file now, not later on the capture thread
            pass

    def frames(self) -> Iterator[tuple[np.ndarray, float]]:
        """See `Feed`."""
        with open_source(self.path, fps=self._fps) as source:
            for frame in source.frames():
                yield frame.image, frame.time


class StreamFeed:
    """The stream at a `url` that FFmpeg reads."""

    finite = False

    def __init__(self, url: str) -> None:
        self.name, self._url = public_name(url), url

    def frames(self) -> Iterator[tuple[np.ndarray, float | None]]:
        """See `Feed`."""
        try:
            with av.open(
                self._url, container_options=STREAM_OPTIONS, timeout=STREAM_TIMEOUT_S, metadata_errors="ignore"
            ) as container:
                if not container.streams.video:
                    raise InputError(f"{self.name}: the stream has no video")
                # A served file and HLS arrive in bursts. Anything else sets its own pace, and waiting would be lag.
                paced = bool(container.duration) or container.format.name == "hls"
                for frame in _decode(container):
                    check_frame_size(self.name, frame.height, frame.width)
                    with converting(self.name, frame):
                        image = frame.to_ndarray(format="rgb24")
                    yield image, frame.time if paced else None
        except (av.FFmpegError, OSError) as error:
            # PyAV's own message, and so its traceback, holds the whole URL.
            silent = isinstance(error, av.ExitError | TimeoutError)
            cause = f"no answer for {STREAM_TIMEOUT_S:g} s" if silent else error.strerror
            raise InputError(f"{self.name}: {cause}") from None
        raise InputError(f"{self.name}: the stream has ended")


def _decode(container: av.container.InputContainer) -> Iterator[av.VideoFrame]:
    for packet in container.demux(container.streams.video[0]):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            continue  # joining mid-stream, or a damaged packet: the next keyframe mends it


def public_name(url: str) -> str:
    """Only the scheme, host and port: cameras also take passwords and keys in the path and the query."""
    scheme, _, rest = url.partition("://")
    # An @ after the first / ? or # may end a password that holds those, so then nothing is known to be the host.
    address = re.fullmatch(r"(?:[^/?#]*@)?((?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d+)?)(?:[/?#][^@]*)?", rest)
    return f"{scheme}://{address[1] if address else '…'}"
