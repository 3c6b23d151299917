"""Which slices hold each ventricle at each phase.

One image often cannot tell the last slice of a ventricle from the first of its atrium. So base and apex are decided
for the whole stack at the two ends of the beat, and move between them in step with the contraction. Arrays called
[slice, end] have a column for end-diastole and one for end-systole.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement

import cv2
import numpy as np

from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT, Outlines, Place, Structure
from phitrack.geometry import Outline

END_WIDTH = 0.15  # The phases within this share of the contraction from an end speak for that end.
NEAR_END = 0.25  # likewise for a reader's contour
STEEPNESS = 8  # log-odds per unit of a slice's evidence
CERTAIN = 50.0  # log-odds of what a reader has drawn
# A basal slice is as likely in the ventricle as not when it covers this share of the next slice's cavity.
LEFT_SHARE, RIGHT_SHARE = 0.5, 0.7
# The log of the wall's end-systolic over its end-diastolic volume. Packed trabeculae look like wall, to readers too.
MASS_GAIN, MASS_SPREAD = 0.1, 0.15
AREA_CHANGES, MITRAL_DESCENTS_MM = (0.3, 0.6), (0, 8)  # In systole, a failing heart hardly leaves its first slice.
TRICUSPID_DESCENT_MM = 13
TRICUSPID_OFFSET_MM = (2, 9)  # how much nearer the apex it lies than the mitral valve, at each end
SPREAD_MM = 7  # of each of those, between hearts and as whole slices round it


@dataclass(frozen=True, eq=False)
class Extent:
    """Where each structure is, in a stack."""

    present: dict[Structure, np.ndarray]
    """[slice, phase]"""
    certainty: dict[Structure, np.ndarray]
    """The probability that `present` is right, [slice, phase]."""
    contraction: np.ndarray
    """From 0 at end-diastole to 1 at end-systole, by phase."""

    def of_slice(self, level: int) -> list[list[float]]:
        """All that is decided for slice `level`, in a form that can be compared."""
        rounded = (each.round(2) for each in self.certainty.values())
        return [each[level].tolist() for each in (*self.present.values(), *rounded)]


def decide_extent(shares: Mapping[Structure, np.ndarray], middle: int, step_mm: float, drawn: Outlines) -> Extent:
    """From each structure's `shares`, [slice, phase, row, column], and a reader's `drawn` contours.

    The slice `middle` is surely in the ventricle, and the slices are `step_mm` apart.
    """
    areas = {structure: each.sum(axis=(2, 3)) for structure, each in shares.items()}
    curve = areas[CAVITY][max(middle - 1, 0) : middle + 2].sum(axis=0)
    contraction = (curve.max() - curve) / max(np.ptp(curve), 1e-6)
    ends = np.exp(-((np.array([contraction, 1 - contraction]).T / END_WIDTH) ** 2))
    ends /= ends.sum(axis=0)
    # From here on, slices run from base to apex.
    order = np.s_[:: 1 if _begins_at_base(areas[EPICARDIUM] + areas[RIGHT]) else -1]
    levels = np.arange(len(areas[CAVITY]))[:, None]
    middle = range(len(levels))[order].index(middle)
    reader = {each: _reader_odds(drawn.get(each, {}), contraction, len(levels))[order] for each in shares}
    reader[CAVITY] = np.where(reader[CAVITY] == 0, reader[EPICARDIUM].clip(max=0), reader[CAVITY])

    apex = {
        each: _apex(STEEPNESS * (_peaks(shares[each][order]) @ ends - 0.5) + reader[each], middle) for each in shares
    }
    apex[EPICARDIUM] = np.maximum(apex[EPICARDIUM], apex[CAVITY])
    if not reader[EPICARDIUM].any():  # A reader who ends the cavity there has seen no more heart.
        apex[EPICARDIUM] = np.minimum(apex[EPICARDIUM], _apex(1 + reader[CAVITY].min(axis=1, keepdims=True), middle))

    # Each candidate is a first slice at end-diastole and one at end-systole: a valve can only descend.
    candidates = np.array(list(combinations_with_replacement(range(middle + 1), 2)))
    inside, descents = levels >= candidates[:, None], np.diff(candidates)[:, 0] * step_mm
    muscle = (areas[EPICARDIUM] - areas[CAVITY])[order] @ ends
    full, emptied = np.sum(inside * muscle * (levels <= apex[EPICARDIUM]), axis=1).T + 1
    evidence = _overlaps(shares[CAVITY][order]) @ ends - LEFT_SHARE
    expected = np.interp(np.ptp(curve) / max(curve.max(), 1e-6), AREA_CHANGES, MITRAL_DESCENTS_MM)
    misfit = ((descents - expected) / SPREAD_MM) ** 2 + ((np.log(emptied / full) - MASS_GAIN) / MASS_SPREAD) ** 2
    mitral, left_certainty = _base(inside, STEEPNESS * evidence + reader[CAVITY], misfit)

    offsets = (candidates - mitral) * step_mm - TRICUSPID_OFFSET_MM
    misfit = ((descents - TRICUSPID_DESCENT_MM) ** 2 + np.sum(offsets**2, axis=1)) / SPREAD_MM**2
    evidence = _overlaps(shares[RIGHT][order]) @ ends - RIGHT_SHARE
    tricuspid, right_certainty = _base(inside, STEEPNESS * evidence + reader[RIGHT], misfit)

    present, certainty = {}, {}
    for each in shares:
        base, sure = (tricuspid, right_certainty) if each == RIGHT else (mitral, left_certainty)
        first, last = (np.rint(np.interp(contraction, (0, 1), limits)) for limits in (base, apex[each]))
        present[each] = ((levels >= first) & (levels <= last))[order]
        certainty[each] = np.where(contraction < 0.5, sure[:, :1], sure[:, 1:])[order]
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


def _reader_odds(drawn: Mapping[Place, Outline], contraction: np.ndarray, slices: int) -> np.ndarray:
    """The log-odds that a reader's contours give, [slice, end]. A ventricle is longest at end-diastole."""
    odds = np.zeros((slices, 2))
    for (level, phase), outline in drawn.items():
        if outline.is_empty:
            odds[level] -= CERTAIN * np.array([contraction[phase] < NEAR_END, True])
        else:
            odds[level] += CERTAIN * np.array([True, contraction[phase] > 1 - NEAR_END])
    return odds


def _apex(odds: np.ndarray, middle: int) -> np.ndarray:
    """The last slice at each end, by the sum of the log-odds from the middle on. Systole never lengthens a heart."""
    sums = np.cumsum(odds[middle:], axis=0) - odds[middle]
    diastole = sums[:, 0].argmax()
    return middle + np.array([diastole, sums[: diastole + 1, -1].argmax()])


def _base(inside: np.ndarray, odds: np.ndarray, misfit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest candidate's first slices, and the probability that it is right about each [slice, end].

    `inside` is [candidate, slice, end], `odds` the images' log-odds, and `misfit` each candidate's χ² to the anatomy.
    """
    scores = np.sum(inside * odds, axis=(1, 2)) - misfit / 2
    chances, best = np.exp(scores - scores.max()), inside[scores.argmax()]
    return best.argmax(axis=0), np.tensordot(chances / chances.sum(), inside == best, 1)
