"""PyAV's containers and frames, made safe to open and turned the way a player shows them."""

import errno
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from phitrack.errors import InputError
from phitrack.limits import MAX_FRAME_PIXELS, check_frame_size

# macOS 13 has only PyAV 15, which crashes on options for probing, and always converts on one thread.
_PYAV_15 = av.__version__.startswith("15.")
_PROBING = {} if _PYAV_15 else {"max_pixels": str(MAX_FRAME_PIXELS)}
_ONE_THREAD: dict[str, Any] = {} if _PYAV_15 else {"threads": 1}
_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf"}  # FFmpeg would draw a text file as a film.
_RARE_MATRICES = {
    8: "YCgCo",
    10: "BT.2020 constant luminance",
    11: "SMPTE 2085",
    14: "ICtCp",
    16: "YCgCo-Re",
    17: "YCgCo-Ro",
}


def open_video(path: Path) -> tuple[InputContainer, av.VideoStream]:
    """The file at `path` and its main video stream. Neither its name nor a playlist in it can reach the network."""
    name, local = f"file:{path.absolute()}", {"protocol_whitelist": "file"}
    try:
        container = av.open(name, options=_PROBING, container_options=local, metadata_errors="ignore")
    except av.FFmpegError as error:
        raise InputError(f"{path}: {_why_unreadable(path, error)}") from None
    try:
        cover = av.stream.Disposition.attached_pic
        streams = [stream for stream in container.streams.video if not stream.disposition & cover]
        if not streams or container.format.name in _TEXT_FORMATS:
            raise InputError(f"{path}: there is no video in this file")
        if not (streams := [stream for stream in streams if stream.codec_context]):
            raise InputError(f"{path}: there is no decoder for this video's codec")
        stream = max(streams, key=lambda stream: stream.width * stream.height)
        check_frame_size(path, stream.height, stream.width)
    except InputError:
        container.close()
        raise
    stream.thread_type = "AUTO"
    stream.codec_context.options = {"max_pixels": str(MAX_FRAME_PIXELS)}
    return container, stream


def _why_unreadable(path: Path, error: av.FFmpegError) -> str:
    with path.open("rb") as file:
        if file.read(8)[4:] == b"ftyp":
            return "the file's index is missing or damaged, as when a recording or a copy is cut short"
    return f"not a video, or a damaged one ({error.strerror})"


def read_packets(container: InputContainer, stream: av.stream.Stream) -> Iterator[av.Packet]:
    """The packets of `stream`, as far as `container` can be read."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.FFmpegError as error:
        if isinstance(error, OSError) and not isinstance(error, av.error.EOFError) and error.errno != 5:
            raise


def checksum(packet: av.Packet) -> int:
    """A number that tells a keyframe's `packet` from any other."""
    return zlib.crc32(memoryview(packet)[-4096:], packet.size)


def seek_packets(
    container: InputContainer, stream: av.VideoStream, stamp: int, checksums: Mapping[int | None, int]
) -> Iterator[av.Packet]:
    """The packets of `stream` in `container`, from a keyframe before or after the timestamp `stamp`.

    In some formats timestamps are counted or guessed, and a seek changes them. So a keyframe counts only if it has the
    timestamp that `checksums` found for it when the file was read from the start. A seek that fails gives none.
    """
    try:
        container.seek(stamp, stream=stream)
    except av.FFmpegError:
        return iter(())
    return dropwhile(lambda packet: checksums.get(packet.pts) != checksum(packet), read_packets(container, stream))


def decode(stream: av.VideoStream, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
    """The frames of the `packets` of `stream`, in the order shown. Like a player, this skips what is damaged."""
    cut_short = None
    for packet in packets:
        # A partial packet is decoded only if more follow: at the end, its error would cost the frames before it.
        for whole in filter(None, (cut_short, None if packet.is_corrupt else packet)):
            yield from _decode(stream, whole)
        cut_short = packet if packet.is_corrupt else None
    yield from _decode(stream, None)


def _decode(stream: av.VideoStream, packet: av.Packet | None) -> list[av.VideoFrame]:
    try:
        return stream.codec_context.decode(packet)
    except MemoryError:
        raise
    except av.FFmpegError:
        return []


@contextmanager
def converting(name: object, frame: av.VideoFrame) -> Iterator[None]:
    """Say why `frame` of the source `name` cannot be converted, where FFmpeg says only "Operation not supported"."""
    try:
        if _PYAV_15 and frame.colorspace in _RARE_MATRICES:  # It would take them for BT.601.
            raise av.FFmpegError(errno.ENOTSUP, "not supported")
        yield
    except MemoryError:
        raise
    except av.FFmpegError:
        matrix = _RARE_MATRICES.get(frame.colorspace)
        kind = f"in the {matrix} colour space" if matrix else f"as {frame.format.name} with these colour tags"
        raise InputError(
            f"{name}: its pictures are stored {kind}, which cannot be converted to RGB; encode the video as BT.709"
        ) from None


class FrameConverter:
    """Turns the frames of the video `path` into upright arrays of the size and kind of its `first` frame."""

    def __init__(self, path: Path, first: av.VideoFrame) -> None:
        self._path = path
        self._size = first.width, first.height
        grey = first.format.name.startswith(("gray", "mono"))
        deep = grey and first.format.components[0].bits > 8
        self._format = "gray16le" if deep else "gray" if grey else "rgb24"
        self.channels, self.dtype = () if grey else (3,), np.uint16 if deep else np.uint8
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        # The matrix shows the stored point (x, y) at (ax + cy, bx + dy).
        self.transposed = abs(b) > abs(a)
        flips = (c < 0, b < 0) if self.transposed else (a < 0, d < 0)
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get(flips)
        self.shape = self._size if self.transposed else self._size[::-1]

    def pixels(self, frame: av.VideoFrame, reformatter: VideoReformatter) -> np.ndarray:
        """`frame` as an array. Each thread brings its own `reformatter`."""
        with converting(self._path, frame):
            pixels: np.ndarray = reformatter.reformat(frame, *self._size, self._format, **_ONE_THREAD).to_ndarray()
        if self.transposed:
            pixels = cv2.transpose(pixels)
        return np.ascontiguousarray(pixels) if self._flip is None else cv2.flip(pixels, self._flip)
