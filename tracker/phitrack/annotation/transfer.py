"""Other tools' annotations into a project, as keyframes."""

from collections.abc import Sequence
from pathlib import Path

from phitrack.annotation.document import Document, one_line
from phitrack.errors import InputError
from phitrack.geometry.cropped import split
from phitrack.io import Source, read_labels
from phitrack.io.exchange import read_tracks
from phitrack.io.exchange.documents import is_annotation_file
from phitrack.io.exchange.records import ImportedMask
from phitrack.io.label_volumes import read_volume_keyframes
from phitrack.io.medical.reading import is_nifti
from phitrack.limits import MAX_OBJECTS


def import_keyframes(document: Document, path: Path, source: Source, id: int | None, frame: int) -> int:
    """Add the labels at `path` to `document`, whose frames are `source`, and count the outlines.

    An image is for `frame`. A single object in an image or a volume is `id`, if that is given.
    """
    with document.edit("Import"):
        if is_nifti(path):
            return _import_volume(document, path, source, id, frame)
        if path.is_file() and not is_annotation_file(path):
            return _import_mask(document, path, id, frame)
        return _import_tracks(document, path, source.names)


def _import_mask(document: Document, path: Path, id: int | None, frame: int) -> int:
    if not (patches := split(read_labels(path, document.shape))):
        raise InputError(f"{path}: there is no object in this mask")
    for label, patch in patches.items():
        document.set_keyframe(_owner(document, label, id if len(patches) == 1 else None), frame, patch)
    return len(patches)


def _import_volume(document: Document, path: Path, source: Source, id: int | None, frame: int) -> int:
    keyframes, _ = read_volume_keyframes(path, source, frame)
    if not keyframes:
        raise InputError(f"{path}: there is no object in this volume")
    count = 0
    for label, masks in keyframes.items():
        owner = _owner(document, label, id if len(keyframes) == 1 else None)
        for at, mask in masks.items():
            document.set_keyframe(owner, at, mask)
            count += bool(mask.any())
    return count


def _owner(document: Document, label: int, chosen: int | None) -> int:
    id = label if chosen is None else chosen
    return id if id in document.objects else document.add_object(id=id)


def _import_tracks(document: Document, path: Path, names: Sequence[str]) -> int:
    """An object of the file joins the project's object of the same name, and is otherwise added."""
    tracks, unclaimed = read_tracks(path, document.shape, document.count, names), document.objects
    if not (count := sum(len(track.shown) for track in tracks)):
        raise InputError(f"{path}: it holds no outlines")

    def owner_of(mark: ImportedMask) -> int:
        number = mark.identity if isinstance(mark.identity, int) else None
        unnamed = mark.name == f"object {number}"  # A bare label, which is the id of whatever the object is called.
        same = [id for id, each in unclaimed.items() if each.name == one_line(mark.name) or (unnamed and id == number)]
        if same:
            return unclaimed.pop(number if number in same else same[0]).id
        return document.add_object(mark.name, mark.category, mark.colour, number)

    # The ids that can be labels go first, so that no other object takes one of them.
    for track in sorted(tracks, key=lambda track: track.first.identity not in range(1, MAX_OBJECTS + 1)):
        id = owner_of(track.first)
        for frame in sorted(track.packed):
            document.set_keyframe(id, frame, track.cropped(frame))
    return count
