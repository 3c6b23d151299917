"""What a medical file becomes once read. Nothing here identifies a patient."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from phitrack.depth import intensity_window, to_uint8
from phitrack.errors import InputError

Plane = Literal["short-axis", "long-axis"]

MAX_SAMPLES = 2_000_000_000  # A study is held in memory; a long colour loop has a third of this.
SERIAL_NAME = re.compile(
    r"((i|im|img|image|mr|us|frame|slice|s|se|ser|series)[-_]?)?0{0,7}\d{1,5}|im-\d{4}-\d{4}", re.IGNORECASE | re.ASCII
)


class SeveralSeries(InputError):
    """The files hold more than one loop or stack, and the user must choose."""


@dataclass(frozen=True, eq=False)
class Placement:
    """How a slice that has a grid of its own lies in its stack's."""

    matrix: np.ndarray  # 2×3, from (x, y) in the stack to (x, y) in the slice's files
    shape: tuple[int, int]  # of the images in those files

    def to_stack(self, image: np.ndarray, shape: tuple[int, int], interpolation: int = cv2.INTER_NEAREST) -> np.ndarray:
        """The slice's own `image` on the stack's grid of `shape`, by OpenCV's `interpolation`."""
        return cv2.warpAffine(image, self.matrix, shape[::-1], flags=interpolation | cv2.WARP_INVERSE_MAP)

    def to_file(self, labels: np.ndarray) -> np.ndarray:
        """`labels` of the stack's grid, on the slice's own."""
        return cv2.warpAffine(labels, self.matrix, self.shape[::-1], flags=cv2.INTER_NEAREST)


@dataclass(frozen=True, eq=False)
class Loop:
    """One image plane through time."""

    images: np.ndarray  # uint8, (phase, row, column) or (phase, row, column, RGB)
    times: np.ndarray | None = None  # seconds from the first phase
    names: tuple[str, ...] = ()  # what each phase's mask is called, where each has a file of its own
    placement: Placement | None = None  # where the images were resampled to the stack's grid

    @property
    def fps(self) -> float | None:
        """The mean number of phases a second."""
        if self.times is None or len(self.times) < 2:
            return None
        return float((len(self.times) - 1) / self.times[-1])


@dataclass(frozen=True, eq=False)
class Study:
    """One loop, or a stack of parallel loops with the same phases. None stands for what the files do not say."""

    slices: tuple[Loop, ...]
    modality: str | None = None  # as in DICOM: "MR", "US"
    plane: Plane | None = None
    spacing_mm: tuple[float, float] | None = None  # between columns, between rows
    positions_mm: tuple[float, ...] | None = None  # of the slices along their normal, ascending
    cyclic: bool = False  # the last phase leads back to the first
    temporal: bool = True  # False where the "phases" are spaced like the slices of a still volume
    heart_rate_bpm: float | None = None
    height_m: float | None = None
    weight_kg: float | None = None
    affine: np.ndarray = field(default_factory=lambda: np.eye(4))  # (column, row, slice) to NIfTI's world
    nifti_header: bytes | None = None  # the geometry of a NIfTI source
    files: dict[str, tuple[int, int]] = field(default_factory=dict, repr=False)  # file name to (slice, phase)
    notes: tuple[str, ...] = ()

    @property
    def phases(self) -> int:
        """The number of images in each loop."""
        return len(self.slices[0].images)

    @property
    def shape(self) -> tuple[int, int]:
        """The rows and columns of an image."""
        return self.slices[0].images.shape[1], self.slices[0].images.shape[2]

    @property
    def times(self) -> np.ndarray | None:
        """Each phase's time, averaged over the slices, which come from different heartbeats."""
        known = [loop.times for loop in self.slices if loop.times is not None]
        return np.mean(known, axis=0) if known else None


def is_serial(name: str) -> bool:
    """Whether a DICOM file's name may reach the results. Any other may hold an accession number or a name."""
    return all(SERIAL_NAME.fullmatch(part) for part in name.split("/"))


def check_size(path: Path, samples: int) -> None:
    """Refuse the study at `path` if it has too many `samples` to hold in memory."""
    if samples > MAX_SAMPLES:
        raise InputError(f"{path}: {samples:,} pixel values, and a study may have {MAX_SAMPLES:,}")


def to_bytes(values: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """A loop as uint8 under one intensity window, so that a tissue keeps its grey from phase to phase.

    Unlike other footage's, the window leaves out the brightest specks, such as vessels, which would dim the heart.
    """
    if all(frame.dtype == np.uint8 for frame in values):
        return np.ascontiguousarray(values)
    step = max(2, min(values[0].shape[:2]) // 256)
    sample = np.array([frame[::step, ::step] for frame in values[:: max(1, len(values) // 8)]])
    sample = sample[np.isfinite(sample)] if sample.dtype.kind == "f" else sample
    low, high = np.percentile(sample, [0.1, 99.9]).tolist() if sample.size else (0, 0)
    if high <= low:  # A small object on a flat ground.
        low, high = intensity_window(values)
    return np.array([to_uint8(frame, (low, high)) for frame in values])
