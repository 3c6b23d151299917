"""A study's pixels round the heart, kept with its results so that they can be edited without the study's files."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.errors import InputError
from phitrack.io.medical.study import Loop, Placement, Study, check_size, is_serial
from phitrack.migration import Format

NAME = "study.npz"
FORMAT = Format[dict[str, Any]]("study")
_APART = ("slices", "affine", "nifti_header", "files")  # The files' names may identify the patient.


def write(path: Path, study: Study, part: tuple[slice, slice]) -> None:
    """Store `study` at `path`, with only the rows and columns `part` of its images."""
    facts = {each.name: getattr(study, each.name) for each in fields(study) if each.name not in _APART}
    loops = [
        {
            "times": None if loop.times is None else loop.times.tolist(),
            "names": loop.names,
            "placement": loop.placement and (loop.placement.matrix.tolist(), loop.placement.shape),
        }
        for loop in study.slices
    ]
    about = {"facts": facts, "loops": loops, "shape": study.shape, "corner": [axis.start for axis in part]}
    np.savez(
        path,
        format_version=FORMAT.version,
        about=json.dumps(about),
        images=np.array([loop.images[:, *part] for loop in study.slices]),
        affine=study.affine,
        nifti_header=np.frombuffer(study.nifti_header or b"", np.uint8),
    )


def read(path: Path) -> Study:
    """The study stored at `path`. The images have their first size, and are black where they were not kept."""
    try:
        with np.load(path, allow_pickle=False) as file:
            stored = FORMAT.upgrade(dict(file), int(file["format_version"]), path)
        about, kept = json.loads(str(stored["about"])), stored["images"]
        shape, (top, left) = (*kept.shape[:2], *about["shape"], *kept.shape[4:]), about["corner"]
        check_size(path, int(np.prod(shape)))
        images = np.zeros(shape, np.uint8)
        images[:, :, top : top + kept.shape[2], left : left + kept.shape[3]] = kept
        loops = tuple(_loop(pixels, **loop) for pixels, loop in zip(images, about["loops"], strict=True))
        files = {name: (level, phase) for level, loop in enumerate(loops) for phase, name in enumerate(loop.names)}
        facts: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value for name, value in about["facts"].items()
        }
        header = stored["nifti_header"].tobytes() or None
        return Study(loops, affine=stored["affine"], nifti_header=header, files=files, **facts)
    except InputError:
        raise
    except Exception as error:  # zipfile, numpy and json each have their own errors for damage.
        raise InputError(f"{path}: not the images of phitrack's cardiac results, or damaged ones") from error


def _loop(images: np.ndarray, times: list[float] | None, names: list[str], placement: list[Any] | None) -> Loop:
    if not all(map(is_serial, names)):  # They become the paths of masks.
        raise ValueError("a name is not a serial number")
    own = Placement(np.array(placement[0]), tuple(placement[1])) if placement else None
    return Loop(images, None if times is None else np.array(times), tuple(names), own)
