"""Coarse colour histograms, by which objects and occluders are recognised."""

import cv2
import numpy as np

_STEPS = np.arange(256)
_CHROMA = np.digitize(_STEPS - 128, (-36, -20, -10, -3, 4, 11, 21, 37))
_TABLE = np.dstack((_STEPS * 8 // 256 * 81, _CHROMA * 9, _CHROMA)).astype(np.uint16)
_SUM = np.ones((1, 3))
_COUNT = 8 * 81


def colour_codes(image: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb), _TABLE), _SUM)


def shares(codes: np.ndarray) -> np.ndarray:
    """The share of each colour among these pixels, blurred over brightness so that a shadow changes little."""
    counts = np.bincount(codes.ravel(), minlength=_COUNT).astype(np.float32) / max(codes.size, 1)
    return cv2.GaussianBlur(counts.reshape(8, 81), (1, 3), 0.6, borderType=cv2.BORDER_REPLICATE).ravel()


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The Bhattacharyya coefficient: 1 for the same colours, 0 for none in common."""
    return float(np.sqrt(first * second).sum())
