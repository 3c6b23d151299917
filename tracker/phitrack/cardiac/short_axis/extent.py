"""Which slices hold each ventricle at each phase.

One image often cannot tell the last slice of a ventricle from the first of its atrium. So base and apex are decided
for the whole stack at the two ends of the beat, and move between them in step with the contraction.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT, Outlines, Structure

Shares = Mapping[Structure, np.ndarray]

END_WIDTH = 0.06  # The phases within this share of the contraction from an end speak for that end.
NEAR_END = 0.25  # likewise for a reader's contour
STEEPNESS = 8  # log-odds per unit of a slice's evidence
MASS_SPREAD = 0.15  # How much the wall's volume differs between the two ends, as a share, where both are right.
CERTAIN = 50.0  # log-odds of what a reader has drawn


class Valve(NamedTuple):
    filled: float
    """A basal slice is as likely in the ventricle as not when it covers this share of the next one's cavity."""
    descent_mm: float
    """In systole, midway between a failing heart's and a healthy one's."""
    spread_mm: float = 7


MITRAL, TRICUSPID = Valve(0.5, 7), Valve(0.65, 12)


@dataclass(frozen=True, eq=False)
class Extent:
    present: dict[Structure, np.ndarray]
    """[slice, phase]"""
    certainty: dict[Structure, np.ndarray]
    """The probability that `present` is right, [slice, phase]."""
    contraction: np.ndarray
    """From 0 at end-diastole to 1 at end-systole, by phase."""

    def of_slice(self, level: int) -> list[list[float]]:
        return [
            each[level].tolist() for each in (*self.present.values(), *(c.round(2) for c in self.certainty.values()))
        ]


def decide_extent(shares: Shares, middle: int, step_mm: float, drawn: Outlines) -> Extent:
    areas = {structure: each.sum(axis=(2, 3)) for structure, each in shares.items()}
    curve = areas[CAVITY][max(middle - 1, 0) : middle + 2].sum(axis=0)
    contraction = (curve.max() - curve) / max(np.ptp(curve), 1e-6)
    ends = np.exp(-((np.array([contraction, 1 - contraction]).T / END_WIDTH) ** 2))
    ends /= ends.sum(axis=0)
    # From here on, slices run from base to apex.
    order = np.s_[:: 1 if _begins_at_base(areas[EPICARDIUM] + areas[RIGHT]) else -1]
    middle = range(len(areas[CAVITY]))[order].index(middle)
    said = {each: _said(drawn.get(each, {}), contraction, len(areas[each]))[order] for each in shares}
    said[CAVITY] = np.where(said[CAVITY] == 0, said[EPICARDIUM].clip(max=0), said[CAVITY])
    seen = {each: STEEPNESS * (_peaks(shares[each][order]) @ ends - 0.5) + said[each] for each in shares}
    filled = {each: STEEPNESS * _overlaps(shares[each][order]) @ ends + said[each] for each in (CAVITY, RIGHT)}

    apex = {each: _apex(seen[each], middle) for each in shares}
    apex[EPICARDIUM] = np.maximum(apex[EPICARDIUM], apex[CAVITY])
    if not (said[EPICARDIUM] != 0).any():  # A reader who ends the cavity there has seen no more heart.
        apex[EPICARDIUM] = np.minimum(apex[EPICARDIUM], _apex(1 + said[CAVITY].min(axis=1, keepdims=True), middle))
    muscle = (areas[EPICARDIUM] - areas[CAVITY])[order] @ ends
    muscle *= np.arange(len(muscle))[:, None] <= apex[EPICARDIUM]
    left, sure = _base(MITRAL, filled[CAVITY], middle, step_mm, muscle)
    above = np.arange(len(muscle))[:, None] < left - 1  # The tricuspid valve is never far above the mitral.
    right, right_sure = _base(TRICUSPID, filled[RIGHT] - STEEPNESS * above, middle, step_mm, None)

    levels, present, certainty = np.arange(len(muscle))[:, None], {}, {}
    for each, base, odds in ((CAVITY, left, sure), (EPICARDIUM, left, sure), (RIGHT, right, right_sure)):
        first, last = (np.rint(np.interp(contraction, (0, 1), limits)) for limits in (base, apex[each]))
        present[each] = ((levels >= first) & (levels <= last))[order]
        certainty[each] = np.where(contraction < 0.5, odds[:, :1], odds[:, 1:])[order]
        for place, outline in drawn.get(each, {}).items():
            present[each][place], certainty[each][place] = not outline.is_empty, 1
    return Extent(present, certainty, contraction)


def _begins_at_base(areas: np.ndarray) -> bool:
    """A heart is widest nearer its base."""
    profile = areas.max(axis=1)
    seen = np.flatnonzero(profile > 0.02 * profile.max())
    return not len(seen) or np.average(seen, weights=profile[seen] ** 2) <= (seen[0] + seen[-1]) / 2


def _peaks(shares: np.ndarray) -> np.ndarray:
    """How sure the network is that a structure is in an image at all."""
    return np.array([[cv2.blur(share, (3, 3)).max() for share in loop] for loop in shares])


def _overlaps(shares: np.ndarray) -> np.ndarray:
    """The share of the next slice's cavity that each slice covers."""
    below = np.concatenate([shares[1:], shares[-1:]])
    return np.einsum("spyx,spyx->sp", shares, below) / (np.einsum("spyx,spyx->sp", below, below) + 1)


def _said(drawn: Mapping, contraction: np.ndarray, slices: int) -> np.ndarray:
    """What a reader's contours say of the two ends, [slice, end]. A ventricle is longest at end-diastole."""
    said = np.zeros((slices, 2))
    for (level, phase), outline in drawn.items():
        if outline.is_empty:
            said[level] -= CERTAIN * np.array([contraction[phase] < NEAR_END, True])
        else:
            said[level] += CERTAIN * np.array([True, contraction[phase] > 1 - NEAR_END])
    return said


def _apex(odds: np.ndarray, middle: int) -> np.ndarray:
    """The last slice at each end: where the sum of the log-odds from the middle slice on is greatest."""
    sums = np.cumsum(odds[middle:], axis=0) - odds[middle]
    return middle + sums.argmax(axis=0)


def _base(
    valve: Valve, filled: np.ndarray, middle: int, step_mm: float, muscle: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The first slice at the two ends, and the probability that each slice is on the right side of it, [slice, end].

    The images vote, the valve plane can only descend, and the wall's volume should not change.
    """
    odds = filled - STEEPNESS * valve.filled
    pairs = np.array([pair for pair in product(range(middle + 1), repeat=2) if pair[0] <= pair[1]])
    inside = np.arange(len(odds))[:, None] >= pairs[:, None]
    scores = np.sum(inside[:, :middle] * odds[:middle], axis=(1, 2))
    scores -= ((np.diff(pairs)[:, 0] * step_mm - valve.descent_mm) / valve.spread_mm) ** 2 / 2
    if muscle is not None:
        full, emptied = np.sum(inside * muscle, axis=1).T + 1
        scores -= (np.log(emptied / full) / MASS_SPREAD) ** 2 / 2
    chances = np.exp(scores - scores.max())
    return pairs[scores.argmax()], np.tensordot(chances / chances.sum(), inside == inside[scores.argmax()], 1)
