"""H.264 files that a browser plays, with each frame at its own time."""

import heapq
import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np

from phitrack.io.overlay import canvas_of
from phitrack.io.sound import Sound, add_sound

TICK = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg's number for the matrix that OpenCV converts with.


class VideoWriter:
    """Writes uint8 frames of `shape`, RGB or grey, to `path`, in fragments, so that the file plays even after a kill.

    `fps` is the nominal rate, and `pixel_aspect` a pixel's width over its height. A lower `crf` gives a better picture
    and a larger file.
    """

    def __init__(
        self,
        path: str | Path,
        shape: tuple[int, ...],
        fps: float,
        *,
        crf: int = 25,
        pixel_aspect: Fraction = Fraction(1),
    ) -> None:
        self._shape, self._fps = tuple(shape[:2]), fps
        options = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}
        self._container = av.open(f"file:{Path(path).absolute()}", "w", "mp4", container_options=options)
        # Without B-frames, files can be joined end to end. Sub-pixel motion halves the quickest preset's files.
        encoding = {"preset": "ultrafast", "crf": str(crf), "bf": "0", "x264-params": "subme=1"}
        rate = Fraction(min(max(fps, 1), 1000)).limit_denominator(1001)
        self._stream = self._container.add_stream("libx264", rate, encoding, time_base=TICK)
        codec = self._stream.codec_context
        codec.height, codec.width = (side + side % 2 for side in self._shape)  # Browsers need 4:2:0, so even sides.
        codec.time_base, codec.sample_aspect_ratio = TICK, pixel_aspect
        codec.colorspace, codec.color_range = _BT601, av.video.reformatter.ColorRange.MPEG
        codec.thread_type, codec.thread_count = "FRAME", 1 + (codec.height * codec.width > 2**20)
        self._count, self._origin, self._last = 0, 0.0, -1

    def write(self, image: np.ndarray, time: float | None = None) -> None:
        """Add `image`. `time` is in seconds on any clock: the video starts at the first frame's."""
        if image.shape[:2] != self._shape:
            raise ValueError(f"a frame of shape {image.shape} in a video of shape {self._shape}")
        time = self._count / self._fps if time is None else time
        if self._count == 0:
            self._origin = time
        rgb = image if image.ndim == 3 else canvas_of(image)
        if any(side % 2 for side in self._shape):
            rgb = cv2.copyMakeBorder(rgb, 0, self._shape[0] % 2, 0, self._shape[1] % 2, cv2.BORDER_REPLICATE)
        frame = av.VideoFrame.from_numpy_buffer(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), "yuv420p")  # type: ignore[arg-type]
        frame.pts = self._last = max(round((time - self._origin) / TICK), self._last + 1)
        frame.time_base = TICK
        self._count += 1
        self._mux(self._stream.encode(frame))

    def close(self) -> None:
        """Write the frames that the encoder still holds, and close the file."""
        with self._container:
            if self._count:
                self._count = 0
                self._mux(self._stream.encode(None))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _mux(self, packets: list[av.Packet]) -> None:
        for packet in packets:
            packet.duration = max(round(1 / self._fps / TICK), 1)
            self._container.mux(packet)


def join_videos(parts: Sequence[tuple[Path, float]], path: Path, sound: Sound | None = None) -> None:
    """Copy `parts` and `sound` into the file `path`, which then seeks and streams well.

    Each part is a `VideoWriter`'s file, with the time of its first frame.
    """
    try:
        _join(parts, path, sound)
    except ValueError as error:  # What FFmpeg's complaints about a stream, unlike those about the disk, derive from.
        if sound is None:
            raise
        logging.getLogger("phitrack").warning(f"{sound.path}: its sound cannot be carried over ({error})")
        _join(parts, path, None)


def _join(parts: Sequence[tuple[Path, float]], path: Path, sound: Sound | None) -> None:
    with ExitStack() as files:
        options = {"movflags": "faststart"}
        joined = files.enter_context(av.open(f"file:{path.absolute()}", "w", "mp4", container_options=options))
        with av.open(f"file:{parts[0][0].absolute()}") as first:
            stream = joined.add_stream_from_template(first.streams.video[0])
        tracks = [_pictures(parts, stream), add_sound(joined, sound, files) if sound else iter(())]
        for packet in heapq.merge(*tracks, key=lambda packet: (packet.dts or 0) * packet.time_base):
            joined.mux(packet)


def _pictures(parts: Sequence[tuple[Path, float]], stream: av.VideoStream) -> Iterator[av.Packet]:
    last = -1
    for path, time in parts:
        with av.open(f"file:{path.absolute()}") as part:
            for packet in part.demux(video=0):
                if packet.pts is not None:
                    ticks = round((time - parts[0][1]) / TICK + packet.pts * packet.time_base / TICK)
                    packet.duration = packet.duration or max(ticks - last, 1)  # PyAV 15 reads none from fragments.
                    packet.pts = packet.dts = last = max(ticks, last + 1)
                    packet.stream, packet.time_base = stream, TICK
                    yield packet
