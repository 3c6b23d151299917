"""Removes the small parts of an estimate."""

from collections.abc import Iterable

import cv2
import numpy as np


def without_specks(odds: np.ndarray, share: float, clicked: Iterable[np.ndarray] = ()) -> np.ndarray:
    """Turn against the parts under this share of the largest part's area, except those at `clicked` grid points."""
    return np.where(find_specks(odds > 0, share, clicked), -odds, odds)


def find_specks(mask: np.ndarray, share: float, clicked: Iterable[np.ndarray] = ()) -> np.ndarray:
    """The pixels of a boolean `mask` that `without_specks` would remove."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    specks = areas < share * areas[1:].max(initial=0)
    specks[0] = False
    for point in clicked:
        x, y = np.floor(point).astype(int).clip(0)
        specks[parts[y : y + 2, x : x + 2]] = False
    return specks[parts]
