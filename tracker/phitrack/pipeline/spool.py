"""Every row of a run with its outline, kept on disk until the final basis of λ is known."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.io.rows import STATUSES, Row
from phitrack.shape.alignment import COMPACT_PIXELS
from phitrack.spool import Spool

_HEAD = struct.Struct("<qdHBddd?dddd?")
_REACH = 1.5  # Only the distances next to the contour are kept: they place it.


class SpooledRow(NamedTuple):
    """A row of the table, and the outline from which its pose and λ are still to be found."""

    row: Row
    packed: bytes  # The outline; empty if the row is final as it stands.

    @property
    def outline(self) -> Outline:
        """Its φ is a distance only next to the contour."""
        return Outline.unpack(self.packed)


def pack(row: Row, outline: Outline | None) -> tuple[bytes, ...]:
    """The fields of the record of `row`. `outline` is None if the row is final."""
    packed = b"" if outline is None or outline.is_empty else _pack_outline(outline)
    measures = (row.frame, row.time, row.label, STATUSES.index(row.status), row.confidence, row.hidden, row.area)
    head = _HEAD.pack(*measures, bool(row.pose), *(row.pose or Pose()).array)
    return head, row.coefficients.astype("<f8").tobytes(), row.reason.encode(), packed


def _pack_outline(outline: Outline) -> bytes:
    window = Window.around(outline.box, 0.2, COMPACT_PIXELS, finest=outline.window.step)
    shape = Outline(window, outline.level_on(window))
    return b"" if shape.is_empty else shape.pack(_REACH)  # Specks far apart fall between the samples.


def read_spool(path: Path) -> Iterator[SpooledRow]:
    """The rows of the spool at `path`, in order."""
    for head, coefficients, reason, packed in Spool.records(path):
        frame, time, label, status, confidence, hidden, area, placed, *pose = _HEAD.unpack(head)
        measures = (frame, time, label, STATUSES[status], confidence, hidden, area)
        fit = Pose.from_array(pose) if placed else None, np.frombuffer(coefficients, "<f8")
        yield SpooledRow(Row(*measures, *fit, reason.decode()), packed)
