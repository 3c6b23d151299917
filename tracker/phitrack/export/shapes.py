"""Each object's model, and its pose and λ in each frame, for annotations that have only outlines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from phitrack.geometry import Pose
from phitrack.io.destination import writing
from phitrack.io.exchange.records import Annotations, Instance, ShapeTable
from phitrack.io.rows import STATUSES, Row
from phitrack.pipeline.basis import final_rows, find_bases
from phitrack.pipeline.spool import pack
from phitrack.progress import Progress
from phitrack.spool import Spool


@contextmanager
def shape_table(annotations: Annotations, progress: Progress) -> Iterator[ShapeTable]:
    """The table of the frames and objects of `annotations`. It can be read until the `with` block ends.

    A run's own table is kept, so its λ stay what they were. Any other is fitted as at the end of `track`, and
    `progress` counts the frames read for that.
    """
    frames, objects = annotations.frames, annotations.objects
    if stored := annotations.shapes():
        models = {id: model for id, model in stored.models.items() if id in objects}
        yield ShapeTable(models, lambda: (row for row in stored.rows() if row.frame in frames and row.label in objects))
        return
    with TemporaryDirectory() as folder:
        spool = Path(folder, "rows")
        with writing(Path(folder)), spool.open("wb") as file:
            records = Spool(file)
            for done, frame in enumerate(frames, 1):
                for fields in _packed_rows(annotations, frame):
                    records.append(*fields)
                progress(done, len(frames))
        bases = find_bases(spool, dict.fromkeys(objects, annotations.prior) if annotations.prior else {})
        yield ShapeTable({id: basis.model for id, basis in bases.items()}, lambda: final_rows(spool, bases))


def unfitted_row(annotations: Annotations, frame: int, instance: Instance, area: float) -> Row:
    """The row of `instance`, which has this `area` in `frame` of `annotations`, before any model is fitted to it."""
    status = "keyframe" if instance.keyframe else "tracked"
    left, top, width, height = instance.mask.box
    measures = instance.confidence, instance.hidden, area
    pose = Pose(left + (width - 1) / 2, top + (height - 1) / 2)
    return Row(frame, annotations.time(frame), instance.id, status, *measures, pose, np.zeros(0), instance.reason)


def _packed_rows(annotations: Annotations, frame: int) -> list[tuple[bytes, ...]]:
    rows = {
        id: pack(Row(frame, annotations.time(frame), id, status, 0, 0, 0, None, np.zeros(0)), None)
        for id, status in annotations.missing(frame).items()
        if status in STATUSES
    }
    for instance in annotations.instances(frame):
        if instance.mask:
            outline = instance.outline()
            rows[instance.id] = pack(unfitted_row(annotations, frame, instance, outline.area), outline)
    return [rows[id] for id in sorted(rows)]
