"""An analysis on disk. Nothing written here names the patient, or holds a date or a path."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.cardiac.analysis import Analysis
from phitrack.cardiac.lv_model import lv_model
from phitrack.cardiac.pictures import Pictures
from phitrack.cardiac.record import Measures
from phitrack.cardiac.report import DISCLAIMER, write_report
from phitrack.cardiac.starts import mask_name
from phitrack.errors import InputError
from phitrack.geometry import Pose
from phitrack.io import write_labels
from phitrack.io.destination import check_destination, prepare_destination, write_json
from phitrack.io.tables import write_table
from phitrack.io.video_writer import VideoWriter
from phitrack.shape import ShapeModel

FORMAT_VERSION = 1
SECOND_VIEW = "second_view"
FIRST_FILE = "slices.csv"  # It marks a folder as ours, even after an interrupted run.
_OWN = ("report.json", "report.html", "overlay.mp4", "labels.nii.gz", "model.npz", "masks/**/*.png", FIRST_FILE)
RESULTS = (*(f"{SECOND_VIEW}/{name}" for name in _OWN), *_OWN)
CAVITY, MYOCARDIUM = 1, 2
UNTIMED_FPS = 20


def check_out(out: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    check_destination(out, RESULTS, force, inputs, FIRST_FILE)


def write_results(analysis: Analysis, out: Path | str, force: bool = False) -> None:
    """report.json is written last, so a folder that has it is complete."""
    if not analysis.measures.beats:
        raise InputError(f"{out}: fewer than two phases have a contour that counts, so there is nothing to report")
    summary = _summary(analysis)  # Whatever cannot be measured fails before anything is replaced.
    prepare_destination(out := Path(out), RESULTS, force, marker=FIRST_FILE)
    _write_table(analysis, out)
    _write_masks(analysis, out)
    pictures = Pictures(analysis)
    _write_video(pictures, out / "overlay.mp4")
    if analysis.second_view:
        write_results(analysis.second_view, out / SECOND_VIEW)
    write_report(pictures, out / "overlay.mp4", out / "report.html")
    write_json(out / "report.json", summary)


def read_measures(out: Path | str) -> dict[str, Any]:
    """The scalar measures of a finished run."""
    path = Path(out) / "report.json"
    try:
        report = json.loads(path.read_text(encoding="utf-8"))
        if report["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path}: a report of format {report['format_version']}, which needs a newer phitrack")
        return {name: report[name] for name in Measures().scalars()}
    except (OSError, KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not the report of a finished cardiac run") from error


def _summary(analysis: Analysis) -> dict[str, Any]:
    study, times = analysis.study, analysis.study.times
    steps = np.diff(study.positions_mm or [])
    return {
        "format_version": FORMAT_VERSION,
        "phitrack_version": version("phitrack"),
        "disclaimer": DISCLAIMER,
        **asdict(analysis.measures),
        "notes": analysis.all_notes,
        "papillary_muscles": "counted as cavity",
        "times_s": None if times is None else times.tolist(),
        "low_confidence": [{"slice": level, "reasons": reasons} for level, reasons in analysis.doubts.items()],
        "excluded": [{"slice": level, "phase": phase} for level, phase in sorted(analysis.excluded)],
        "slices": len(study.slices),
        "phases": study.phases,
        "pixel_spacing_mm": study.spacing_mm,
        "slice_step_mm": float(np.median(steps)) if len(steps) and study.spacing_mm else None,
        "settings": analysis.settings and analysis.settings.model_dump(mode="json"),
    }


def _write_table(analysis: Analysis, out: Path) -> None:
    study = analysis.study
    model = lv_model()
    if analysis.measures.view == "long-axis":  # The shipped model is of short-axis cuts.
        model = ShapeModel.from_masks((result.outline for result in analysis.counted.values()), mirror=False)
    pixel = float(np.prod(study.spacing_mm)) if study.spacing_mm else None
    rows: list[list[object]] = []
    pose: Pose | None = None
    for (level, phase), result in sorted(analysis.cavities.items()):
        times, wall = study.slices[level].times, analysis.epicardia.get((level, phase))
        shape: list[float | None] = [None] * (5 + len(model.modes))
        if not result.outline.is_empty:
            pose, coefficients = model.project(result.outline, near=pose)
            shape = [pose.x, pose.y, pose.scale, pose.angle_deg, int(pose.mirrored), *coefficients.tolist()]
        cells = [
            *(level, phase, None if times is None else float(times[phase])),
            study.positions_mm[level] if study.positions_mm and pixel else None,
            *(result.status, int((level, phase) in analysis.excluded), result.confidence, result.area),
            *(pixel and result.area * pixel, wall and pixel and wall.area * pixel),
        ]
        rows.append([round(cell, 4) if isinstance(cell, float) else cell for cell in (*cells, *shape)])
    header = [
        *("slice", "phase", "time_s", "position_mm", "status", "excluded", "confidence"),
        *("area_px", "area_mm2", "epicardial_area_mm2", "x", "y", "scale", "angle_deg", "mirrored"),
        *(f"lambda_{mode + 1}" for mode in range(len(model.modes))),
    ]
    write_table(out / FIRST_FILE, header, rows)
    model.save(out / "model.npz")


def _write_masks(analysis: Analysis, out: Path) -> None:
    from phitrack.io.medical.nifti import write_labels as write_volume

    study = analysis.study
    labels = np.zeros((len(study.slices), study.phases, *study.shape), np.uint8)
    for place in analysis.epicardia.keys() - set(analysis.excluded):
        labels[place][analysis.epicardia[place].mask(study.shape)] = MYOCARDIUM
    for place, result in analysis.counted.items():
        labels[place][result.outline.mask(study.shape)] = CAVITY
    for level, phase in np.ndindex(labels.shape[:2]):
        path = out / "masks" / mask_name(study, level, phase)
        path.parent.mkdir(parents=True, exist_ok=True)
        own = study.slices[level].placement
        write_labels(path, (own.to_file(labels[level, phase]) if own else labels[level, phase]) == CAVITY)
    write_volume(out / "labels.nii.gz", labels, study)


def _write_video(pictures: Pictures, path: Path) -> None:
    study = pictures.analysis.study
    fps = study.slices[0].fps or UNTIMED_FPS
    with VideoWriter(path, pictures.mosaic(0).shape, fps) as video:
        for phase in range(study.phases):
            video.write(pictures.mosaic(phase))
