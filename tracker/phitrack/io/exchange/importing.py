"""Reading DAVIS, COCO, CVAT and LabelMe, as keyframes or as training masks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import CroppedMask
from phitrack.io.exchange import davis, documents
from phitrack.io.exchange.manifest import Manifest
from phitrack.io.exchange.records import ImportedMask
from phitrack.io.keyframes import keyed_frames
from phitrack.io.mask_folders import list_masks, mask_files
from phitrack.io.run import lost_in
from phitrack.limits import MAX_OBJECTS, MAX_TRAINING_MASKS


class Imported(NamedTuple):
    """What a file of annotations says of a clip."""

    marks: Iterator[ImportedMask]
    """Each has its frame and its object's name; the category and the identity together tell objects apart."""
    complete: Sequence[int]
    """The frames for which the file shows every object that is there, so that any other is absent."""


@dataclass
class ImportedTrack:
    """One object's keyframes, packed, as those of a long clip would not fit in memory as pixels."""

    first: ImportedMask
    packed: dict[int, bytes | None] = field(default_factory=dict)
    """By frame; None where the object is absent."""

    @property
    def shown(self) -> list[int]:
        """The frames in which the object has an outline."""
        return [frame for frame, packed in self.packed.items() if packed]

    def cropped(self, frame: int) -> CroppedMask:
        """Its mask in `frame`; empty if it has none there."""
        return CroppedMask.unpack(packed) if (packed := self.packed.get(frame)) else CroppedMask.empty()

    def mask(self, frame: int) -> np.ndarray:
        """Its mask in `frame`, at the frame's size."""
        return self.cropped(frame).on(self.first.shape)


def read_tracks(path: Path, shape: tuple[int, int], length: int, names: Sequence[str] = ()) -> list[ImportedTrack]:
    """The objects in the annotations `path` in the order met, with their parts joined and absences filled in.

    `shape`, `length` and `names` are as for `read_marks`.
    """
    marks, complete = read_marks(path, shape, length, names)
    found: dict[tuple, ImportedTrack] = {}
    for mark in marks:
        assert mark.frame is not None
        track = found.setdefault((mark.category, mark.identity), ImportedTrack(replace(mark, mask=CroppedMask.empty())))
        mask = CroppedMask.union([mark.mask, track.cropped(mark.frame)])
        track.packed[mark.frame] = mask.pack() if mask else None
        if len(found) > MAX_OBJECTS:
            raise InputError(f"{path}: it has more than {MAX_OBJECTS} objects, which is the limit")
    tracks = list(found.values())
    present = {frame: [place for place, track in enumerate(tracks) if track.packed.get(frame)] for frame in complete}
    for place, frames in keyed_frames(present).items():
        tracks[place].packed = dict.fromkeys(frames) | tracks[place].packed
    return tracks


def read_marks(path: str | Path, shape: tuple[int, int], length: int, names: Sequence[str] = ()) -> Imported:
    """The annotations `path` of a clip of `length` frames of `shape`. `names` are its frames' file names, if any."""
    path = Path(path)
    manifest = Manifest.load(path if path.is_dir() else path.parent)
    names = () if manifest else names  # An export of ours is named by frame number, whatever its source.
    if files := documents.find(path):
        marks = _identified(path, _numbered(path, documents.read(files), names))
        whole = manifest and (path.is_dir() or (manifest.format != "labelme" and path.name in manifest.files))
        complete: Sequence[int] = range(*manifest.frames) if manifest and whole else ()
    else:
        masks = mask_files(davis.only_sequence(path), names)
        marks, complete = davis.read(masks), list(masks)
    if complete and max(complete) >= length:
        raise InputError(f"{path}: it goes on to frame {max(complete)}, but the clip ends at frame {length - 1}")
    # Where an object was lost, nothing says that it is absent.
    unknown = set(manifest.unknown) if manifest else {frame for _, frame in lost_in(path)}
    marks = (mark for mark in marks if mark.mask or mark.frame not in unknown)
    complete = [frame for frame in complete if frame not in unknown]
    return Imported((_named(_fitting(path, mark, shape, length), manifest) for mark in marks), complete)


def training_masks(path: str | Path, category: str | None = None) -> Iterator[np.ndarray]:
    """A boolean mask for each object in each image of the annotations `path`.

    `category` picks a class, or one object by its name or id.
    """
    path, count, seen = Path(path), 0, set()
    manifest = Manifest.load(path if path.is_dir() else path.parent)
    if files := documents.find(path):
        marks = documents.read(files)
    else:
        marks = (mark for folder in davis.sequences(path) for mark in davis.read(dict(enumerate(list_masks(folder)))))
    for mark in (_named(mark, manifest) for mark in marks if mark.mask):
        seen.add(mark.category)
        if category is None or category.casefold() in (
            str(each).casefold() for each in (mark.category, mark.name, mark.identity)
        ):
            if (count := count + 1) > MAX_TRAINING_MASKS:
                raise InputError(f"{path}: it holds more than the limit of {MAX_TRAINING_MASKS} masks")
            yield mark.mask.on(mark.shape)
    if not count:
        known = f" of {category!r}; its classes are {', '.join(sorted(seen))}" if seen else ""
        raise InputError(f"{path}: it holds no outlines{known}")


def _numbered(path: Path, marks: Iterable[ImportedMask], names: Sequence[str]) -> Iterator[ImportedMask]:
    """An image is the source's frame of the same name, or else the frame of the last number in its name."""
    frames = {name: frame for frame, name in enumerate(names)}
    images: dict[int, str] = {}
    for mark in marks:
        if mark.frame is None:
            stem = re.sub(r"_\w{3,4}\.rf\.\w+$", "", PureWindowsPath(mark.image).stem)  # Roboflow appends a hash.
            if stem not in frames and not re.search(r"\d", stem):
                raise InputError(f"{path}: the image {mark.image} has no frame number in its name")
            frame = frames[stem] if stem in frames else int(re.findall(r"\d+", stem)[-1])
            if images.setdefault(frame, mark.image) != mark.image:
                raise InputError(f"{path}: both {images[frame]} and {mark.image} are named for frame {frame}")
            mark = replace(mark, frame=frame)
        yield mark


def _identified(path: Path, marks: Iterable[ImportedMask]) -> Iterator[ImportedMask]:
    """Without ids, a class is one object if it never shows twice in a frame, or several if all are in one frame."""
    shown: dict[str, Counter[int | None]] = defaultdict(Counter)
    crowded: set[str] = set()
    for mark in marks:
        if mark.identity is None and mark.name:
            mark = replace(mark, identity=mark.name)
        if mark.identity is None:
            counts = shown[mark.category]
            counts[mark.frame] += 1
            name = mark.category if counts[mark.frame] == 1 else f"{mark.category} ({counts[mark.frame]})"
            if counts[mark.frame] > 1:
                crowded.add(mark.category)
            if mark.category in crowded and len(counts) > 1:
                raise InputError(
                    f"{path}: a frame has several of {mark.category!r}, and nothing says which is which in the "
                    "other frames; give each object a track id or a group id"
                )
            mark = replace(mark, identity=name, name=name)
        yield mark


def _fitting(path: Path, mark: ImportedMask, shape: tuple[int, int], length: int) -> ImportedMask:
    if mark.shape != shape:
        sizes = f"{mark.shape[1]}x{mark.shape[0]}, but the frames are {shape[1]}x{shape[0]}"
        raise InputError(f"{path}: {mark.image} is {sizes}")
    if mark.frame not in range(length):
        raise InputError(f"{path}: {mark.image} is for frame {mark.frame}, but the clip ends at frame {length - 1}")
    return mark


def _named(mark: ImportedMask, manifest: Manifest | None) -> ImportedMask:
    known = next((each for each in manifest.objects if each.id == mark.identity), None) if manifest else None
    if known and mark.category in (known.category, "object"):
        return replace(mark, name=mark.name or known.name, category=known.category, colour=known.colour)
    number = "" if mark.identity is None else f" {mark.identity}"
    return replace(mark, name=str(mark.name or mark.category + number))
