"""Other tools' annotations into a project, as keyframes."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from phitrack.annotation.document import Document, one_line
from phitrack.errors import InputError
from phitrack.io import read_labels
from phitrack.io.exchange import Patch, read_tracks
from phitrack.io.exchange.patch import EMPTY, split
from phitrack.io.exchange.records import Mark
from phitrack.tracking.schedule import keyed_frames


def import_mask(document: Document, path: Path, id: int | None, frame: int) -> int:
    """One image. A single object in it is `id`, if that is given; otherwise each label is the object of that id."""
    if not (patches := split(read_labels(path, document.shape))):
        raise InputError(f"{path}: there is no object in this mask")
    for label, patch in patches.items():
        owner = id if id is not None and len(patches) == 1 else label
        document.set_keyframe(owner if owner in document.objects else document.add_object(id=owner), frame, patch)
    return len(patches)


def import_tracks(document: Document, path: Path, names: Sequence[str]) -> int:
    """An object of the file joins the project's object of the same name, and is otherwise added."""
    marks, complete = read_tracks(path, document.shape, document.count, names)
    unclaimed, owners = document.objects, dict[tuple, int]()
    present: dict[int, set[int]] = defaultdict(set)

    def owner_of(mark: Mark) -> int:
        number = mark.identity if isinstance(mark.identity, int) else None
        unnamed = mark.name == f"object {number}"  # A bare label, which is the id of whatever the object is called.
        same = [id for id, each in unclaimed.items() if each.name == one_line(mark.name) or (unnamed and id == number)]
        if same:
            return unclaimed.pop(number if number in same else same[0]).id
        return document.add_object(mark.name, mark.category, mark.colour, number)

    for mark in marks:
        assert mark.frame is not None
        if (key := (mark.category, mark.identity)) not in owners:
            owners[key] = owner_of(mark)
        id, patch = owners[key], mark.patch
        if id in present[mark.frame]:  # A further part of the same object.
            patch = Patch.union([patch, document.keyframe(id, mark.frame).patch])
        document.set_keyframe(id, mark.frame, patch)
        if patch:
            present[mark.frame].add(id)
    if not (count := sum(map(len, present.values()))):
        raise InputError(f"{path}: it holds no outlines")
    for id, frames in keyed_frames({frame: present[frame] for frame in complete}).items():
        for frame in frames:
            if id not in present[frame]:
                document.set_keyframe(id, frame, EMPTY)
    return count
