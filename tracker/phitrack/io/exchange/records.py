"""What the formats are written from and read into."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import CroppedMask
from phitrack.io.exchange import polygons
from phitrack.io.overlay import colour_of
from phitrack.io.source import Source


@dataclass(frozen=True)
class TrackedObject:
    """An object as the user knows it. `category` is its class, and `colour` is like #ff8000."""

    id: int
    name: str
    category: str
    colour: str


def plain_object(id: int) -> TrackedObject:
    """Object `id`, which nobody has named, in its colour in overlays."""
    return TrackedObject(id, f"object {id}", "object", f"#{bytes(colour_of(id)).hex()}")


@dataclass(frozen=True)
class Instance:
    """One object in one frame. `lines` are its sub-pixel contours, where more is known than the mask."""

    id: int
    mask: CroppedMask
    keyframe: bool = False
    confidence: float = 1.0
    lines: Sequence[np.ndarray] | None = None

    def polygons(self, shape: tuple[int, int]) -> list[np.ndarray]:
        """A polygon for each part, in a frame of `shape`. Contours too small for one give way to the mask's."""
        return polygons.parts(self.lines or [], shape) or polygons.parts(self.mask.contours(), shape)

    def polygon(self, shape: tuple[int, int]) -> np.ndarray:
        """All its parts in a frame of `shape` as one polygon, joined by bridges of no width."""
        parts = self.polygons(shape)
        return parts[0] if len(parts) == 1 else polygons.joined(parts)


@dataclass(frozen=True)
class Annotations:
    """A run or a project, as the formats see it."""

    name: str
    shape: tuple[int, int]
    frames: range
    length: int
    """The number of frames in the source, of which `frames` may be a part."""
    objects: Mapping[int, TrackedObject]
    instances: Callable[[int], list[Instance]]
    """The objects that show in a frame, from back to front."""
    source: Source | None
    """The pictures, if they are at hand."""
    missing: Callable[[int], Mapping[int, str]] = lambda frame: {}
    """The status of the objects without a valid outline in a frame: absent, lost, stale or untracked."""
    inputs: Sequence[Path] = ()
    """The files and folders that all this is read from."""

    def is_known(self, frame: int) -> bool:
        """Whether the frame's outlines show all that can be seen in it, so that the rest is truly background."""
        return set(self.missing(frame).values()) <= {"absent"}

    @property
    def categories(self) -> list[str]:
        """The objects' classes, in the order met."""
        return list(dict.fromkeys(each.category for each in self.objects.values()))

    def part(self, frames: slice) -> "Annotations":
        """These annotations, for only those `frames` of the source."""
        start, stop, _ = frames.indices(self.frames.stop)
        if not (kept := range(max(start, self.frames.start), stop)):
            raise InputError(f"no frame is in this range; the frames are {self.frames[0]} to {self.frames[-1]}")
        return replace(self, frames=kept)


class Page(NamedTuple):
    """A frame on its way to a format's writer. `file` is where its picture goes, within the export."""

    frame: int
    file: str
    instances: list[Instance]
    image: np.ndarray | None


@dataclass(frozen=True)
class ImportedMask:
    """One object in one image, as a file gave it. An empty mask says that the object is absent."""

    image: str
    shape: tuple[int, int]
    mask: CroppedMask
    category: str = "object"
    identity: int | str | None = None
    """What ties the marks of one object together, if the file says."""
    name: str | None = None
    frame: int | None = None
    """The frame's number, if the file gives it other than in the image's name."""
    colour: str | None = None
