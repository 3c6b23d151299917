"""Reading a clip in either direction, in bounded memory."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from phitrack.errors import InputError

HELD_BYTES, HELD_FRAMES = 96 << 20, 64
_KEPT_FRAMES = 4


class ClipFrame(Protocol):
    """A frame, as `io.Frame` is one."""

    @property
    def index(self) -> int:
        """Its number in the source."""

    @property
    def time(self) -> float:
        """In seconds."""

    @property
    def image(self) -> np.ndarray:
        """RGB or grey."""


class Clip(Protocol):
    """Anything that gives a range of its frames in order, such as an opened source."""

    def frames(self, start: int, stop: int | None, /) -> Iterator[ClipFrame]:
        """From `start` up to `stop`, or to the end."""


class TwoWayReader:
    """Video decodes only forward, so the way back goes a stretch at a time.

    The last stretch is held, which spares a short span between two keyframes a second decoding.
    """

    def __init__(self, clip: Clip) -> None:
        self._clip = clip
        self._held: dict[int, ClipFrame] = {}
        self._kept: dict[int, ClipFrame] = {}
        self._capacity, self._latest = 1, -1

    def keep(self, frame: ClipFrame) -> None:
        """Have a keyframe's picture at hand for the next few stretches."""
        _add(self._kept, frame, _KEPT_FRAMES)

    def frame(self, index: int) -> ClipFrame:
        """The frame with this `index`."""
        if index not in self._kept:
            # The frames on the way to a near one have to be decoded anyway, and will soon be wanted.
            near = self._latest < index <= self._latest + self._capacity
            self.keep(self._stretch(self._latest + 1 if near else index, index + 1)[-1])
        return self._kept[index]

    def forward(self, start: int, stop: int | None) -> Iterator[ClipFrame]:
        """From `start` up to `stop`, or to the end."""
        while start != stop and start in self._held:
            self._latest = start
            yield self._held[start]
            start += 1
        for frame in self._clip.frames(start, stop) if start != stop else ():
            self._latest, self._capacity = frame.index, min(max(HELD_BYTES // frame.image.nbytes, 8), HELD_FRAMES)
            yield frame

    def backward(self, start: int, stop: int) -> Iterator[ClipFrame]:
        """From the frame before `stop` down to `start`."""
        while stop > start:
            first = max(start, stop - self._capacity)
            yield from reversed(self._stretch(first, stop))
            stop = first

    def _stretch(self, start: int, stop: int) -> list[ClipFrame]:
        frames = []
        for frame in self.forward(start, stop):
            _add(self._held, frame, self._capacity)
            frames.append(frame)
        if len(frames) < stop - start:
            raise InputError(f"a keyframe lies past the end of the clip, which has no frame {stop - 1}")
        return frames


def _add(frames: dict[int, ClipFrame], frame: ClipFrame, most: int) -> None:
    frames.pop(frame.index, None)
    frames[frame.index] = frame
    while len(frames) > most:
        del frames[next(iter(frames))]
