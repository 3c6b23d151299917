"""The folder of an analysis."""

import math
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.analysis.figures import path_data
from phitrack.analysis.page import page_of
from phitrack.analysis.result import ShapeAnalysis
from phitrack.analysis.subjects import Subject
from phitrack.errors import with_options
from phitrack.io.destination import Destination, locked, replacing, write_json, writing
from phitrack.io.tables import write_table

PAGE, SUMMARY, TABLE, MODEL = "analysis.html", "analysis.json", "frames.csv", "shared_model.npz"
SIGNATURE, FORMAT_VERSION = "phitrack analysis", 1
COLUMNS = ("clip", "object", "frame", "time_s", "cycle", "phase", "x", "y", "speed", "unit")


def check_folder(out: Path, force: bool) -> None:
    """Refuse, before the work starts, unless an analysis may be written to `out`; over an earlier one with `force`."""
    Destination(out, "analyse", force).check([PAGE, SUMMARY, TABLE, MODEL])


def write_analysis(analysis: ShapeAnalysis, out: Path, force: bool) -> None:
    """Write the page, the summary, the table and any shared model of `analysis` into `out`, with `force` as above."""
    page, summary = page_of(analysis), _summary(analysis)
    modes = len(analysis.model.modes) if analysis.model else len(analysis.subjects[0].model.modes)
    with locked(out), writing(out):
        Destination(out, "analyse", force).prepare([PAGE, SUMMARY, TABLE, *[MODEL] * bool(analysis.model)])
        rows = (row for subject in analysis.subjects for row in _rows(subject))
        write_table(out / TABLE, [*COLUMNS, *(f"lambda_{mode + 1}" for mode in range(modes))], rows)
        if analysis.model:
            analysis.model.save(out / MODEL)
        write_json(out / SUMMARY, summary)
        with replacing(out / PAGE) as draft:
            draft.write_text(page, encoding="utf-8")


def _rows(subject: Subject) -> Iterator[list[object]]:
    cycle, motion, blank = subject.cycle, subject.motion, np.full(len(subject.frames), np.nan)
    coefficients = subject.coefficients if subject.shared_coefficients is None else subject.shared_coefficients
    cyclic = (cycle.number, cycle.phase.round(4) % 1) if cycle else (blank, blank)
    moving = (motion.x, motion.y, motion.speed) if motion else (blank, blank, blank)
    values = np.column_stack([*cyclic, *moving, coefficients.round(4)])
    for frame, time, line in zip(subject.frames.tolist(), subject.times.tolist(), values.tolist(), strict=True):
        number, *cells = (None if math.isnan(value) else float(f"{value:.6g}") for value in line)
        start = [subject.clip, subject.object.id, frame, round(time, 6), None if number is None else int(number)]
        yield [*start, *cells[:4], motion and motion.unit, *cells[4:]]


def _summary(analysis: ShapeAnalysis) -> dict[str, Any]:
    return {
        **{"format": SIGNATURE, "format_version": FORMAT_VERSION, "phitrack": version("phitrack")},
        "subjects": [_entry(subject) for subject in analysis.subjects],
        "shared_model": analysis.model and {"file": MODEL, "shares": analysis.model.shares.tolist()},
    }


def _entry(subject: Subject) -> dict[str, Any]:
    entry: dict[str, Any] = {"clip": subject.clip, "object": subject.object.id, "name": subject.object.name}
    entry |= {"first_frame": int(subject.frames[0]), "last_frame": int(subject.frames[-1])}
    entry |= {"frames_shown": int(subject.shown.sum()), "cycle": None, "motion": None}
    if cycle := subject.cycle:
        entry["cycle"] = {"of": cycle.of, "period_s": cycle.period_s, "strength": cycle.strength}
        entry["cycle"]["outlines"] = [path_data(outline) for outline in cycle.outlines]
    else:
        entry["no_cycle"] = subject.no_cycle
    if motion := subject.motion:
        entry["motion"] = {"unit": motion.unit, "mean_speed": motion.mean_speed, "unmeasured": motion.unmeasured}
    else:
        entry["no_motion"] = with_options(subject.no_motion)
    if (shared := subject.shared_coefficients) is not None:
        mean, deviation = np.nanmean(shared, 0).round(4).tolist(), np.nanstd(shared, 0).round(4).tolist()
        entry["shared"] = {"mirrored": subject.mirrored, "mean": mean, "deviation": deviation}
    return entry
