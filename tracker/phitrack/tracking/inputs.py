"""Frames and starts, as callers give them, checked and put into one form."""

from collections.abc import Sequence

import cv2
import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import Box, Outline

Start = np.ndarray | Outline | Sequence[float] | Sequence[Sequence[float]]
"""A mask, an outline, a polygon's (x, y) vertices, or a box (x, y, width, height)."""


def eight_bit(frame: np.ndarray, memory: dict[str, np.ndarray]) -> np.ndarray:
    """The frame as uint8 RGB or grey. Deeper frames all take the intensity window of the first, kept in `memory`."""
    frame = np.asarray(frame)
    if frame.ndim == 3 and frame.shape[2] in (1, 4):
        frame = frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]
    if frame.ndim not in (2, 3) or frame.shape[2:] not in ((), (3,)) or min(frame.shape[:2]) < 2:
        raise InputError(f"a frame of shape {frame.shape}: expected (rows, columns) or (rows, columns, 3)")
    if frame.dtype == np.uint8:
        return np.ascontiguousarray(frame)
    values = np.nan_to_num(frame.astype(np.float32), copy=False)
    if "levels" not in memory:
        memory["levels"] = np.array([values.min(), np.percentile(values, 99.99)])
    low, high = memory["levels"].tolist()
    return cv2.convertScaleAbs(np.maximum(values - low, 0), alpha=255 / ((high - low) or 1))


def region_of(start: Start, shape: tuple[int, ...]) -> Outline | Box:
    """A box as four numbers, and anything else as an outline, which may be empty."""
    if isinstance(start, Outline):
        return start
    array = np.asarray(start)
    if array.shape == shape[:2]:
        return Outline.from_mask(array)
    if array.shape == (4,):
        x, y, width, height = array.astype(float).tolist()
        if not (width > 0 and height > 0 and -width < x < shape[1] and -height < y < shape[0]):
            raise InputError(f"the box {x:g},{y:g},{width:g},{height:g} holds none of the {shape[1]}x{shape[0]} frame")
        return x, y, width, height
    if array.ndim == 2 and array.shape[1] == 2 and len(array) > 2 and np.isfinite(array).all():
        return Outline.from_polygon(array.clip(-np.max(shape), 2 * np.max(shape)))
    if array.ndim == 2 and array.shape[1] > 2:
        raise InputError(f"the mask is {array.shape[1]}x{array.shape[0]}, but the frame is {shape[1]}x{shape[0]}")
    raise InputError(f"a start of shape {array.shape}: expected a mask, a polygon's (x, y) points or a box")
