"""NIfTI label volumes, laid on a study by the two affines."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from phitrack.errors import InputError
from phitrack.io.medical.nifti import load
from phitrack.io.medical.study import Study

NEARLY_WHOLE = 0.01  # A file's scale factor leaves labels such as 3.00000006.
MOST_OUTSIDE = 0.02  # of the labelled voxels


def read(path: Path, study: Study | None) -> np.ndarray:
    """The labels with their axes reversed, on the study's grid if there is one."""
    image, values = load(path)
    whole = np.round(values)
    if not ((whole >= 0) & (whole <= 255) & (np.abs(values - whole) <= NEARLY_WHOLE)).all():
        raise InputError(f"{path}: not a label volume, whose values are whole numbers from 0 to 255")
    labels = whole.astype(np.uint8)
    if study is None:
        return labels
    volume = labels.T if labels.ndim > 2 else labels.T[..., None]
    if not np.isfinite(image.affine).all() or min(map(np.linalg.matrix_rank, (image.affine, study.affine))) < 4:
        return labels
    to_study, grid = np.linalg.inv(study.affine) @ image.affine, (*study.shape[::-1], len(study.slices))
    across = int(np.abs(to_study[2, :3]).argmax())
    if len(study.slices) == 1 and volume.ndim == 3 and (volume.shape[across] > 1 or study.nifti_header):
        # The third axis of a loop is time. It runs backwards only if it also begins at the far end.
        grid = (*grid[:2], volume.shape[across])
        backwards = to_study[2, across] < 0 and abs(to_study[2, 3] - (grid[2] - 1)) < 0.5
        to_study[:2, across], to_study[2] = 0, 0
        to_study[2, [across, 3]] = (-1, grid[2] - 1) if backwards else (1, 0)
    unplaced = _is_placeholder(image) or np.array_equal(study.affine, np.eye(4))
    if unplaced and not _fills(to_study, volume.shape[:3], grid):
        return labels
    return _resampled(path, volume, to_study, grid).T


def _is_placeholder(image: Any) -> bool:
    """What a program writes when it knows only the voxel size: no code, or no turn and the origin at a corner."""
    coded = image.header["sform_code"] or image.header["qform_code"]
    return not coded or np.array_equal(image.affine, np.diag(np.diag(image.affine)))


def _fills(to_study: np.ndarray, shape: tuple[int, ...], grid: tuple[int, ...]) -> bool:
    """Whether the labels cover just the study's box, as they do after axes were swapped or flipped."""
    corners = np.sort(nibabel.affines.apply_affine(to_study, [np.full(3, -0.5), np.subtract(shape, 0.5)]), axis=0)
    return np.allclose(corners + 0.5, [(0, 0, 0), grid], atol=0.25)


def _resampled(path: Path, volume: np.ndarray, to_study: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
    """The label nearest to each voxel of the grid."""
    marked = nibabel.affines.apply_affine(to_study, np.argwhere(volume.reshape(*volume.shape[:3], -1).any(axis=3)))
    outside = ((marked < -0.5) | (marked > np.subtract(grid, 0.5))).any(axis=1)
    if outside.sum() > MOST_OUTSIDE * len(marked):
        raise InputError(f"{path}: by its affine, {outside.mean():.0%} of the labels lie outside the images")
    voxels = np.indices(grid).reshape(3, -1).T
    nearest = np.floor(nibabel.affines.apply_affine(np.linalg.inv(to_study), voxels) + 0.5).astype(int)
    inside = ((nearest >= 0) & (nearest < volume.shape[:3])).all(axis=1)
    placed = np.zeros((len(voxels), *volume.shape[3:]), np.uint8)
    placed[inside] = volume[tuple(nearest[inside].T)]
    return placed.reshape(*grid, *volume.shape[3:])
