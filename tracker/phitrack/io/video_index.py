"""Which frames a video file really holds, and when each is shown."""

import math
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av

from phitrack.io.decoding import checksum, decode, open_video, read_packets, seek_packets

_HIDDEN_FRAMES = {"vp8"}  # Codecs with packets that show nothing, anywhere in the file.
_BROADCAST = {"mpegts", "mpeg"}  # Formats whose clock can jump while the picture runs on.


@dataclass(frozen=True)
class VideoIndex:
    """What is needed to seek to any of a video's frames exactly."""

    stamps: list[int]  # Each frame's timestamp in the file.
    times: list[float]  # Seconds since frame 0, always rising.
    numbers: dict[int | None, int]  # From timestamp to frame number; empty if timestamps are missing or repeat.
    keys: list[int]  # The frames that decoding can start at. The first is 0.
    checksums: dict[int | None, int]  # By timestamp, what identifies each keyframe.
    fps: float  # The mean rate.
    broken: bool  # The file ends before it should.
    damaged: int | None  # About the first frame that the container marks as damaged.


def read_index(path: Path, head: list) -> VideoIndex:
    """Index the video `path` by its packets' timestamps or, where they do not tell its frames, by decoding it all.

    `head` is the timestamps of the first few frames that decoding gives.
    """
    container, stream = open_video(path)
    with container:
        listed: list[int | None] = []
        checksums, corrupt = {}, []
        for packet in read_packets(container, stream):
            if packet.is_corrupt:
                corrupt.append(len(listed))
            if packet.is_keyframe:
                checksums[packet.pts] = checksum(packet)
            if not packet.is_discard:
                listed.append(packet.pts)
        kind, unit = container.format.name, float(stream.time_base or 0)
        rate = float(stream.guessed_rate or stream.average_rate or 25)
        cut_short = packet.is_corrupt or _lacks_its_end(path, kind)
        promised = _promised_end(kind, stream)
        # AVI stores no order of showing, so that of codecs that reorder frames is known only by decoding.
        reordered = kind == "avi" and stream.codec_context.has_b_frames
        plain = not reordered and stream.codec_context.name not in _HIDDEN_FRAMES
        intact = not cut_short and (kind == "gif" or kind.startswith("mov")) and len(listed) == stream.frames

    reliable = plain and _are_unique(listed) and _in_order(listed)
    stamps = (reliable and _confirmed(path, listed, head, checksums, intact)) or list(_shown(path))
    seekable = _are_unique(stamps)
    longest = 10 if kind in _BROADCAST else math.inf
    times = _times(sorted(stamps) if reordered and _are_unique(stamps) else stamps, unit, 1 / rate, longest)
    mean_rate = (len(times) - 1) / times[-1] if len(times) > 1 else rate
    last_step = max(1 / rate, times[-1] - times[-2] if len(times) > 1 else 0)
    return VideoIndex(
        stamps=stamps,
        times=times,
        numbers={stamp: index for index, stamp in enumerate(stamps)} if seekable else {},
        keys=[index for index, stamp in enumerate(stamps) if index == 0 or (seekable and stamp in checksums)],
        checksums=checksums,
        fps=rate if math.isclose(rate, mean_rate, rel_tol=0.005) else mean_rate,  # Timestamps are rounded.
        broken=cut_short or (stamps[0] or 0) * unit + times[-1] + max(3 * last_step, 0.5) < promised,
        damaged=next((index for index in corrupt if index < len(times) - 1), None),
    )


def _are_unique(stamps: list) -> bool:
    """Whether each frame has a timestamp of its own."""
    return None not in stamps and len(set(stamps)) == len(stamps)


def _in_order(stamps: list) -> bool:
    """Whether the timestamps rise but for a codec's reordering, unlike those of recordings joined end to end."""
    return all(early < late for early, late in zip(stamps, stamps[32:], strict=False))


def _confirmed(path: Path, listed: list, head: list, checksums: dict, intact: bool) -> list | None:
    """The packets' timestamps in order, if the decoder agrees with them at the start and at the end of the file."""
    if None in head:
        return None
    stamps = sorted(stamp for stamp in listed if stamp >= head[0])  # A cut file may open with undecodable frames.
    if stamps[: len(head)] != head:
        return None
    if intact:
        return stamps
    for key in [stamp for stamp in stamps[1:] if stamp in checksums][:-3:-1]:
        if tail := set(_shown(path, key, checksums)) & set(stamps):
            return [stamp for stamp in stamps if stamp <= max(tail)]
    return None


def _shown(path: Path, key: int | None = None, checksums: dict | None = None) -> Iterator:
    """The timestamps of the frames that decoding gives, from the start or from a keyframe."""
    container, stream = open_video(path)
    with container:
        packets = (
            read_packets(container, stream) if key is None else seek_packets(container, stream, key, checksums or {})
        )
        yield from (frame.pts for frame in decode(stream, packets))


def _times(stamps: list, unit: float, step: float, longest: float) -> list[float]:
    """Seconds since the first frame. Where the clock is missing, stalls or is reset, a frame lasts `step`."""
    times, origin, offset = [0.0], stamps[0], 0.0
    for stamp in stamps[1:]:
        time = offset + (stamp - origin) * unit if stamp is not None and origin is not None else -1
        if not times[-1] < time <= times[-1] + longest:
            time = times[-1] + step
            if stamp is not None:
                origin, offset = stamp, time
        times.append(time)
    return times


def _lacks_its_end(path: Path, kind: str) -> bool:
    """Whether a GIF has no trailer, or an MP4's box of pictures reaches past the end of the file."""
    with path.open("rb") as file:
        if kind == "gif":
            file.seek(-2, 2)
            return file.read() != b"\0;"
        start, length = 0, path.stat().st_size
        while kind.startswith("mov") and len(head := file.read(16)) == 16:
            size, name, long_size = struct.unpack(">I4sQ", head)
            end = start + (long_size if size == 1 else size)
            if not start < end <= length:  # A size of 0 stands for the rest of the file.
                return name == b"mdat" and end > length
            start = file.seek(end)
    return False


def _promised_end(kind: str, stream: av.VideoStream) -> float:
    """When the header says that the video ends, in seconds; 0 if it does not say."""
    if kind == "avi":
        return float(stream.frames * (stream.time_base or 0))
    clock = re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", ""))  # Matroska's.
    return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) if clock else 0.0
