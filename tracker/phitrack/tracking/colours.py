"""Coarse colour histograms, by which objects and occluders are recognised."""

import cv2
import numpy as np

_BRIGHTNESSES, _HUES = 16, 9 * 9
_VALUES = np.arange(256)
_CHROMA = np.digitize(_VALUES - 128, (-36, -20, -10, -3, 4, 11, 21, 37))
_TABLE = np.dstack((_VALUES * _BRIGHTNESSES // 256 * _HUES, _CHROMA * 9, _CHROMA)).astype(np.uint16)
_SUM = np.ones((1, 3))
_SHADE = cv2.GaussianBlur(np.eye(_BRIGHTNESSES, dtype=np.float32), (1, 9), 1.6, borderType=cv2.BORDER_REFLECT)


def colour_codes(image: np.ndarray) -> np.ndarray:
    return cv2.transform(cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb), _TABLE), _SUM)


def shares(codes: np.ndarray) -> np.ndarray:
    """The share of each colour among these pixels."""
    return np.bincount(codes.ravel(), minlength=_BRIGHTNESSES * _HUES).astype(np.float32) / max(codes.size, 1)


def in_any_light(colours: np.ndarray) -> np.ndarray:
    """Shares blurred over brightness, so that a shadow changes them little."""
    return (_SHADE @ colours.reshape(_BRIGHTNESSES, _HUES)).ravel()


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The Bhattacharyya coefficient: 1 for the same colours, 0 for none in common."""
    return float(np.sqrt(first * second).sum())
