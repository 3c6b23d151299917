"""What goes into and comes out of the network. N is the side of its input, and a cell is 16 × 16 pixels."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

CELL = 16
MEMORY_SLOTS = 7  # Six ages of tracked frames, and one slot that all keyframes share.
MAX_POINTER_AGE = 15


class Label(IntEnum):
    """What a point of a prompt stands for. A box is its two corners, before any other point."""

    NONE = -1
    OUTSIDE = 0
    INSIDE = 1
    TOP_LEFT = 2
    BOTTOM_RIGHT = 3


@dataclass(frozen=True)
class Embedding:
    """An encoded image. It depends on no object, so objects may share it."""

    size: int
    features: np.ndarray
    """256 channels for each cell, in reading order."""
    stride8: np.ndarray
    stride4: np.ndarray
    """The finer features from which the decoder draws edges, cell by cell."""


@dataclass(frozen=True)
class Prediction:
    """Four candidate masks. The first answers a prompt of several points; the others are readings of a vaguer one."""

    logits: np.ndarray
    """(4, N/4, N/4) log-odds. They are not blanked where the object is judged absent."""
    ious: np.ndarray
    """Each candidate's overlap with the object, as the network predicts it."""
    presence: float
    """The log-odds that the object is in view."""
    pointers: np.ndarray
    """(4, 256): each candidate's object pointer, or the pointer to no object."""

    @property
    def best(self) -> int:
        """The candidate that SAM 2 takes when it tracks, and after one click."""
        return 1 + int(self.ious[1:].argmax())


@dataclass(frozen=True)
class Memory:
    """An object as it was in one frame."""

    features: np.ndarray
    """64 channels for each cell, in 16 bits."""
    pointer: np.ndarray


class Recalled(NamedTuple):
    """A memory, as one frame attends to it."""

    memory: Memory
    age: int
    """1 for the latest look, 2 for the one before, and so on."""
    keyframe: bool = False
