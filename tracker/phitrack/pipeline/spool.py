"""Every row of a run with its outline, kept on disk until the final basis of λ is known."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.io.rows import STATUSES, Row

_HEAD = struct.Struct("<qdHBddd?dddd?HI")
_WINDOW = struct.Struct("<dddHH")
_PIXELS = 128**2  # As fine as a shape model takes its shapes.
_LEVELS = 32  # Steps per pixel. Only the distances next to the contour are kept: they place it.


class Entry(NamedTuple):
    row: Row
    packed: bytes  # The outline; empty if the row is final as it stands.

    @property
    def outline(self) -> Outline:
        """Its φ is a distance only next to the contour."""
        window = Window(*_WINDOW.unpack_from(self.packed))
        levels = np.frombuffer(zlib.decompress(self.packed[_WINDOW.size :]), np.uint8).reshape(window.shape)
        return Outline(window, (levels - np.float32(1.5 * _LEVELS - 0.5)) / np.float32(_LEVELS))


def pack(row: Row, outline: Outline | None) -> bytes:
    packed = b"" if outline is None or outline.is_empty else _pack_outline(outline)
    measures = (row.frame, row.time, row.label, STATUSES.index(row.status), row.confidence, row.hidden, row.area)
    head = _HEAD.pack(*measures, bool(row.pose), *astuple(row.pose or Pose()), len(row.coefficients), len(packed))
    return head + row.coefficients.astype("<f8").tobytes() + packed


def _pack_outline(outline: Outline) -> bytes:
    window = Window.around(outline.box, 0.2, _PIXELS, finest=0)
    phi = outline.level_on(window)
    if phi.max() <= 0:  # Specks far apart fall between the samples, and have no shape to fit.
        return b""
    levels = cv2.convertScaleAbs(np.clip(phi, -1.48, 1.48), alpha=_LEVELS, beta=1.5 * _LEVELS - 0.5)
    return _WINDOW.pack(*astuple(window)) + zlib.compress(levels.tobytes(), 1)


def read_spool(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        while head := file.read(_HEAD.size):
            frame, time, label, status, confidence, hidden, area, placed, *pose, modes, size = _HEAD.unpack(head)
            coefficients = np.frombuffer(file.read(8 * modes), "<f8")
            measures = (frame, time, label, STATUSES[status], confidence, hidden, area)
            yield Entry(Row(*measures, Pose(*pose) if placed else None, coefficients), file.read(size))
