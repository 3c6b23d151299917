"""Which keyframes each frame of an object is tracked from. Staleness follows from that, and is never stored."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from phitrack.annotation.store import digest
from phitrack.io.regions import ABSENT
from phitrack.tracking.schedule import Schedule

NONE = -1
_EMPTY = digest(ABSENT)
_SHOWN = (0, 0, 1, 1)  # Planning asks only whether a keyframe shows the object, so any box stands for its mask.

Teachers = tuple[tuple[int, int], ...]
"""The frame and digest of each keyframe that taught a stretch, beyond those at its ends."""


@dataclass(frozen=True, eq=False)
class Dependencies:
    """The arrays have an entry for each frame."""

    schedule: Schedule
    digests: np.ndarray
    """Of the keyframe in force here, or 0."""
    keyframe: np.ndarray
    """A keyframe shows the object here."""
    absent: np.ndarray
    before: np.ndarray
    """The keyframe that the frame is tracked forward from, or NONE."""
    after: np.ndarray
    basis: np.ndarray
    """A digest of those two keyframes and the settings; 0 where there is nothing to track, or nothing to go by."""
    can_be_lost: bool = True
    """Otherwise an empty result means that the object is absent."""

    @classmethod
    def of(cls, keyframes: Mapping[int, int], marked_absent: np.ndarray, seed: int) -> "Dependencies":
        """From the digests of the `keyframes` by frame, the frames `marked_absent`, and a `seed` for the rest."""
        count = len(marked_absent)
        in_force = {frame: mark for frame, mark in keyframes.items() if not marked_absent[frame]}
        schedule = Schedule({frame: None if mark == _EMPTY else _SHOWN for frame, mark in in_force.items()}, 0, None)
        digests = np.zeros(count + 1, np.int64)  # The extra entry is NONE's.
        digests[list(in_force)] = list(in_force.values())
        keyed, sides = digests[:-1] != 0, np.full((2, count), NONE)
        for first, stop in runs_of(~keyed):
            sides[:, first:stop] = [[NONE if side is None else side] for side in schedule.span(first)]
        # A keyframe beyond a range marked absent is a last resort: the object may have come back anywhere.
        gaps = np.cumsum(marked_absent)
        direct = (sides != NONE) & (gaps[sides] == gaps)
        before, after = np.where(direct | ~direct.any(axis=0), sides, NONE)
        guided, shown = (before != NONE) | (after != NONE), keyed & (digests[:-1] != _EMPTY)
        absent = marked_absent | (~guided & ~shown & keyed.any())
        basis = _mixed(seed, before, digests[before], after, digests[after]) * (guided & ~absent)
        return cls(schedule, digests[:-1], shown, absent, before, after, basis)

    def teachers(self, before: int, after: int) -> Teachers:
        """Of the stretch between the keyframes `before` and `after`, either of which may be NONE."""
        frames = self.schedule.teachers(*(None if end == NONE else end for end in (before, after)))
        return tuple((frame, int(self.digests[frame])) for frame in frames if frame not in (before, after))

    def still_has(self, teachers: Teachers) -> bool:
        """Whether none of the `teachers` has been changed or removed. A keyframe added since outdates nothing."""
        return all(self.digests[frame] == mark for frame, mark in teachers)


def runs_of(flags: np.ndarray) -> list[list[int]]:
    """The start and stop of each run of `flags` that are set."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _mixed(seed: int, *parts: np.ndarray) -> np.ndarray:
    """A positive digest of each frame's numbers, in order. Stored results carry it, so it must never change."""
    state = np.full(len(parts[0]), seed, np.uint64)
    for part in parts:
        state = (state ^ part.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
    return (state >> np.uint64(1)).astype(np.int64) | 1
