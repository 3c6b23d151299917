"""The rows of `shape.csv`."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import Pose

STATUSES = ("keyframe", "tracked", "lost", "absent")
COLUMNS = (
    *("frame", "time_s", "object", "status", "confidence", "hidden"),
    *("x", "y", "scale", "angle_deg", "mirrored", "area_px"),
)


class Row(NamedTuple):
    """One object in one frame. Where it is lost or absent, it has no pose and no coefficients.

    `reason` says why it is lost or in doubt. The table has no column for it, so a run keeps it among its events.
    """

    frame: int
    time: float
    label: int
    status: str
    confidence: float
    hidden: float
    area: float
    pose: Pose | None
    coefficients: np.ndarray
    reason: str = ""


def header(modes: int) -> list[str]:
    """The columns of a table with this many `modes`."""
    return [*COLUMNS, *(f"lambda_{mode + 1}" for mode in range(modes))]


def as_line(row: Row, modes: int) -> str:
    """`row` as a line with this many `modes`. An object with fewer gets zeros, which redraw the same outline."""
    start = f"{row.frame},{row.time:.6f},{row.label},{row.status},{row.confidence:.4f},{row.hidden:.4f}"
    if (pose := row.pose) is None:
        return f"{start},,,,,,{row.area:.2f}{',' * modes}\n"
    values: Sequence[float] = [*row.coefficients[:modes].tolist(), *[0] * (modes - len(row.coefficients))]
    placed = f"{pose.x:.3f},{pose.y:.3f},{pose.scale:.6g},{pose.angle_deg:.3f},{pose.mirrored:d}"
    return f"{start},{placed},{row.area:.2f}{''.join([f',{value:.4f}' for value in values])}\n"


def read_rows(path: Path) -> Iterator[Row]:
    """The rows of the table at `path`, in order."""
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        lines = csv.reader(line for line in file if line.endswith("\n"))  # A kill may leave half a line.
        if tuple(next(lines, COLUMNS)[: len(COLUMNS)]) != COLUMNS:
            raise InputError(f"{path}: the columns are not those that phitrack wrote; was it saved by a spreadsheet?")
        for cells in filter(any, lines):
            try:
                frame, time, label, status, confidence, hidden, x, y, scale, angle, mirrored, area, *modes = cells
                pose = Pose(float(x), float(y), float(scale), float(angle), mirrored == "1") if x else None
                measures = float(confidence), float(hidden), float(area)
                yield Row(
                    int(frame), float(time), int(label), status, *measures, pose, np.array(modes * bool(x), float)
                )
            except ValueError:
                raise InputError(f"{path}: line {lines.line_num} is damaged") from None
