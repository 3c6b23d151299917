"""Which frames a video file really holds, and when each is shown."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path

import av
from av.container import InputContainer

from phitrack.io.decoding import decode, open_video, read_packets

_HIDDEN_FRAMES = {"vp8"}  # Codecs with packets that show nothing, anywhere in the file.
_BROADCAST = {"mpegts", "mpeg"}  # Formats whose clock can jump while the picture runs on.
_PROBED_FRAMES = 8


@dataclass(frozen=True)
class Timeline:
    stamps: list[int]  # Each frame's timestamp in the file.
    times: list[float]  # Seconds since frame 0, always rising.
    numbers: dict[int | None, int]  # From timestamp to frame number; empty if timestamps are missing or repeat.
    keys: list[int]  # The frames that decoding can start at. The first is 0.
    broken: bool  # The file ends before its header says.


def read_timeline(path: Path) -> Timeline:
    """Read the packets' timestamps, which is quick. Where they do not tell the frames, decode the whole file."""
    container, stream = open_video(path)
    with container:
        packets = [
            (packet.pts, packet.is_keyframe, packet.is_discard, packet.is_corrupt)
            for packet in read_packets(container, stream)
        ]
        unit = float(stream.time_base or 0)
        step = 1 / float(stream.guessed_rate or stream.average_rate or 25)
        entries = stream.index_entries
        cut_short = packets[-1][3] or (len(entries) > 0 and entries[len(entries) - 1].pos >= path.stat().st_size)
        promised = _promised_end(container, stream)
        # AVI stores no order of showing, so that of codecs that reorder frames is known only by decoding.
        reordered = container.format.name == "avi" and stream.codec_context.has_b_frames
        plain = not reordered and stream.codec_context.name not in _HIDDEN_FRAMES
        jumps = container.format.name in _BROADCAST

    listed = [pts for pts, _, discard, _ in packets if not discard]
    keys = {pts for pts, key, _, _ in packets if key}
    stamps = _confirmed(path, listed, keys) if plain and _are_names(listed) and _in_order(listed) else None
    if stamps is None:
        stamps = list(_shown(path))
    seekable = _are_names(stamps)
    times = _times(sorted(stamps) if reordered and seekable else stamps, unit, step, 10 if jumps else float("inf"))
    last_step = max(step, times[-1] - times[-2] if len(times) > 1 else 0)
    return Timeline(
        stamps=stamps,
        times=times,
        numbers={stamp: index for index, stamp in enumerate(stamps)} if seekable else {},
        keys=[index for index, stamp in enumerate(stamps) if index == 0 or (seekable and stamp in keys)],
        broken=bool(cut_short) or (stamps[0] or 0) * unit + times[-1] + 3 * last_step < promised,
    )


def _are_names(stamps: list) -> bool:
    """Whether each timestamp names one frame."""
    return None not in stamps and len(set(stamps)) == len(stamps)


def _in_order(stamps: list) -> bool:
    """Whether the timestamps rise but for a codec's reordering, unlike those of recordings joined end to end."""
    return all(early < late for early, late in zip(stamps, stamps[32:], strict=False))


def _confirmed(path: Path, listed: list, keys: set) -> list | None:
    """The packets' timestamps in order, if the decoder agrees with them at the start and at the end of the file."""
    head = list(islice(_shown(path), _PROBED_FRAMES))
    if not head or None in head:
        return None
    stamps = sorted(stamp for stamp in listed if stamp >= head[0])  # A cut file may open with undecodable frames.
    if stamps[: len(head)] != head:
        return None
    container, stream = open_video(path)
    with container:
        whole = container.format.name.startswith("mov") and len(listed) == stream.frames
    if whole:
        return stamps
    last_key = max((stamp for stamp in stamps if stamp in keys), default=stamps[0])
    earlier = max((stamp for stamp in stamps if stamp in keys and stamp < last_key), default=stamps[0])
    for key in (last_key, earlier):
        if tail := {stamp for stamp in _shown(path, key if key > stamps[0] else None) if stamp is not None}:
            return [stamp for stamp in stamps if stamp < min(tail) or stamp in tail]
    return None


def _shown(path: Path, key: int | None = None) -> Iterator:
    """The timestamps of the frames that decoding gives, from the start or from a keyframe."""
    container, stream = open_video(path)
    with container:
        stream.thread_type = "SLICE"  # With a thread per frame, one damaged frame can cost its neighbours.
        packets = read_packets(container, stream)
        if key is not None:
            try:
                container.seek(key, stream=stream)
            except av.FFmpegError:
                return
            packets = dropwhile(lambda packet: not packet.is_keyframe, packets)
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


def _promised_end(container: InputContainer, stream: av.VideoStream) -> float:
    """When the header says that the video ends, in seconds; 0 if it does not say."""
    unit = float(stream.time_base or 0)
    if container.format.name == "avi":
        return stream.frames * unit
    if clock := stream.metadata.get("DURATION"):  # Matroska: 00:01:02.500
        return sum(float(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))
    return 0.0
