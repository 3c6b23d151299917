"""A start, as callers give it, checked and put into one form."""

from collections.abc import Sequence

import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.segmentation import Prompt

Start = np.ndarray | Outline | Prompt | Sequence[float] | Sequence[Sequence[float]]
"""A mask, an outline, a polygon's (x, y) vertices, a box (x, y, width, height), a point (x, y) or a prompt."""


def region_of(start: Start, shape: tuple[int, ...]) -> Outline | Prompt:
    """A box or a point as a prompt, and anything else as an outline, which may be empty."""
    if isinstance(start, Outline | Prompt):
        return start
    array = np.asarray(start)
    if array.shape == shape[:2]:
        return Outline.from_mask(array)
    if array.shape == (4,):
        return Prompt.of(array.tolist())
    if array.shape == (2,):
        return Prompt.of(points=[array.tolist()])
    if array.ndim == 2 and array.shape[1] == 2 and len(array) > 2 and np.isfinite(array).all():
        return Outline.from_polygon(array.clip(-np.max(shape), 2 * np.max(shape)))
    if array.ndim == 2 and array.shape[1] > 2:
        raise InputError(f"the mask is {array.shape[1]}x{array.shape[0]}, but the frame is {shape[1]}x{shape[0]}")
    raise InputError(f"a start of shape {array.shape}: expected a mask, a polygon's (x, y) points, a box or a point")
