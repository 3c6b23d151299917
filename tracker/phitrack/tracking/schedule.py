"""Which keyframes govern which frames."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from phitrack.geometry import Outline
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
        self.seeds = seeds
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
        position = bisect_left(self.frames, frame)
        return self.frames[position - 1] if position else None

    def next(self, frame: int) -> int | None:
        position = bisect_right(self.frames, frame)
        return self.frames[position] if position < len(self.frames) else None

    def span(self, frame: int) -> Span:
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
    if isinstance(seed, Outline):
        return seed.is_empty
    return seed is None or not np.any(seed)


def split_labels(
    label_maps: Mapping[int, np.ndarray], present: Mapping[int, Collection[int]] | None = None
) -> Keyframes:
    """Each object's keyframes, from label maps by frame. `present` is the labels in each map, if they are known."""
    if present is None:
        present = {frame: np.unique(labels[labels > 0]).tolist() for frame, labels in label_maps.items()}
    return {label: _Masks(label_maps, label, frames) for label, frames in keyed_frames(present).items()}


def keyed_frames(present: Mapping[int, Collection[int]]) -> dict[int, list[int]]:
    """The frames that are keyframes of each label, given the labels that each frame's map holds.

    A map says where every object is, so one that it lacks is absent there. The exception is a map of new objects
    only: it introduces them, as in YouTube-VOS, and says nothing of the others.
    """
    frames: dict[int, list[int]] = {label: [] for label in sorted(set().union(*present.values()))}
    known: set[int] = set()
    for frame in sorted(present):
        introduces = bool(present[frame]) and known.isdisjoint(present[frame])
        for label in frames.keys() - known if introduces else frames:
            frames[label].append(frame)
        known.update(present[frame])
    return frames


class _Masks(Mapping[int, np.ndarray]):
    """One label's masks, made when asked for, so that memory does not grow with the number of objects."""

    def __init__(self, label_maps: Mapping[int, np.ndarray], label: int, frames: list[int]) -> None:
        self._label_maps, self._label, self._frames = label_maps, label, frozenset(frames)

    def __getitem__(self, frame: int) -> np.ndarray:
        if frame not in self._frames:
            raise KeyError(frame)
        return self._label_maps[frame] == self._label

    def __contains__(self, frame: object) -> bool:
        return frame in self._frames

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._frames))

    def __len__(self) -> int:
        return len(self._frames)
