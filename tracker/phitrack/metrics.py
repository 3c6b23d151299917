"""How well a mask matches the truth. Masks are boolean arrays of one shape."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

BOUNDARY_TOLERANCE = 0.008  # Of the frame's diagonal, as in DAVIS.


class Scores(NamedTuple):
    j: float
    f: float
    dice: float
    hausdorff_px: float
    misclassification: float


def jaccard(mask: np.ndarray, truth: np.ndarray) -> float:
    """DAVIS's J: intersection over union. Two empty masks agree."""
    union = np.count_nonzero(np.logical_or(mask, truth))
    return float(np.count_nonzero(np.logical_and(mask, truth)) / union) if union else 1.0


def dice(mask: np.ndarray, truth: np.ndarray) -> float:
    overlap = jaccard(mask, truth)
    return 2 * overlap / (1 + overlap)


def misclassification(mask: np.ndarray, truth: np.ndarray) -> float:
    """The wrongly labelled pixels, as a share of the true object's area; NaN without a true object."""
    area = np.count_nonzero(truth)
    return float(np.count_nonzero(np.logical_xor(mask, truth)) / area) if area else math.nan


def boundary_f(mask: np.ndarray, truth: np.ndarray) -> float:
    """DAVIS's F: the harmonic mean of the boundary's precision and recall, within the tolerance."""
    radius = math.ceil(BOUNDARY_TOLERANCE * math.hypot(*truth.shape))
    found, true = map(_davis_boundary, _cropped(mask, truth))
    if not (found.any() and true.any()):
        return float(found.any() == true.any())
    precision, recall = (np.mean(_distances(a, b) <= radius + 1e-3) for a, b in ((found, true), (true, found)))
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


def hausdorff(mask: np.ndarray, truth: np.ndarray) -> float:
    """The farthest that either boundary is from the other, in pixels; NaN if only one mask is empty."""
    found, true = map(_inner_boundary, _cropped(mask, truth))
    if not (found.any() and true.any()):
        return math.nan if found.any() or true.any() else 0.0
    return float(max(_distances(found, true).max(), _distances(true, found).max()))


def score(mask: np.ndarray, truth: np.ndarray) -> Scores:
    return Scores(*(measure(mask, truth) for measure in (jaccard, boundary_f, dice, hausdorff, misclassification)))


def mean_scores(scores: Iterable[Scores]) -> Scores:
    """The mean of each measure over the frames in which it is defined."""
    columns = np.array(list(scores), float).reshape(-1, len(Scores._fields)).T
    known = (column[~np.isnan(column)] for column in columns)
    return Scores(*(float(column.mean()) if column.size else math.nan for column in known))


def _cropped(mask: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both masks round their objects, so that the cost follows the objects' size and not the frame's."""
    x, y, width, height = cv2.boundingRect(np.ascontiguousarray(np.logical_or(mask, truth)).view(np.uint8))
    part = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    return mask[part].astype(bool), truth[part].astype(bool)


def _davis_boundary(mask: np.ndarray) -> np.ndarray:
    """The pixels that differ from their neighbour to the right, below, or both."""
    padded = np.pad(mask, ((0, 1), (0, 1)), "edge")
    return (mask ^ padded[:-1, 1:]) | (mask ^ padded[1:, :-1]) | (mask ^ padded[1:, 1:])


def _inner_boundary(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, 1)
    return mask & ~(padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:])


def _distances(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """From each marked point to the nearest target."""
    return cv2.distanceTransform((~targets).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[points]
