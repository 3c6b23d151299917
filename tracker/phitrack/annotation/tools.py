"""Masks of what a person draws. Points are (x, y), with pixel centres on integers."""

import cv2
import numpy as np

from phitrack.io.exchange import polygons

FRACTION_BITS = 4  # OpenCV draws to a sixteenth of a pixel


def stroke_mask(points: np.ndarray, radius: float, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels under a round brush of `radius` moved along the `points`, in a frame of `shape`."""
    mask = np.zeros(shape[:2], np.uint8)
    line = np.round(np.vstack([points, points[-1:]]) * 2**FRACTION_BITS).astype(np.int32)
    cv2.polylines(mask, [line], False, (1,), max(round(2 * radius - 1), 1), shift=FRACTION_BITS)
    return mask.view(bool)


def polygon_mask(corners: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels of a frame of `shape` whose centres are inside the polygon with these `corners`."""
    return polygons.fill(np.add(corners, 0.5), (shape[0], shape[1])).on(shape)
