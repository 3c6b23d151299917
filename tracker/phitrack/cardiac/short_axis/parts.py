"""Of all that the network marks, the parts that continue the ventricle from slice to slice."""

import cv2
import numpy as np

from phitrack.cardiac.short_axis.regions import Regions
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT, Structure

FAINT = 0.2  # A part reaches as far as its probability is above this.
_NEAR = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (9, 9))


def middle_slice(regions: Regions) -> int:
    """The slice of `regions` with most cavity that is sure all through the cycle, its neighbours counting too."""
    sure = (regions.inside(CAVITY).min(axis=1) > 0.9).sum(axis=(1, 2))
    padded = np.pad(np.sqrt(sure), 1)
    return int((padded[:-2] + 1.1 * padded[1:-1] + padded[2:]).argmax())


def own_parts(regions: Regions, middle: int) -> dict[Structure, np.ndarray]:
    """Each structure's probabilities in `regions`, less what does not connect with the slice `middle`."""
    steady = _largest(regions.inside(CAVITY)[middle].mean(axis=0), np.ones(regions.window.shape, bool))
    cavity = _continued(regions.inside(CAVITY), middle, steady)
    other_blood = regions.inside(CAVITY) - cavity  # A dilated right cavity is round, and partly passes for the left.
    whole = _continued(regions.inside(EPICARDIUM) - other_blood, middle, steady)
    beside = _grown(_grown(whole[middle].max(axis=0) > 0.5))
    right = _continued(regions.inside(RIGHT) + other_blood, middle, beside)
    return {CAVITY: cavity * (whole > 0), EPICARDIUM: whole, RIGHT: right}


def _continued(shares: np.ndarray, middle: int, seed: np.ndarray) -> np.ndarray:
    kept = np.zeros_like(shares)
    for levels in (range(middle, len(shares)), range(middle - 1, -1, -1)):
        near = seed
        for level in levels:
            for phase, share in enumerate(shares[level]):
                kept[level, phase] = share * _largest(share, near)
            if (found := kept[level].mean(axis=0) > FAINT).any():
                near = _grown(found)
                seed = near if level == middle else seed
    return kept


def _largest(share: np.ndarray, near: np.ndarray) -> np.ndarray:
    """The part with most probability in `near`, with its holes and its faint rim."""
    count, parts = cv2.connectedComponents((share > FAINT).view(np.uint8), connectivity=4)
    weights = np.bincount(parts[near], share[near], count)[1:]
    if not weights.any():
        return np.zeros(share.shape, bool)
    return cv2.dilate((parts == 1 + weights.argmax()).view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)


def _grown(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _NEAR).view(bool)
