"""Video files: frame n is the nth frame shown, however it is reached."""

from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from phitrack.errors import InputError
from phitrack.io.decoding import FrameConverter, decode, open_video, read_packets, seek_packets
from phitrack.io.frame_spool import FrameSpool
from phitrack.io.source import Frame, Source
from phitrack.io.video_index import read_index

Decoded = Generator[tuple[int, av.VideoFrame], None, None]
_PROBED_FRAMES = 4
_STEP_BACK = 64  # Frames. A reading that starts no farther than this before the last one is going backward.
_SHORT_RUN_UP = 32  # So few frames from a keyframe are as quickly decoded again.


@dataclass
class _Decoder:
    frames: Decoded
    at: int  # The number of `frame`.
    frame: av.VideoFrame | None = None
    reformatter: VideoReformatter = field(default_factory=VideoReformatter)


class VideoSource(Source):
    """The video `path`, at its own timing or at `fps`. Frames are numbered by a `VideoIndex`, not by the header.

    A frame is decoded from the keyframe before it, which may be far back. So when the reading goes backward, the frames
    from that keyframe on are cached in a temporary file, and are not decoded again at each step.
    """

    path: Path

    def __init__(self, path: Path, fps: float | None = None) -> None:
        container, stream = open_video(path)
        with container:
            head = list(islice(decode(stream, read_packets(container, stream)), _PROBED_FRAMES))
            aspect, unit = stream.sample_aspect_ratio or Fraction(1), stream.time_base or 0
        if not head:
            raise InputError(f"{path}: no frame of this video can be decoded")
        self._converter = FrameConverter(path, head[0])
        self.pixel_aspect = 1 / aspect if self._converter.transposed else aspect
        self.start_time = float((head[0].pts or 0) * unit)  # Of frame 0, on the sound's clock.
        self._index = index = read_index(path, [frame.pts for frame in head])
        super().__init__(path, self._converter.shape, fps or index.fps)
        self.retimed = fps is not None
        self._idle: deque[_Decoder] = deque(maxlen=1)
        self._spool: FrameSpool | None = None
        self._spooled = range(0)
        self._last_start = 0
        if index.broken:
            self._note(f"the file breaks off after frame {len(self) - 1}, at {index.times[-1]:.2f} s")
        if index.damaged is not None:
            self._damaged(index.damaged)

    def __len__(self) -> int:
        return len(self._index.times)

    def time(self, index: int) -> float:
        """The seconds from frame 0 to frame `index`."""
        return super().time(index) if self.retimed else self._index.times[index]

    def raw(self, index: int) -> np.ndarray:
        """The stored pixels of frame `index`."""
        [(_, pixels)] = self._read(range(len(self))[index:][:1])
        return pixels

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Frames `start` to `stop - 1`, as far as they exist, through a decoder of their own."""
        for index, pixels in self._read(range(len(self))[start:stop]):
            yield self._frame(index, self.time(index), pixels)

    def close(self) -> None:
        """Close the idle decoder and delete the cached frames."""
        self._idle.clear()
        if self._spool:
            self._spool.close()
            self._spool = None

    def _content(self) -> Iterator[bytes]:
        """The coded pictures: they stay the same when a tag or the sound is changed, and need no decoding."""
        container, stream = open_video(self.path)
        with container:
            yield from map(bytes, read_packets(container, stream))

    def _read(self, wanted: range) -> Iterator[tuple[int, np.ndarray]]:
        """The decoder is kept afterwards, as the next reading often goes on from there."""
        try:
            decoder = self._idle.pop()
        except IndexError:
            decoder = None
        backward = wanted.start < self._last_start <= wanted.start + _STEP_BACK
        self._last_start = wanted.start
        for index in wanted:
            pixels = spool.get(index) if (spool := self._spool) else None
            if pixels is None:
                key = self._index.keys[bisect_right(self._index.keys, index) - 1]
                if decoder is None or not key - 1 <= decoder.at <= index:
                    spooled = backward and self.spools and index > key + _SHORT_RUN_UP
                    start = self._spool_up_to(index, key) if spooled else index
                    decoder = _Decoder(self._decode_from(start), start - 1)
                pixels = self._advance(decoder, index)
            yield index, pixels
        if decoder:
            self._idle.append(decoder)

    def _spool_up_to(self, index: int, key: int) -> int:
        """Have the frames from `key` to `index` cached as they are decoded, and give the first that fits."""
        self.close()
        self._spool = FrameSpool(self.shape + self._converter.channels, self._converter.dtype)
        self._spooled = range(max(key, index - self._spool.capacity + 1), index + 1)
        return self._spooled.start

    def _advance(self, decoder: _Decoder, index: int) -> np.ndarray:
        while decoder.at < index:
            decoder.at, decoder.frame = next(decoder.frames)
            if (spool := self._spool) and decoder.at in self._spooled:
                spool.put(decoder.at, self._converter.pixels(decoder.frame, decoder.reformatter))
        assert decoder.frame is not None
        return self._converter.pixels(decoder.frame, decoder.reformatter)

    def _decode_from(self, start: int) -> Decoded:
        """Every frame from `start` on. Where one is damaged, the one before stands in, as in a player."""
        expected, shown = start, None
        with closing(self._decode_around(start)) as decoded:
            for index, frame in decoded:
                if index >= expected:
                    for missing in range(expected, index):
                        yield missing, self._stand_in(missing, shown or frame)
                    if frame.is_corrupt:
                        self._damaged(index)
                    yield index, frame
                    expected = index + 1
                shown = frame
        if shown is None:
            raise InputError(f"{self.path}: the file has changed since it was opened")
        for missing in range(expected, len(self)):
            yield missing, self._stand_in(missing, shown)

    def _stand_in(self, index: int, frame: av.VideoFrame) -> av.VideoFrame:
        self._damaged(index)
        return frame

    def _damaged(self, index: int) -> None:
        if not any("damaged" in note for note in self.notes):
            self._note(f"the picture is damaged at frame {index}, and perhaps later; it is read as a player shows it")

    def _decode_around(self, start: int) -> Decoded:
        """Numbered frames from `start` or before. A seek can land late; then an earlier keyframe is tried."""
        keys = self._index.keys
        key, retreat = bisect_right(keys, start) - 1, 1
        while True:
            with closing(self._decode_key(keys[max(key, 0)], start)) as decoded:
                first = next(decoded, None)
                if key <= 0 or (first and first[0] <= start):
                    yield from [first] if first else []
                    yield from decoded
                    return
            key, retreat = key - retreat, retreat * 2

    def _decode_key(self, key: int, start: int) -> Decoded:
        container, stream = open_video(self.path)
        with container:
            numbers, packets = self._index.numbers, read_packets(container, stream)
            if key:
                packets = seek_packets(container, stream, self._index.stamps[key], self._index.checksums)
            if stream.codec_context.name == "h264":
                packets = _skip_nonref_frames(packets, stream, numbers, start)
            frames = decode(stream, packets)
            if numbers:
                yield from ((numbers[frame.pts], frame) for frame in frames if frame.pts in numbers)
            else:
                yield from enumerate(frames)


def _skip_nonref_frames(
    packets: Iterator[av.Packet], stream: av.VideoStream, numbers: dict[int | None, int], start: int
) -> Iterator[av.Packet]:
    """On the way to `start`, let the decoder skip the frames that no other frame refers to."""
    for packet in packets:
        stream.codec_context.skip_frame = "NONREF" if numbers.get(packet.pts, start) < start - 1 else "DEFAULT"
        yield packet
