"""Make a study of the chosen DICOM frames: pixels, timing and geometry."""

import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, pixel_array

from phitrack.errors import InputError
from phitrack.io.medical import codecs, ultrasound
from phitrack.io.medical.grid import affine_of, placement, reference_of
from phitrack.io.medical.headers import Frames, number, read_headers
from phitrack.io.medical.series import choose_stack, depth, phase_keys, plane_of
from phitrack.io.medical.study import Loop, Study, check_size, is_serial, to_bytes

LONGEST_BEAT_S = 2.0

codecs.register()


def read_all_headers(path: Path, files: list[Path]) -> tuple[Frames, int]:
    """The header of every frame in the `files` of `path`, and the number of damaged files."""
    headers, damaged = [], []
    for file in files:
        try:
            headers += read_headers(file)
        except InputError as error:  # It may be a stray. If it is a phase, that is missed later.
            damaged.append(error)
    if not headers:
        raise damaged[0] if damaged else InputError(f"{path}: holds no DICOM images")
    return headers, len(damaged)


def read(path: Path, files: list[Path], series: str | None) -> Study:
    """The study in the `files` of `path`; `series` is as for `read_study`."""
    headers, damaged = read_all_headers(path, files)
    chosen, notes = choose_stack(path, headers, series)
    stack = [_phases(loop) for loop in chosen]
    _check_complete(path, stack)
    leaders = [[copies[0] for copies in loop] for loop in stack]
    first, count = reference_of([loop[0] for loop in leaders]), len(stack) * len(stack[0])
    dataset = first.dataset
    check_size(path, count * dataset.Rows * dataset.Columns * dataset.get("SamplesPerPixel", 1))

    datasets = {header.path: header.dataset for header in headers}
    decode = lru_cache(maxsize=2)(lambda file: _decode(file, datasets[file]))
    images = [_images(loop, decode) for loop in stack]
    spacing = first.spacing
    if damaged:
        notes.append(f"{damaged} damaged DICOM files were passed over.")
    if dataset.get("Modality") == "US":
        spacing, remarks = ultrasound.calibration(dataset, spacing)
        notes += remarks
    if dataset.get("Modality") == "US" or dataset.get("BurnedInAnnotation") == "YES":
        images = [ultrasound.scan_only(path, dataset, loop) for loop in images]

    names = _file_names(stack)
    named = len({header.path for loop in leaders for header in loop}) == count > 1
    loops = []
    for level, (pixels, loop) in enumerate(zip(images, leaders, strict=True)):
        if own := placement(loop[0], first):
            pixels = np.array([own.to_stack(each, (dataset.Rows, dataset.Columns), cv2.INTER_CUBIC) for each in pixels])
            notes.append(f"Slice {level} has another field of view, and was resampled to the stack's.")
        called = tuple(names[header.path] for header in loop)
        loops.append(Loop(pixels, _times(loop), called if named and all(map(is_serial, called)) else (), own))
    if named and not all(loop.names for loop in loops):
        notes.append("Masks are named by slice and phase where a DICOM file's name is more than a serial number.")
    beats = [loop[0].beat for loop in leaders if loop[0].beat]
    beat, times = float(np.mean(beats)) if beats else None, loops[0].times
    one_beat = times is None or times[-1] < (1.25 * beat if beat else LONGEST_BEAT_S)
    positions = tuple(depth(loop[0], first) for loop in leaders)
    if len(loops) > 2 and np.ptp(steps := np.diff(positions)) > 0.1 * steps.min():
        notes.append("The slices are unevenly spaced. The volumes allow for that, but a NIfTI grid cannot show it.")
    return Study(
        tuple(loops),
        modality=dataset.get("Modality") if dataset.get("Modality") in ("MR", "US", "CT") else None,
        plane=plane_of(first),
        spacing_mm=spacing,
        positions_mm=positions,
        cyclic=bool(one_beat and (len(loops) > 1 or (first.triggered and times is not None))),
        heart_rate_bpm=60 / beat if beat else None,
        height_m=_plausible(dataset.get("PatientSize"), 0.3, 2.6),
        weight_kg=_plausible(dataset.get("PatientWeight"), 1, 400),
        affine=affine_of([loop[0] for loop in leaders], first, spacing),
        files={
            names[header.path]: (level, phase)
            for level, loop in enumerate(stack)
            for phase, copies in enumerate(loop)
            for header in copies
            if (number(header.dataset.get("NumberOfFrames")) or 1) == 1
        },
        notes=tuple(notes),
    )


def _phases(loop: Frames) -> list[Frames]:
    """A loop's phases in order, each with every copy that was exported of it, the plainest name first."""
    copies = defaultdict(list)
    for key, header in zip(phase_keys(loop), loop, strict=True):
        copies[key].append(header)
    return [sorted(copies[key], key=lambda h: (len(h.path.parts), len(h.path.name))) for key in sorted(copies)]


def _check_complete(path: Path, stack: list[list[Frames]]) -> None:
    most = max(map(len, stack))
    for loop in stack:
        if len(loop) < most:
            raise InputError(
                f"{path}: the slice of {loop[0][0].path.name} has {len(loop)} phases and others have {most}; "
                "restore its missing or damaged files, or leave it out with `series`"
            )


def _decode(path: Path, dataset: Dataset) -> np.ndarray:
    """Every frame of a file, grey or RGB. pydicom itself turns YBR into RGB."""
    try:
        pixels = pixel_array(dataset)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            pixels = apply_color_lut(pixels, dataset)
            pixels = (pixels >> 8 if pixels.max() > 255 else pixels).astype(np.uint8)
    except Exception as error:  # Each decoder raises its own kinds.
        raise InputError(f"{path}: cannot decode the pixels ({' '.join(str(error).split())[:160]})") from error
    grey = dataset.PhotometricInterpretation.startswith("MONOCHROME")
    return pixels[None] if pixels.ndim == (2 if grey else 3) else pixels


def _images(loop: list[Frames], decode: Callable[[Path], np.ndarray]) -> np.ndarray:
    frames = []
    for header, *copies in loop:
        if header.frame >= len(pixels := decode(header.path)):
            raise InputError(f"{header.path}: holds fewer frames than its header says")
        frame = pixels[header.frame]
        for copy in copies:
            if not np.array_equal(decode(copy.path)[copy.frame], frame):
                raise InputError(f"{header.path} and {copy.path}: different images of one slice and phase; keep one")
        slope, intercept = header.rescale
        frames.append(frame if header.rescale == (1, 0) else frame.astype(np.float32) * slope + intercept)
    images = to_bytes(frames)
    return 255 - images if loop[0][0].dataset.PhotometricInterpretation == "MONOCHROME1" else images


def _times(loop: Frames) -> np.ndarray | None:
    times = np.array([header.time for header in loop], float)
    return times - times[0] if len(times) > 1 and (np.diff(times) > 0).all() else None


def _file_names(stack: list[list[Frames]]) -> dict[Path, str]:
    """Each file's name less its extension; with its folders too, where folders repeat the same names."""
    phases = [{header.path for header in copies} for loop in stack for copies in loop]

    def bare(name: str) -> str:
        return re.sub(r"\.(dcm|dicom|ima)$", "", name, flags=re.IGNORECASE)

    owners: dict[str, set[Path]] = {}
    if all(owners.setdefault(bare(path.name), paths) == paths for paths in phases for path in paths):
        return {path: bare(path.name) for paths in phases for path in paths}
    root = os.path.commonpath([path.parent for paths in phases for path in paths])
    return {path: bare(path.relative_to(root).as_posix()) for paths in phases for path in paths}


def _plausible(value: object, low: float, high: float) -> float | None:
    size = number(value)
    return size if size and low <= size <= high else None
