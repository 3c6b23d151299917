"""Reading a results folder again, of this release or an earlier one."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.cardiac.analysis import Analysis, as_row
from phitrack.cardiac.record import Measures
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, STRUCTURES, Outlines, Place, Structure, StructureResults
from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.io.medical import Study, read_label_volume
from phitrack.migration import Format
from phitrack.settings import Settings
from phitrack.settings.stored import flattened, nested, upgraded
from phitrack.tracking import Result

REPORT, TABLE, CONTOURS, LABELS = "report.json", "slices.csv", "contours.npz", "labels.nii.gz"


def _with_both_ventricles(report: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no right ventricle, strain curves or segments, and flagged only slices."""
    reasons = [f"Check slice {each['slice']}: {'; '.join(each['reasons'])}." for each in report["low_confidence"]]
    added = {"needs_review": bool(reasons), "review_reasons": reasons, "drawn": []}
    return dict.fromkeys(Measures().scalars()) | report | added


REPORT_FORMAT = Format[dict[str, Any]]("cardiac report", [_with_both_ventricles])
CONTOURS_FORMAT = Format[dict[str, np.ndarray]]("file of contours")


@dataclass(frozen=True)
class Stored:
    """A finished run's `results`, its `excluded` places and the contours that a reader had `given`."""

    results: StructureResults
    excluded: set[Place]
    given: Outlines


def is_results(path: Path) -> bool:
    """Whether `path` is a folder of finished cardiac results."""
    return (path / REPORT).is_file() and (path / TABLE).is_file()


def read_report(out: Path) -> dict[str, Any]:
    """The report.json in the folder `out`, brought to the present format."""
    path = out / REPORT
    try:
        report = json.loads(path.read_text(encoding="utf-8"))
        return REPORT_FORMAT.upgrade(report, report["format_version"], path)
    except (OSError, KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not the report of a finished cardiac run") from error


def read_measures(out: Path | str) -> dict[str, Any]:
    """The scalar measures of the finished run in the folder `out`, and whether it needs review."""
    report = read_report(Path(out))
    try:
        return as_row({name: report[name] for name in Measures().scalars()}, report["review_reasons"])
    except KeyError as error:
        raise InputError(f"{Path(out) / REPORT}: not the report of a finished cardiac run") from error


def write_contours(path: Path, analysis: Analysis) -> None:
    """Store every sub-pixel contour of `analysis` at `path`."""
    places, statuses, confidences, packed = [], [], [], []
    for structure, results in analysis.results.items():
        for place, result in results.items():
            places.append((structure.label, *place))
            statuses.append(result.status)
            confidences.append(result.confidence)
            packed.append(result.outline.trimmed().pack(2))
    np.savez(
        path,
        format_version=CONTOURS_FORMAT.version,
        places=places,
        statuses=statuses,
        confidences=confidences,
        ends=np.cumsum([len(each) for each in packed]),
        outlines=np.frombuffer(b"".join(packed), np.uint8),
    )


def read_results(out: Path, study: Study) -> Stored:
    """Every contour of the finished run in `out`, which must be of `study`."""
    report = read_report(out)
    if (report["slices"], report["phases"]) != (len(study.slices), study.phases):
        raise InputError(
            f"{out}: these are the results of another study, of {report['slices']} x {report['phases']} images"
        )
    try:
        results = _from_labels(out, study) if report["format_version"] == 1 else _from_contours(out / CONTOURS, study)
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib, numpy and csv each have their own errors for damage.
        raise InputError(f"{out}: the contours of these results are missing or damaged") from error
    absent = {(each["structure"], each["slice"], each["phase"]) for each in report["drawn"] if each["absent"]}
    given = {
        structure: {
            at: each.outline for at, each in own.items() if each.status == "keyframe" or (structure.name, *at) in absent
        }
        for structure, own in results.items()
    }
    return Stored(results, {(each["slice"], each["phase"]) for each in report["excluded"]}, given)


def read_settings(out: Path) -> Settings | None:
    """The settings of the run in `out`. None for release 0.1.0, whose settings were for another method."""
    report = read_report(out)
    if "settings_version" not in report:
        return None
    values = upgraded(flattened(report["settings"]), report["settings_version"], out / REPORT)
    return Settings.model_validate(nested(values))


def _from_contours(path: Path, study: Study) -> StructureResults:
    with np.load(path, allow_pickle=False) as file:
        stored = CONTOURS_FORMAT.upgrade(dict(file), int(file["format_version"]), path)
    results: dict[Structure, dict[Place, Result]] = {each: {} for each in STRUCTURES}
    by_label, packed = {each.label: each for each in STRUCTURES}, np.split(stored["outlines"], stored["ends"][:-1])
    rows = zip(stored["places"].tolist(), stored["statuses"].tolist(), stored["confidences"], packed, strict=True)
    for (label, level, phase), status, confidence, outline in rows:
        results[by_label[label]][level, phase] = _result(study, status, Outline.unpack(outline.tobytes()), confidence)
    return results


def _from_labels(out: Path, study: Study) -> StructureResults:
    """Format 1 kept the left ventricle's pixels, and no finer contours."""
    labels = read_label_volume(out / LABELS).reshape(study.phases, len(study.slices), *study.shape)
    results: dict[Structure, dict[Place, Result]] = {each: {} for each in STRUCTURES}
    with (out / TABLE).open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            level, phase = int(row["slice"]), int(row["phase"])
            drawn = row["status"] == "keyframe" and row["excluded"] == "0"  # An excluded contour left no labels.
            for each in (CAVITY, EPICARDIUM):
                outline = Outline.from_mask(np.isin(labels[phase, level], each.inside))
                status = "keyframe" if drawn and each == CAVITY else "absent" if outline.is_empty else "tracked"
                results[each][level, phase] = _result(study, status, outline, float(row["confidence"]))
    return results


def _result(study: Study, status: Any, outline: Outline, confidence: float) -> Result:
    return Result(study.shape, status, outline, outline, outline, float(confidence))
