"""The way in: tell DICOM from NIfTI and hand the path to its reader."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

from phitrack.errors import InputError
from phitrack.io.medical import archive
from phitrack.io.medical.study import Loop, Study

MAX_FILES = 50_000  # A whole cardiac examination has a few thousand.


def is_medical(path: Path | str) -> bool:
    """Whether `path` is a NIfTI file, a DICOM file or a folder with DICOM files somewhere in it."""
    path = Path(path)
    return is_nifti(path) or path.suffix.lower() == ".dcm" or any(_dicom_files(path))


def is_nifti(path: Path) -> bool:
    """Whether `path` is named like a NIfTI file."""
    return path.name.lower().endswith((".nii", ".nii.gz"))


def read_study(path: Path | str, series: str | None = None) -> Study:
    """The cine stack or loop of the file or exported folder at `path`. `series` chooses: "7", "5,6" or "5-14"."""
    path = Path(path)
    study = _read(path, series)
    if study.phases < 2 or not study.temporal:
        raise InputError(f"{path}: shows a single phase of the heart, and a cine loop is needed")
    return study


def read_volume(path: Path) -> Study:
    """As `read_study`, but a single phase will do."""
    return _read(path, None)


def open_loop(path: Path | str) -> Loop:
    """The only loop of the file or folder at `path`, to be tracked like any video."""
    study = read_volume(Path(path))
    if len(study.slices) > 1:
        raise InputError(f"{path}: a stack of {len(study.slices)} slices; name one loop, or use `phitrack cardiac`")
    return study.slices[0]


def read_label_volume(path: Path | str, onto: Study | Path | None = None) -> np.ndarray:
    """The labels of a NIfTI file with its axes reversed: (phase, row, column), or (phase, slice, row, column).

    They are laid by the affines `onto` a study, or onto the source at a path. Where either has no geometry, as a
    video has none, they lie voxel on voxel.
    """
    from phitrack.io.medical import labels

    if isinstance(onto, Path):
        onto = read_volume(onto) if is_medical(onto) else None
    return labels.read(Path(path), onto)


def list_series(path: Path | str) -> dict[str, str]:
    """What each cine series of the DICOM study at `path` shows, by the number that chooses it."""
    from phitrack.io.medical import dicom, series

    with _dicom(path := Path(path)) as files:
        return {each.label: each.about for each in series.cines_in(dicom.read_all_headers(path, files)[0])}


def _read(path: Path, series: str | None) -> Study:
    if path.name == archive.NAME and path.is_file() and series is None:
        return archive.read(path)
    if is_nifti(path) and path.exists() and series is None:
        from phitrack.io.medical import nifti

        return nifti.read(path)

    from phitrack.io.medical import dicom

    with _dicom(path) as files:
        return dicom.read(path, files, series)


@contextmanager
def _dicom(path: Path) -> Iterator[list[Path]]:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_nifti(path):
        raise InputError(f"{path}: a NIfTI file has no series to choose from")
    files = list(_dicom_files(path.parent if path.name.upper() == "DICOMDIR" else path))
    if not files:
        raise InputError(f"{path}: {'holds no DICOM files' if path.is_dir() else 'neither DICOM nor NIfTI'}")
    with warnings.catch_warnings():
        # pydicom warns of every malformed identifier, and quotes it.
        warnings.filterwarnings("ignore", module="pydicom")
        yield sorted(files)


def _dicom_files(path: Path) -> Iterator[Path]:
    entries = path.rglob("*") if path.is_dir() else iter([path])
    for file in islice(entries, MAX_FILES):
        if file.is_file():
            with file.open("rb") as stream:
                head = stream.read(132)
            # Old exports have no preamble, and begin with an element of group 8.
            if head[128:] == b"DICM" or head[:2] == b"\x08\x00":
                yield file
    if next(entries, None):
        raise InputError(f"{path}: more than {MAX_FILES:,} files; name the folder of one study")
