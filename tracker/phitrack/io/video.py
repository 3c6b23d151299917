"""Video files: frame n is the nth frame shown, however it is reached."""

from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from phitrack.errors import InputError
from phitrack.io.decoding import Display, decode, open_video, read_packets, seek_packets
from phitrack.io.source import Frame, Source
from phitrack.io.spool import FrameSpool
from phitrack.io.timeline import read_timeline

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
    """Any video that FFmpeg reads. Its header is not trusted: frames are numbered by a `Timeline` of the file.

    A frame is decoded from the keyframe before it, which may be far back. So when the reading goes backward, the frames
    from that keyframe on are put by in a spool, and are not decoded again at each step.
    """

    path: Path

    def __init__(self, path: Path, fps: float | None = None) -> None:
        container, stream = open_video(path)
        frames = decode(stream, read_packets(container, stream))
        if not (head := list(islice(frames, _PROBED_FRAMES))):
            container.close()
            raise InputError(f"{path}: no frame of this video can be decoded")
        self._opened = {0: (container, chain(iter(head), frames))}  # For the first reading that starts at frame 0.
        self._display = Display(path, head[0])
        aspect = stream.sample_aspect_ratio or Fraction(1)
        self.pixel_aspect = 1 / aspect if self._display.transposed else aspect
        self.start_time = float((head[0].pts or 0) * (stream.time_base or 0))  # Of frame 0, on the sound's clock.
        self._timeline = timeline = read_timeline(path, [frame.pts for frame in head])
        super().__init__(path, self._display.shape, fps or timeline.fps)
        self.retimed = fps is not None
        self._parked: deque[_Decoder] = deque(maxlen=1)
        self._spool: FrameSpool | None = None
        self._last_start = 0
        if timeline.broken:
            self._note(f"the file breaks off after frame {len(self) - 1}, at {timeline.times[-1]:.2f} s")
        if timeline.damaged is not None:
            self._damaged(timeline.damaged)

    def __len__(self) -> int:
        return len(self._timeline.times)

    def time(self, index: int) -> float:
        return super().time(index) if self.retimed else self._timeline.times[index]

    def raw(self, index: int) -> np.ndarray:
        [(_, pixels)] = self._read(range(len(self))[index:][:1])
        return pixels

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        for index, pixels in self._read(range(len(self))[start:stop]):
            yield self._frame(index, self.time(index), pixels)

    def close(self) -> None:
        self._parked.clear()
        if opened := self._opened.pop(0, None):
            opened[0].close()
        if self._spool:
            self._spool.close()
            self._spool = None

    def _content(self) -> Iterator[bytes]:
        """The coded pictures: they stay the same when a tag or the sound is changed, and need no decoding."""
        container, stream = open_video(self.path)
        with container:
            yield from map(bytes, read_packets(container, stream))

    def _read(self, wanted: range) -> Iterator[tuple[int, np.ndarray]]:
        """The decoder is parked afterwards, as the next reading often goes on from there."""
        try:
            decoder = self._parked.pop()
        except IndexError:
            decoder = None
        for index in wanted:
            pixels = spool.get(index) if (spool := self._spool) else None
            if pixels is None:
                key = self._key_before(index)
                if decoder is None or not key - 1 <= decoder.at <= index:
                    decoder = self._restart(key, index)
                pixels = self._advance(decoder, index, key)
            yield index, pixels
        if decoder:
            self._parked.append(decoder)

    def _key_before(self, index: int) -> int:
        return self._timeline.keys[bisect_right(self._timeline.keys, index) - 1]

    def _restart(self, key: int, start: int) -> _Decoder:
        last, self._last_start = self._last_start, start
        if self.spools and key + _SHORT_RUN_UP < start < last <= start + _STEP_BACK:
            if not (spool := self._spool) or spool.first != key:
                self.close()
                spool = self._spool = FrameSpool(self.shape + self._display.channels, self._display.dtype, key)
            start = max(key, start - spool.capacity + 1)
        return _Decoder(self._decode_from(start), start - 1)

    def _advance(self, decoder: _Decoder, index: int, key: int) -> np.ndarray:
        while decoder.at < index:
            decoder.at, decoder.frame = next(decoder.frames)
            if (spool := self._spool) and spool.first == key:
                spool.put(decoder.at, pixels := self._display.pixels(decoder.frame, decoder.reformatter))
                if decoder.at == index:
                    return pixels
        assert decoder.frame is not None
        return self._display.pixels(decoder.frame, decoder.reformatter)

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
        timeline = self._timeline
        key, retreat = bisect_right(timeline.keys, start) - 1, 1
        while True:
            with closing(self._decode_key(timeline.keys[max(key, 0)], start)) as decoded:
                first = next(decoded, None)
                if key <= 0 or (first and first[0] <= start):
                    yield from [first] if first else []
                    yield from decoded
                    return
            key, retreat = key - retreat, retreat * 2

    def _decode_key(self, key: int, start: int) -> Decoded:
        numbers = self._timeline.numbers
        opened = self._opened.pop(start, None)
        container, frames = opened or self._open_at(key, start)
        with container:
            if numbers:
                yield from ((numbers[frame.pts], frame) for frame in frames if frame.pts in numbers)
            else:
                yield from enumerate(frames)

    def _open_at(self, key: int, start: int) -> tuple[InputContainer, Iterator[av.VideoFrame]]:
        container, stream = open_video(self.path)
        timeline, packets = self._timeline, read_packets(container, stream)
        if key:
            packets = seek_packets(container, stream, timeline.stamps[key], timeline.marks)
        if stream.codec_context.name == "h264":
            packets = _hurried(packets, stream, timeline.numbers, start)
        return container, decode(stream, packets)


def _hurried(
    packets: Iterator[av.Packet], stream: av.VideoStream, numbers: dict[int | None, int], start: int
) -> Iterator[av.Packet]:
    """On the way to `start`, let the decoder skip the frames that no other frame refers to."""
    for packet in packets:
        stream.codec_context.skip_frame = "NONREF" if numbers.get(packet.pts, start) < start - 1 else "DEFAULT"
        yield packet
