"""NIfTI loops, stacks and label volumes. A frame is the transpose of the file's (x, y) plane."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from phitrack.errors import InputError
from phitrack.io.medical.study import Loop, Study, check_size, to_bytes

MILLIMETRES = {"meter": 1000, "micron": 0.001}
SECONDS = {"sec": 1, "msec": 1e-3, "usec": 1e-6}
FRAME_STEP_S = (0.001, 0.25)  # Outside this the step is a placeholder, usually 1.


def read(path: Path) -> Study:
    """A 3-D file is one loop, (x, y, time); a 4-D file is a stack, (x, y, slice, time)."""
    image, values = _load(path)
    if values.ndim not in (3, 4):
        raise InputError(f"{path}: {values.ndim} dimensions, and a loop has 3 or 4")
    zooms = [abs(float(zoom)) for zoom in image.header.get_zooms()[: values.ndim]]
    space, time = image.header.get_xyzt_units()
    millimetres = [zoom * MILLIMETRES.get(space, 1) for zoom in zooms]
    step = zooms[-1] * SECONDS.get(time, 0)
    times = np.arange(len(values)) * step if FRAME_STEP_S[0] <= step <= FRAME_STEP_S[1] else None
    stack = values[None] if values.ndim == 3 else values.swapaxes(0, 1)
    calibrated = min(zooms[:2]) > 0 and (space != "unknown" or zooms[:2] != [1, 1])
    return Study(
        tuple(Loop(to_bytes(loop), times) for loop in stack),
        spacing_mm=(millimetres[0], millimetres[1]) if calibrated else None,
        positions_mm=tuple(level * millimetres[2] for level in range(len(stack))),
        cyclic=len(stack) > 1,
        temporal=not (values.ndim == 3 and time != "msec" and 3 <= millimetres[2] <= 20),
        affine=image.affine,
        nifti_header=_geometry(image, values.shape[::-1]).binaryblock,
    )


def read_labels(path: Path, study: Study | None) -> np.ndarray:
    image, values = _load(path)
    if not ((values >= 0) & (values <= 255) & (values == np.round(values))).all():
        raise InputError(f"{path}: not a label volume, whose values are whole numbers from 0 to 255")
    if study is not None:
        theirs, ours = (axes / np.linalg.norm(axes, axis=0) for axes in (image.affine[:3, :3], study.affine[:3, :3]))
        cosines = np.sum(theirs * ours, axis=0)[: 2 + (len(study.slices) > 1)]
        # A true flip also moves the origin to the far end. Labels saved without any geometry lie voxel on voxel.
        origin = np.linalg.pinv(study.affine) @ image.affine[:, 3]
        for axis, cosine in enumerate(cosines[: values.ndim]):
            if cosine < -0.99 and abs(origin[axis] - (values.shape[-1 - axis] - 1)) < 0.5:
                values = np.flip(values, -1 - axis)
    return values.astype(np.uint8)


def write_labels(path: Path, labels: np.ndarray, study: Study) -> None:
    """Write (slice, phase, row, column) labels so that a viewer lays them over the study's images."""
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


def _load(path: Path) -> tuple[Any, np.ndarray]:
    try:
        image: Any = nibabel.load(path)
        check_size(path, math.prod(image.shape))
        values = np.asanyarray(_unpacked(path, image).dataobj).T
    except InputError:
        raise
    except Exception as error:  # nibabel, gzip and zlib each raise their own kinds.
        raise InputError(f"{path}: cannot be read as NIfTI ({' '.join(str(error).split())[:120]})") from error
    if values.dtype.kind not in "uif" or not values.size:
        raise InputError(f"{path}: holds no grey values")
    while values.ndim > 3 and len(values) == 1:
        values = values[0]
    return image, values


def _unpacked(path: Path, image: Any) -> Any:
    """libdeflate unpacks a gzip file in half of nibabel's time, unless it is in several parts or is damaged."""
    if path.suffix.lower() == ".gz":
        from imagecodecs import DeflateError, gzip_decode

        size = image.dataobj.offset + math.prod(image.shape) * image.dataobj.dtype.itemsize
        with suppress(DeflateError):
            if len(content := gzip_decode(path.read_bytes(), out=size)) == size:
                return image.from_bytes(content)
    return image


def _geometry(image: Any, shape: tuple[int, ...]) -> nibabel.Nifti1Header:
    """A header for labels, with the source's geometry and none of its free text, which may name the patient."""
    header = nibabel.Nifti1Header()
    header.set_data_shape(shape)
    header.set_data_dtype(np.uint8)
    header.set_qform(*image.header.get_qform(coded=True))
    header.set_sform(*image.header.get_sform(coded=True))
    header["pixdim"], header["xyzt_units"] = image.header["pixdim"], image.header["xyzt_units"]
    return header
