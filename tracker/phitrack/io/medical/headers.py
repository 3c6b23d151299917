"""One record per DICOM frame, the same for classic, multi-frame and enhanced files."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset, uid

from phitrack.errors import InputError

MAX_FRAMES = 20_000


@dataclass(frozen=True, eq=False)
class Header:
    """The geometry and timing of one `frame` of the file at `path`."""

    path: Path
    dataset: Dataset  # Its pixels stay on disk until they are asked for.
    frame: int
    orientation: np.ndarray | None  # the directions of a row and of a column, (2, 3)
    position: np.ndarray | None
    spacing: tuple[float, float] | None  # between columns, between rows
    thickness: float | None
    time: float | None  # seconds after the R wave, or after the first frame
    triggered: bool
    beat: float | None  # seconds from one R wave to the next
    rescale: tuple[float, float]

    @cached_property
    def normal(self) -> np.ndarray | None:
        """The direction across the image plane."""
        return None if self.orientation is None else np.cross(*self.orientation)

    @cached_property
    def middle(self) -> np.ndarray | None:
        """The image's centre. The position is its corner, which the slightest tilt moves along the stack."""
        if self.position is None or self.orientation is None or self.spacing is None:
            return self.position
        return (
            self.position + np.multiply(self.spacing, (self.dataset.Columns, self.dataset.Rows)) / 2 @ self.orientation
        )


Frames = list[Header]


def read_headers(path: Path) -> list[Header]:
    """The frames of the file at `path`: none for a DICOMDIR, a report or a phase image."""
    try:
        dataset = pydicom.dcmread(path, defer_size=2048, force=True)
        if "Rows" not in dataset or "Columns" not in dataset or dataset.get("Modality") in ("SEG", "RTDOSE"):
            return []
        if "TransferSyntaxUID" not in dataset.file_meta:
            implicit = dataset.original_encoding[0]
            dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        count = int(number(dataset.get("NumberOfFrames")) or 1)
        if count > MAX_FRAMES:
            raise ValueError(f"{count:,} frames, and a file may have {MAX_FRAMES:,}")
        clock = _frame_times(dataset, count)
        return [header for frame in range(count) if (header := _header(path, dataset, frame, clock))]
    except Exception as error:  # pydicom raises many kinds on a damaged file.
        raise InputError(f"{path}: damaged DICOM file ({' '.join(str(error).split())[:120]})") from error


def number(value: Any) -> float | None:
    """A numeric element's `value`, or None: scanners leave unknown ones empty."""
    values = _numbers(value, 1)
    return None if values is None else float(values[0])


def _numbers(value: Any, count: int) -> np.ndarray | None:
    try:
        values = np.array(value, float).reshape(count)
    except (TypeError, ValueError):
        return None
    return values if np.isfinite(values).all() else None


def _header(path: Path, dataset: Dataset, frame: int, clock: np.ndarray | None) -> Header | None:
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    groups = [group for group in (*own, *(dataset.get("SharedFunctionalGroupsSequence") or [])) if len(group)]

    def find(sequence: str, keyword: str, classic: str | None = None) -> Any:
        """An enhanced file keeps in functional groups what a classic file keeps at its top level."""
        for group in groups:
            if (items := group.get(sequence)) and keyword in items[0]:
                return items[0].get(keyword)
        return dataset.get(classic or keyword)

    kind = find("MRImageFrameTypeSequence", "FrameType", "ImageType") or []
    if {"P", "PHASE", "PHASE MAP", "VELOCITY"} & set(kind[2:]):
        return None
    orientation = _numbers(find("PlaneOrientationSequence", "ImageOrientationPatient"), 6)
    spacing = _numbers(find("PixelMeasuresSequence", "PixelSpacing"), 2)
    trigger = number(find("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime", "TriggerTime"))
    beat = number(find("CardiacSynchronizationSequence", "RRIntervalTimeNominal", "NominalInterval"))
    rate = number(dataset.get("HeartRate"))
    return Header(
        path,
        dataset,
        frame,
        orientation=orientation.reshape(2, 3) if orientation is not None and orientation.any() else None,
        position=_numbers(find("PlanePositionSequence", "ImagePositionPatient"), 3),
        spacing=(float(spacing[1]), float(spacing[0])) if spacing is not None and spacing.min() > 0 else None,
        thickness=number(find("PixelMeasuresSequence", "SliceThickness")),
        time=float(clock[frame]) if clock is not None else None if trigger is None else trigger / 1000,
        triggered=clock is None and trigger is not None,
        beat=beat / 1000 if beat else 60 / rate if rate else None,
        rescale=(
            number(find("PixelValueTransformationSequence", "RescaleSlope")) or 1,
            number(find("PixelValueTransformationSequence", "RescaleIntercept")) or 0,
        ),
    )


def _frame_times(dataset: Dataset, count: int) -> np.ndarray | None:
    """Times from the Cine module. The recommended display rate is not the heart's time, so it is not used."""
    if count == 1:
        return None
    steps = _numbers(dataset.get("FrameTimeVector"), count)
    if steps is not None and (steps[1:] > 0).all():
        return np.cumsum(steps) / 1000
    rate = number(dataset.get("CineRate"))
    step = number(dataset.get("FrameTime")) or (1000 / rate if rate else 0)
    return np.arange(count) * step / 1000 if step > 0 else None
