"""What the formats are written from and read into."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import CroppedMask, Outline, Window
from phitrack.io.exchange import polygons
from phitrack.io.overlay import Style, colour_of
from phitrack.io.rows import Row
from phitrack.io.source import DEFAULT_FPS, Source
from phitrack.settings import Settings
from phitrack.shape import ShapeModel

_FINE_PIXELS = 128**2


@dataclass(frozen=True)
class TrackedObject:
    """An object as the user knows it. `category` is its class, and `colour` is like #ff8000."""

    id: int
    name: str
    category: str
    colour: str

    @property
    def style(self) -> Style:
        """How overlays show it. An object that nobody has named goes by its number."""
        red, green, blue = bytes.fromhex(self.colour[1:])
        return Style(str(self.id) if self.name == f"object {self.id}" else self.name, (red, green, blue))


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
    hidden: float = 0.0
    reason: str = ""
    """Why it is in doubt."""

    def outline(self) -> Outline:
        """As a level set: from the sub-pixel contours if it is small enough for them to matter."""
        left, top, width, height = self.mask.box
        if self.lines and not self.keyframe and width * height < _FINE_PIXELS:
            window = Window.around((left - 1, top - 1, width + 2, height + 2), 0.1, _FINE_PIXELS, finest=0.25)
            if not (fine := Outline.from_contours(self.lines, window)).is_empty:
                return fine
        return Outline.from_mask(self.mask.pixels).moved(left, top)

    def polygons(self, shape: tuple[int, int]) -> list[np.ndarray]:
        """A polygon for each part, in a frame of `shape`. Contours too small for one give way to the mask's."""
        return polygons.parts(self.lines or [], shape) or polygons.parts(self.mask.contours(), shape)

    def polygon(self, shape: tuple[int, int]) -> np.ndarray:
        """All its parts in a frame of `shape` as one polygon, joined by bridges of no width."""
        parts = self.polygons(shape)
        return parts[0] if len(parts) == 1 else polygons.joined(parts)


class ShapeTable(NamedTuple):
    """Each object's model by its id, and a function that gives the rows of `shape.csv` in those models, in order."""

    models: Mapping[int, ShapeModel]
    rows: Callable[[], Iterator[Row]]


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
    settings: Settings = field(default_factory=Settings)
    """Those that it was tracked with."""
    prior: ShapeModel | None = None
    """The model that it was tracked with, if one was given."""
    shapes: Callable[[], ShapeTable | None] = lambda: None
    """The pose and λ of each object in each frame, if they have been fitted already."""
    fps: float = DEFAULT_FPS
    """The frames' rate, for when the source is not at hand."""

    def time(self, frame: int) -> float:
        """The seconds from the source's first frame to `frame`."""
        return self.source.time(frame) if self.source else frame / self.fps

    def is_known(self, frame: int) -> bool:
        """Whether the frame's outlines show all that can be seen in it, so that the rest is truly background."""
        return set(self.missing(frame).values()) <= {"absent"}

    @property
    def categories(self) -> list[str]:
        """The objects' classes, in the order met."""
        return list(dict.fromkeys(each.category for each in self.objects.values()))

    def part(self, frames: slice, objects: Collection[int | str] | None = None) -> "Annotations":
        """Those of these `frames` of the source that are annotated, with only these `objects`, by id or by name."""
        start, stop, _ = frames.indices(self.frames.stop)
        if not (kept := range(max(start, self.frames.start), stop)):
            raise InputError(f"no frame is in this range; the frames are {self.frames[0]} to {self.frames[-1]}")
        if objects is None:
            return replace(self, frames=kept)
        if not (ids := {id for wanted in objects for id in self._ids_of(wanted)}):
            raise InputError("choose at least one object")
        return replace(
            self,
            frames=kept,
            objects={id: each for id, each in self.objects.items() if id in ids},
            instances=lambda frame: [each for each in self.instances(frame) if each.id in ids],
            missing=lambda frame: {id: status for id, status in self.missing(frame).items() if id in ids},
        )

    def find(self, wanted: int | str) -> list[int]:
        """The object whose id is `wanted`, or else those with that name, in any case."""
        text = str(wanted).strip().casefold()
        named = [id for id, each in self.objects.items() if each.name.casefold() == text]
        return [id for id in self.objects if str(id) == text] or named

    def _ids_of(self, wanted: int | str) -> list[int]:
        if not (ids := self.find(wanted)):
            known = (
                str(id) if each.style.name == str(id) else f"{id} ({each.name})" for id, each in self.objects.items()
            )
            raise InputError(f"there is no object {wanted!r}; the objects are {', '.join(known)}")
        return ids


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
