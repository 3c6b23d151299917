"""Which keyframes each frame of an object is tracked from. Staleness follows from that, and is never stored."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from phitrack.annotation.facts import digest
from phitrack.io.regions import ABSENT

NONE = -1
_EMPTY = digest(ABSENT)


@dataclass(frozen=True)
class Dependencies:
    """Arrays with an entry for each frame."""

    keyframe: np.ndarray
    """A keyframe shows the object here."""
    absent: np.ndarray
    before: np.ndarray
    """The keyframe that the frame is tracked forward from, or NONE."""
    after: np.ndarray
    basis: np.ndarray
    """A digest of those two keyframes and the settings; 0 where there is nothing to track, or nothing to go by."""

    @classmethod
    def of(cls, keyframes: Mapping[int, int], marked_absent: np.ndarray, settings: int) -> "Dependencies":
        """From the digests of an object's keyframes, by frame, and of the settings."""
        count = len(marked_absent)
        frames, digests = np.arange(count), np.zeros(count + 1, np.int64)  # The extra entry is NONE's.
        digests[list(keyframes)] = list(keyframes.values())
        digests[:-1][marked_absent] = 0
        keyed, shown = digests[:-1] != 0, (digests != 0) & (digests != _EMPTY)
        nearest = np.array([_last(keyed), np.where((back := _last(keyed[::-1])[::-1]) == NONE, NONE, count - 1 - back)])
        sides = np.where(shown[nearest], nearest, NONE)
        # A keyframe beyond a range marked absent is a last resort: the object may have come back anywhere.
        gaps = np.cumsum(marked_absent)
        direct = (sides != NONE) & (gaps[sides] == gaps)
        before, after = np.where(direct | ~direct.any(axis=0), sides, NONE)
        guided = (before != NONE) | (after != NONE)
        absent = marked_absent | (~guided & (nearest != NONE).any(axis=0))
        basis = mixed(settings, before, digests[before], after, digests[after]) * (guided & ~keyed & ~absent)
        return cls(shown[frames], absent, before, after, basis)


def mixed(seed: int, *parts: np.ndarray) -> np.ndarray:
    """A positive digest of each frame's numbers, in order."""
    state = np.full(len(parts[0]), seed, np.uint64)
    for part in parts:
        state = (state ^ part.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
    return (state >> np.uint64(1)).astype(np.int64) | 1


def _last(flags: np.ndarray) -> np.ndarray:
    """For each position, the last one up to it that is set."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), NONE))
