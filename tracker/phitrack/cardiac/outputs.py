"""An analysis on disk. Nothing written here names the patient, or holds a date or a path."""

import hashlib
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.cardiac.analysis import Analysis
from phitrack.cardiac.pictures import Pictures, jpeg
from phitrack.cardiac.report import DISCLAIMER, write_report
from phitrack.cardiac.starts import mask_name, numbered_mask_name
from phitrack.cardiac.stored import CONTOURS, LABELS, REPORT, REPORT_FORMAT, TABLE, write_contours
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT, STRUCTURES
from phitrack.errors import InputError
from phitrack.io import write_labels
from phitrack.io.destination import Destination, write_json, writing
from phitrack.io.medical import Study, archive
from phitrack.io.tables import write_table
from phitrack.io.video_writer import VideoWriter
from phitrack.settings import Settings
from phitrack.settings.stored import settings_version
from phitrack.shape.series import SeriesProjector, learn_own_model

SECOND_VIEW = "second_view"
PAGE, VIDEO, MODEL, THUMBNAIL = "report.html", "overlay.mp4", "model.npz", "thumbnail.jpg"
_FIRST_FILES = (REPORT, PAGE, VIDEO, LABELS, MODEL, TABLE)
_FILES = (*_FIRST_FILES, THUMBNAIL, CONTOURS, archive.NAME)
UNTIMED_FPS = 20
KEPT_MM = 190  # of each image, round the heart


def destination_of(out: Path, study: Study, second: Study | None, force: bool, inputs: Collection[Path]) -> Destination:
    """The `Destination` at `out` for the results of `study` and a `second` view, with its `force` and `inputs`."""

    def unlisted(folder: Path) -> Iterator[str]:
        """Release 0.1.0 wrote no list. It named each mask after its DICOM file, or else by its numbers."""
        for inner, view in (("", study), (f"{SECOND_VIEW}/", second or study)):
            if (folder / inner / TABLE).is_file():
                numbered = (numbered_mask_name(view, *place) for place in np.ndindex(len(view.slices), view.phases))
                masks = (f"masks/{name}" for name in (*numbered, *(f"{name}.png" for name in view.files)))
                yield from (inner + name for name in (*_FIRST_FILES, *masks))

    return Destination(out, "cardiac", force, inputs, unlisted)


def write_results(analysis: Analysis, out: Path | str, force: bool = False, inputs: Collection[Path] = ()) -> None:
    """Write `analysis` in the folder `out`; report.json comes last, so a folder that has it is complete.

    `force` replaces earlier results, but never a file of `inputs`.
    """
    out, second = Path(out), analysis.second_view
    if not analysis.measures.beats:
        raise InputError(f"{out}: fewer than two phases have a contour that counts, so there is nothing to report")
    views = {f"{SECOND_VIEW}/": second, "": analysis} if second else {"": analysis}
    summaries = {inner: _summary(view) for inner, view in views.items()}  # Fail before anything is replaced.
    names = [inner + name for inner, view in views.items() for name in (*_FILES, *_mask_names(view.study))]
    destination_of(out, analysis.study, second.study if second else None, force, inputs).prepare(names)
    with writing(out):
        for inner, view in views.items():
            _write_view(view, out / inner)
            write_json(out / inner / REPORT, summaries[inner])


def _write_view(analysis: Analysis, out: Path) -> None:
    out.mkdir(exist_ok=True)
    pictures = Pictures(analysis)
    with ThreadPoolExecutor(1) as pool:  # Compressing the labels takes as long as all the pictures.
        labels = pool.submit(_write_labels, analysis, out)
        _write_table(analysis, out)
        write_contours(out / CONTOURS, analysis)
        archive.write(out / archive.NAME, analysis.study, pictures.surroundings(KEPT_MM))
        _write_video(pictures, out / VIDEO)
        (out / THUMBNAIL).write_bytes(jpeg(pictures.thumbnail()))
        write_report(pictures, out / VIDEO, out / PAGE)
        labels.result()


def _mask_names(study: Study) -> list[str]:
    return [f"masks/{mask_name(study, *place)}" for place in np.ndindex(len(study.slices), study.phases)]


def _summary(analysis: Analysis) -> dict[str, Any]:
    study, times = analysis.study, analysis.study.times
    steps = np.diff(study.positions_mm or [])
    return {
        "format_version": REPORT_FORMAT.version,
        "phitrack_version": version("phitrack"),
        "disclaimer": DISCLAIMER,
        "needs_review": bool(analysis.review_reasons),
        "review_reasons": analysis.review_reasons,
        **asdict(analysis.measures),
        "notes": analysis.all_notes,
        "papillary_muscles": "counted as cavity",
        "times_s": None if times is None else times.tolist(),
        "low_confidence": [{"slice": level, "reasons": reasons} for level, reasons in analysis.doubts.items()],
        "drawn": [
            {"structure": structure.name, "slice": level, "phase": phase, "absent": outlines[level, phase].is_empty}
            for structure, outlines in analysis.given.items()
            for level, phase in sorted(outlines)
        ],
        "excluded": [{"slice": level, "phase": phase} for level, phase in sorted(analysis.excluded)],
        "slices": len(study.slices),
        "phases": study.phases,
        "pixel_spacing_mm": study.spacing_mm,
        "slice_step_mm": float(np.median(steps)) if len(steps) and study.spacing_mm else None,
        **(_settings(analysis.settings) if analysis.settings else {"settings": None}),
    }


def _settings(settings: Settings) -> dict[str, Any]:
    """A lab's own weights are known by their digest, not by their path."""
    values, weights = settings.model_dump(mode="json"), Path(settings.heart.weights)
    values["heart"]["weights"] = ""
    digest = hashlib.sha256(weights.read_bytes()).hexdigest() if weights.is_file() else None
    return {"settings": values, "settings_version": settings_version(), "weights_sha256": digest}


def _write_table(analysis: Analysis, out: Path) -> None:
    study, model = analysis.study, CAVITY.model
    if analysis.measures.view == "long-axis":  # The shipped model is of short-axis cuts.
        model = learn_own_model(result.outline for result in analysis.counted.values())
    pixel = float(np.prod(study.spacing_mm)) if study.spacing_mm else None
    rows: list[list[object]] = []
    projector = SeriesProjector(model, own=model is not CAVITY.model)
    for (level, phase), result in sorted(analysis.cavities.items()):
        times, others = study.slices[level].times, (analysis.outlines[each] for each in (EPICARDIUM, RIGHT))
        shape: list[float | None] = [None] * (5 + len(model.modes))
        if not result.outline.is_empty:
            fitted = result.model is model
            pose, coefficients = (result.pose, result.coefficients) if fitted else projector.project(result.outline)
            shape = [pose.x, pose.y, pose.scale, pose.angle_deg, int(pose.mirrored), *coefficients.tolist()]
        areas = (result.outline, *(each.get((level, phase)) for each in others))
        cells = [
            *(level, phase, None if times is None else float(times[phase])),
            study.positions_mm[level] if study.positions_mm and pixel else None,
            *(result.status, int((level, phase) in analysis.excluded), result.confidence, result.area),
            *(outline and pixel and outline.area * pixel for outline in areas),
        ]
        rows.append([round(cell, 4) if isinstance(cell, float) else cell for cell in (*cells, *shape)])
    header = [
        *("slice", "phase", "time_s", "position_mm", "status", "excluded", "confidence"),
        *("area_px", "area_mm2", "epicardial_area_mm2", "rv_area_mm2", "x", "y", "scale", "angle_deg", "mirrored"),
        *(f"lambda_{mode + 1}" for mode in range(len(model.modes))),
    ]
    write_table(out / TABLE, header, rows)
    model.save(out / MODEL)


def _write_labels(analysis: Analysis, out: Path) -> None:
    from phitrack.io.medical.nifti import write_labels as write_volume

    study = analysis.study
    labels = np.zeros((len(study.slices), study.phases, *study.shape), np.uint8)
    for structure in reversed(STRUCTURES):
        for place in analysis.outlines[structure].keys() - set(analysis.excluded):
            part, inside = analysis.outlines[structure][place].patch(study.shape)
            labels[place][part][inside] = structure.label
    for (level, phase), name in zip(np.ndindex(labels.shape[:2]), _mask_names(study), strict=True):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        own, image = study.slices[level].placement, labels[level, phase]
        write_labels(out / name, (own.to_file(image) if own else image) == CAVITY.label)
    write_volume(out / LABELS, labels, study)


def _write_video(pictures: Pictures, path: Path) -> None:
    study = pictures.analysis.study
    fps = study.slices[0].fps or UNTIMED_FPS
    with VideoWriter(path, pictures.mosaic(0).shape, fps) as video:
        for phase in range(study.phases):
            video.write(pictures.mosaic(phase))
