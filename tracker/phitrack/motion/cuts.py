"""Does one frame go on from the last, or has the scene been cut?"""

import cv2
import numpy as np

_CELLS, _SAMPLES = (20, 12), (60, 36)


def thumbnail(frame: np.ndarray) -> np.ndarray:
    """The frame's layout of light and dark, with a mean of 0 and a length of 1, so that exposure does not matter."""
    samples = cv2.resize(frame, _SAMPLES, interpolation=cv2.INTER_NEAREST)
    cells = cv2.resize(samples, _CELLS, interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = np.atleast_3d(cells).sum(axis=2).ravel()
    grey -= grey.mean()
    return grey / (np.linalg.norm(grey) + 1e-6)


def continuity(before: np.ndarray, now: np.ndarray) -> float:
    """The correlation of two thumbnails: near 1 within a shot, and near 0 across a cut."""
    return float(before @ now)
