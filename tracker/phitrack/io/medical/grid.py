"""One pixel grid for a stack whose slices may differ in their field of view, matrix or turn."""

from collections import Counter

import numpy as np

from phitrack.io.medical.headers import Header
from phitrack.io.medical.series import depth
from phitrack.io.medical.study import Placement

SAME_SCALE = 1e-3
SAME_ORIGIN_PX = 1  # A smaller shift is less than breathing makes, and resampling would only blur the slice.


def reference_of(slices: list[Header]) -> Header:
    """The slice that lends the stack its grid: the one with which most others already agree."""
    agreeing = Counter({one: sum(placement(other, one) is None for other in slices) for one in slices})
    return agreeing.most_common(1)[0][0]


def placement(header: Header, reference: Header) -> Placement | None:
    """Where the reference's pixels lie in a slice's own image. None if the two share a grid."""
    shape, wanted = ((each.dataset.Rows, each.dataset.Columns) for each in (header, reference))
    if header.position is None or reference.position is None:
        return None
    to_own = np.linalg.pinv(_axes(header, header.spacing))
    matrix = to_own @ np.column_stack([_axes(reference, reference.spacing), reference.position - header.position])
    same = np.allclose(matrix[:, :2], np.eye(2), atol=SAME_SCALE) and np.abs(matrix[:, 2]).max() < SAME_ORIGIN_PX
    return None if same and shape == wanted else Placement(matrix, shape)


def affine_of(slices: list[Header], reference: Header, spacing: tuple[float, float] | None) -> np.ndarray:
    """From (column, row, slice) to NIfTI's world. Its axes are made orthogonal, or ITK would refuse the file."""
    along, down = _axes(reference, None).T
    normal = np.cross(along, down)
    axes = np.column_stack([along, np.cross(normal, along), normal])
    axes /= np.linalg.norm(axes, axis=0)
    first, last = slices[0].position, slices[-1].position
    affine, step = np.eye(4), reference.thickness or 1
    if first is not None and last is not None and reference.position is not None:
        affine[:3, 3] = reference.position + axes[:, 2] * ((first - reference.position) @ axes[:, 2])
        if len(slices) > 1:
            span = depth(slices[-1], reference) - depth(slices[0], reference)
            step = np.copysign(span / (len(slices) - 1), (last - first) @ axes[:, 2])
    affine[:3, :3] = axes * (*(spacing or (1, 1)), step)
    return np.diag([-1, -1, 1, 1]) @ affine  # DICOM's axes point left and back, NIfTI's right and forward.


def _axes(header: Header, spacing: tuple[float, float] | None) -> np.ndarray:
    return (np.eye(3)[:2] if header.orientation is None else header.orientation).T * (spacing or 1)
