"""A run of `phitrack track`, as something to correct."""

from phitrack.annotation.document import Document
from phitrack.annotation.results import Finding
from phitrack.errors import InputError
from phitrack.geometry import CroppedMask
from phitrack.geometry.cropped import split
from phitrack.io.regions import Region
from phitrack.io.rows import Row
from phitrack.io.run import Run


def adopt(document: Document, run: Run) -> None:
    """Fill a new `document`: the keyframes of `run` become the person's, and its other masks up-to-date results."""
    if run.shape != document.shape or run.stop > document.count:
        raise InputError(f"{run.source}: not the source that {run.folder} was tracked in")
    rows = {(row.frame, row.label): row for row in run.rows()}
    for id in run.labels:
        document.add_object(id=id)
        for frame in _keyframes(run, rows, id):
            document.set_keyframe(id, frame, run.masks[frame] == id)
    for frame in range(run.start, run.stop):
        masks = split(run.masks[frame])
        for id in run.labels:
            if basis := document.dependencies(id).basis[frame]:
                region, row = Region.of(masks.get(id, CroppedMask.empty())), rows.get((frame, id))
                finding = Finding(region, row.confidence, row.hidden, row.reason) if row else Finding(region)
                document.results.add(id, frame, basis, finding)
    document.results.save()


def _keyframes(run: Run, rows: dict[tuple[int, int], Row], id: int) -> list[int]:
    """Where the object was given, and where it begins or ceases to be absent. Without a table: the first frame."""
    if not rows:
        return [run.start]
    status = [rows[frame, id].status if (frame, id) in rows else "absent" for frame in range(run.start, run.stop)]
    threes = enumerate(zip(["", *status], status, [*status[1:], "absent"], strict=False), run.start)
    return [
        at for at, (last, here, next) in threes if here == "keyframe" or (here == "absent" and {last, next} != {here})
    ]
