"""A source's sound, carried over to a video made from it."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import av
from av.container import OutputContainer

from phitrack.io.decoding import open_video, read_packets

_BROWSER_CODECS = {"aac", "mp3", "mp3float"}
_RATE = 48_000


class Sound(NamedTuple):
    """A stretch of a video file's sound, in seconds on the file's own clock."""

    path: Path
    start: float
    stop: float


def add_sound(output: OutputContainer, sound: Sound, files: ExitStack) -> Iterator[av.Packet]:
    """Add a stream to `output` for `sound`, if there is any, and give its packets. `files` will close the source.

    The packets are copied if browsers play them, and otherwise encoded as AAC.
    """
    container = files.enter_context(open_video(sound.path)[0])
    source = next((stream for stream in container.streams.audio if stream.codec_context and stream.rate), None)
    if source is None:
        return iter(())
    packets = _within(read_packets(container, source), sound)
    # Other containers frame or time AAC in ways that MP4 does not take as they are.
    if source.codec_context.name in _BROWSER_CODECS and container.format.name.startswith("mov"):
        return _copied(packets, output.add_stream_from_template(source), sound.start)
    return _encoded(packets, output.add_stream("aac", _RATE, layout="stereo"), sound.start)


def _within(packets: Iterator[av.Packet], sound: Sound) -> Iterator[av.Packet]:
    last = None
    timed = (packet for packet in packets if packet.pts is not None)
    for packet in takewhile(lambda packet: (packet.pts or 0) * packet.time_base < sound.stop, timed):
        stamp = packet.pts or 0
        if (stamp + (packet.duration or 0)) * packet.time_base >= sound.start and (last is None or stamp > last):
            last = stamp
            yield packet


def _copied(packets: Iterator[av.Packet], stream: av.AudioStream, start: float) -> Iterator[av.Packet]:
    for packet in packets:
        packet.pts = packet.dts = (packet.pts or 0) - round(start / packet.time_base)
        packet.stream = stream
        yield packet


def _encoded(packets: Iterator[av.Packet], stream: av.AudioStream, start: float) -> Iterator[av.Packet]:
    """The samples run on without a break, from the time of the first."""
    position, form = None, None
    for packet in packets:
        frames: list = []
        with suppress(av.FFmpegError):  # A damaged packet is a click, not a reason to lose the overlay.
            frames = packet.decode()
        for frame in frames:
            if form != (form := (frame.format.name, frame.layout.name, frame.rate)):
                resampler = av.AudioResampler(stream.format, stream.layout, _RATE)
            if position is None:
                position = round(((packet.pts or 0) * packet.time_base - start) * _RATE)
            frame.pts = None
            for block in resampler.resample(frame):
                block.pts, block.time_base = position, Fraction(1, _RATE)
                position += block.samples
                yield from stream.encode(block)
    if position is not None:
        yield from stream.encode(None)
