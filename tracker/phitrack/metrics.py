"""How well a mask matches the truth. Masks are boolean arrays of one shape."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

BOUNDARY_TOLERANCE = 0.008  # Of the frame's diagonal, as in DAVIS.
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_BLOCK = np.ones((2, 2), np.uint8)


class Scores(NamedTuple):
    """Every measure of one mask."""

    j: float
    f: float
    dice: float
    hausdorff_px: float
    misclassification: float


def jaccard(mask: np.ndarray, truth: np.ndarray) -> float:
    """DAVIS's J: the intersection of `mask` and `truth` over their union. Two empty masks agree."""
    union = np.count_nonzero(np.logical_or(mask, truth))
    return float(np.count_nonzero(np.logical_and(mask, truth)) / union) if union else 1.0


def dice(mask: np.ndarray, truth: np.ndarray) -> float:
    """Twice the intersection of `mask` and `truth`, over the sum of their areas."""
    overlap = jaccard(mask, truth)
    return 2 * overlap / (1 + overlap)


def misclassification(mask: np.ndarray, truth: np.ndarray) -> float:
    """The wrong pixels of `mask`, as a share of the area of `truth`; NaN if that is empty."""
    area = np.count_nonzero(truth)
    return float(np.count_nonzero(np.logical_xor(mask, truth)) / area) if area else math.nan


def boundary_f(mask: np.ndarray, truth: np.ndarray) -> float:
    """DAVIS's F: the harmonic mean of the precision and recall of the boundary of `mask`, against that of `truth`."""
    return _boundary_f(*_cropped(mask, truth), truth.shape)


def hausdorff(mask: np.ndarray, truth: np.ndarray) -> float:
    """The farthest that the boundary of `mask` or `truth` is from the other, in pixels; NaN if only one is empty."""
    return _hausdorff(*_cropped(mask, truth))


def score(mask: np.ndarray, truth: np.ndarray) -> Scores:
    """Every measure of `mask` against `truth`."""
    pair = _cropped(mask, truth)
    return Scores(
        jaccard(*pair), _boundary_f(*pair, truth.shape), dice(*pair), _hausdorff(*pair), misclassification(*pair)
    )


def mean_scores(scores: Iterable[Scores]) -> Scores:
    """The mean of each measure over the `scores` in which it is defined."""
    columns = np.array(list(scores), float).reshape(-1, len(Scores._fields)).T
    known = (column[~np.isnan(column)] for column in columns)
    return Scores(*(float(column.mean()) if column.size else math.nan for column in known))


def _cropped(mask: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both masks round their objects, so that the cost follows the objects' size and not the frame's."""
    pair = [np.ascontiguousarray(each, bool).view(np.uint8) for each in (mask, truth)]
    x, y, width, height = cv2.boundingRect(pair[0] | pair[1])
    part = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    return pair[0][part], pair[1][part]


def _boundary_f(mask: np.ndarray, truth: np.ndarray, frame: tuple[int, ...]) -> float:
    radius = math.ceil(BOUNDARY_TOLERANCE * math.hypot(*frame))
    # DAVIS's boundary is the pixels that differ from their neighbour to the right, below, or both.
    found, true = (cv2.morphologyEx(each, cv2.MORPH_GRADIENT, _BLOCK, anchor=(0, 0)) for each in (mask, truth))
    if not (found.any() and true.any()):
        return float(found.any() == true.any())
    precision, recall = _share_near(found, true, radius), _share_near(true, found, radius)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _share_near(points: np.ndarray, targets: np.ndarray, radius: int) -> float:
    return float(np.mean(_distances(points, targets) <= radius + 1e-3))


def _hausdorff(mask: np.ndarray, truth: np.ndarray) -> float:
    found, true = (each - cv2.erode(each, _CROSS, borderValue=(0,)) for each in (mask, truth))
    if not (found.any() and true.any()):
        return math.nan if found.any() or true.any() else 0.0
    return float(max(_distances(found, true).max(), _distances(true, found).max()))


def _distances(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """From each marked point to the nearest target."""
    return cv2.distanceTransform(targets ^ 1, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[points.view(bool)]
