"""Which keyframes govern which frames."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from phitrack.depth import binary
from phitrack.geometry import Outline
from phitrack.segmentation import Prompt
from phitrack.tracking.inputs import Start

Seed = Start | None
"""What a keyframe says of one object: a mask, an outline or a box; None or an empty mask where it is absent."""

Keyframes = Mapping[int, Mapping[int, Seed]]
"""The seeds of each object, by label and then by frame. The inner mappings may load them on demand."""

MORE_TEACHERS = 2


class Span(NamedTuple):
    """The keyframes on either side of a frame that show the object. One that marks it absent is None here."""

    before: int | None
    after: int | None


class Schedule:
    """The keyframes of one object within the frames `start` to `stop`."""

    def __init__(self, seeds: Mapping[int, Seed], start: int, stop: int | None) -> None:
        self.seeds, self.start = seeds, start
        self._all = sorted(seeds)
        self.frames = [frame for frame in self._all if start <= frame and (stop is None or frame < stop)]
        self._shown: dict[int, bool] = {}

    def shows(self, frame: int | None) -> bool:
        """Whether the frame is a keyframe with the object in it."""
        if frame is None or frame not in self.seeds:
            return False
        if frame not in self._shown:
            self._shown[frame] = not is_absent(self.seeds[frame])
        return self._shown[frame]

    def previous(self, frame: int) -> int | None:
        """The last keyframe before the `frame`."""
        position = bisect_left(self.frames, frame)
        return self.frames[position - 1] if position else None

    def next(self, frame: int) -> int | None:
        """The first keyframe after the `frame`."""
        position = bisect_right(self.frames, frame)
        return self.frames[position] if position < len(self.frames) else None

    def span(self, frame: int) -> Span:
        """The keyframes that govern the `frame`."""
        return Span(*(key if self.shows(key) else None for key in (self.previous(frame), self.next(frame))))

    def teachers(self, first: int | None, last: int | None) -> list[int]:
        """The keyframes that teach the stretch between these two: its ends, and a few more.

        Those are earlier ones where there is a first, because their frames have already been read.
        """
        if first is None:
            position = bisect_left(self._all, last or 0)
            nearby = self._all[position : position + 1 + MORE_TEACHERS][::-1]
        elif last == first + 1:
            nearby = []
        else:
            position = bisect_right(self._all, first)
            nearby = self._all[max(position - 1 - MORE_TEACHERS, 0) : position] + ([] if last is None else [last])
        return [frame for frame in nearby if self.shows(frame)]


def is_absent(seed: Seed) -> bool:
    """Whether a `seed` says that the object is not there."""
    if isinstance(seed, Outline):
        return seed.is_empty
    if isinstance(seed, Prompt) or np.asarray(seed).shape == (2,):
        return False
    if isinstance(seed, np.ndarray) and seed.ndim == 2 and seed.shape[1] > 2:  # A mask, and not a polygon's points.
        return not binary(seed).any()
    return seed is None or not np.any(seed)
