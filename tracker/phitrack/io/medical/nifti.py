"""NIfTI loops and stacks. A frame is the transpose of the file's (x, y) plane."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from phitrack.errors import InputError
from phitrack.io.medical.study import Loop, Study, check_size, to_bytes

MILLIMETRES = {"meter": 1000, "micron": 0.001}
SECONDS = {"sec": 1, "msec": 1e-3, "usec": 1e-6}
FRAME_STEP_S = (0.001, 0.25)  # Outside this the step is a placeholder, usually 1.
BEAT_S = (0.24, 2.4)  # 250 to 25 beats a minute


def read(path: Path) -> Study:
    """The study at `path`. A 3-D file is one loop, (x, y, time); a 4-D file is a stack, (x, y, slice, time)."""
    image, values = load(path)
    if values.ndim not in (3, 4):
        raise InputError(f"{path}: {values.ndim} dimensions, and a loop has 3 or 4")
    zooms = [abs(float(zoom)) for zoom in image.header.get_zooms()[: values.ndim]]
    space, time = image.header.get_xyzt_units()
    millimetres = [zoom * MILLIMETRES.get(space, 1) for zoom in zooms]
    times, notes = _timing(image, values.shape, zooms[-1] * SECONDS.get(time, 0))
    stack = values[None] if values.ndim == 3 else values.swapaxes(0, 1)
    calibrated = min(zooms[:2]) > 0 and (space != "unknown" or zooms[:2] != [1, 1])
    return Study(
        tuple(Loop(to_bytes(loop), times) for loop in stack),
        spacing_mm=(millimetres[0], millimetres[1]) if calibrated else None,
        positions_mm=tuple(level * millimetres[2] for level in range(len(stack))),
        cyclic=len(stack) > 1,
        temporal=not (values.ndim == 3 and time != "msec" and 3 <= millimetres[2] <= 20),
        affine=image.affine if image.header["sform_code"] or image.header["qform_code"] else np.eye(4),
        notes=notes,
        nifti_header=_geometry(image, values.shape[::-1]).binaryblock,
    )


def write_labels(path: Path, labels: np.ndarray, study: Study) -> None:
    """Write (slice, phase, row, column) `labels` at `path`, so that a viewer lays them over the images of `study`."""
    volume = labels.transpose(3, 2, 0, 1)
    if study.nifti_header:
        header = nibabel.Nifti1Header(study.nifti_header)
        image = nibabel.Nifti1Image(volume.reshape(header.get_data_shape()), None, header)
    else:
        image = nibabel.Nifti1Image(volume, study.affine)
        step = None if study.times is None else study.times[-1] / (study.phases - 1)
        image.header.set_zooms((*image.header.get_zooms()[:3], step or 1))
        image.header.set_xyzt_units("mm" if study.spacing_mm else None, "sec" if step else None)
    nibabel.save(image, path)


def load(path: Path) -> tuple[Any, np.ndarray]:
    """nibabel's image of the file at `path`, and its values with their axes reversed."""
    try:
        image: Any = nibabel.load(path)
        check_size(path, math.prod(image.shape))
        values = np.asanyarray(image.dataobj).T
    except InputError:
        raise
    except Exception as error:  # nibabel, gzip and zlib each raise their own kinds.
        raise InputError(f"{path}: cannot be read as NIfTI ({' '.join(str(error).split())[:120]})") from error
    if values.dtype.kind not in "uif" or not values.size:
        raise InputError(f"{path}: holds no grey values")
    while values.ndim > 3 and len(values) == 1:
        values = values[0]
    return image, values


def _timing(image: Any, shape: tuple[int, ...], step: float) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """dcm2niix, which signs its files "TE=...", stores the repetition time as the step. That is not a phase's."""
    if not FRAME_STEP_S[0] <= step <= FRAME_STEP_S[1]:
        return None, ()
    converted, duration = image.header["descrip"].item().startswith(b"TE="), step * shape[0]
    if len(shape) == 4 and (converted or duration < BEAT_S[0] or (shape[1] > 1 and duration > BEAT_S[1])):
        return None, (
            f"The file's time step, {1000 * step:.3g} ms, is not that of the phases; give their rate as `fps`.",
        )
    return np.arange(shape[0]) * step, ()


def _geometry(image: Any, shape: tuple[int, ...]) -> nibabel.Nifti1Header:
    """A header for labels, with the source's geometry and none of its free text, which may name the patient."""
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype(np.uint8)
    header.set_qform(*image.header.get_qform(coded=True))
    header.set_sform(*image.header.get_sform(coded=True))
    header["pixdim"], header["xyzt_units"] = image.header["pixdim"], image.header["xyzt_units"]
    return header
