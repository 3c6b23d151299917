"""Which slices a reader should look at, and whether a study's numbers can be taken without a look.

All of it follows from the contours and their confidences, so the editor says what the command says.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from phitrack.cardiac.record import Measures
from phitrack.cardiac.structures import CAVITY, Place, StructureResults
from phitrack.io.medical import Study
from phitrack.tracking import Result

DOUBTFUL = {"short-axis": 0.6, "long-axis": 0.5}  # The valve is a fifth of a long-axis contour, and no wall.
NOTICEABLE = 0.04  # of the end-diastolic volume: a slice with less cannot move the ejection fraction much
STEADY_MASS = (0.88, 1.3)  # End-systole's over end-diastole's. Packed trabeculae look like wall, to readers too.
MOST_RIGHT_EF = 85
STROKE_GAP = 0.3  # of the left end-diastolic volume, which is how far that gap would move the ejection fraction
OPEN_APEX = 0.45  # of the widest cavity's area
LEAST_EF, SHORTEST_MM, WIDEST_STEP = 5, 50, 1.6


def doubts(results: StructureResults, excluded: Collection[Place], measures: Measures) -> dict[int, list[str]]:
    """Reasons to check a slice of `results`, at the phases that `measures` rest on and that are not `excluded`."""
    cavities = {place: each for place, each in results.get(CAVITY, {}).items() if place not in excluded}
    ends = {measures.ed_phase, measures.es_phase} if measures.view == "short-axis" else {at for _, at in cavities}
    total, found = sum(each.area for (_, phase), each in cavities.items() if phase == measures.ed_phase), {}
    for level in sorted({level for level, _ in cavities}):
        own = {phase: each for (at, phase), each in sorted(cavities.items()) if at == level}
        if max(each.area for each in own.values()) < NOTICEABLE * total:
            continue
        unsure = [at for at in own if at in ends and own[at].confidence < DOUBTFUL[measures.view]]
        troubles = {
            "the cavity was lost": [at for at in own if own[at].status == "lost"],
            "the contour is uncertain": [at for at in unsure if own[at].status == "tracked"],
            "it may still be in the ventricle": [
                at for at in unsure if own[at].status == "absent" and own[at].confidence
            ],
        }
        reasons = [f"{trouble} (phase {spans(phases)})" for trouble, phases in troubles.items() if phases]
        full, emptied = own.get(measures.ed_phase), own.get(measures.es_phase)
        if full and emptied and emptied.area > 1.05 * full.area:
            reasons.append("the cavity is larger at end-systole than at end-diastole")
        if reasons:
            found[level] = reasons
    return found


def review_reasons(
    study: Study, counted: Mapping[Place, Result], measures: Measures, doubted: Mapping[int, list[str]]
) -> list[str]:
    """Why `study` needs a reader's eye before its `measures` are used.

    `counted` are the cavities that are measured, and `doubted` the slices with `doubts`.
    """
    reasons = []
    least, most = STEADY_MASS
    if measures.mass_g and measures.mass_es_g and not least <= measures.mass_es_g / measures.mass_g <= most:
        masses = f"{measures.mass_g:.0f} g at end-diastole and {measures.mass_es_g:.0f} g at end-systole"
        reasons.append(f"The mass is unsteady: {masses}.")
    left, right = measures.stroke_volume_ml, measures.rv_stroke_volume_ml
    if left is not None and right is not None and abs(left - right) > STROKE_GAP * (measures.edv_ml or 0):
        reasons.append(f"The stroke volumes disagree: {left:.0f} mL on the left and {right:.0f} mL on the right.")
    if (measures.rv_ef_percent or 0) > MOST_RIGHT_EF:
        reasons.append("The right cavity all but vanishes at end-systole.")
    if (change := measures.fac_percent) is not None and change < LEAST_EF:
        reasons.append("The cavity hardly changes from phase to phase.")
    areas = np.zeros((len(study.slices), 2))
    for (level, phase), result in counted.items():
        areas[level] += result.area * (phase == np.array([measures.ed_phase, measures.es_phase]))
    if len(study.slices) == 1 or not areas[:, 0].any():
        return reasons + [f"Check the contours: {'; '.join(each)}." for each in doubted.values()]
    levels = np.flatnonzero(areas[:, 0])
    base, apex = levels[[0, -1]] if areas[levels[0], 0] >= areas[levels[-1], 0] else levels[[-1, 0]]
    for level, each in doubted.items():
        where = "The base is uncertain, at" if abs(level - base) <= 1 else "Check"
        reasons.append(f"{where} slice {level}: {'; '.join(each)}.")
    return reasons + _coverage(study, areas[:, 0], levels, apex, measures)


def spans(phases: Sequence[int]) -> str:
    """Sorted `phases` as text, such as "3-7, 9"."""
    runs = np.split(np.array(phases), np.flatnonzero(np.diff(phases) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _coverage(study: Study, areas: np.ndarray, levels: np.ndarray, apex: int, measures: Measures) -> list[str]:
    reasons, positions = [], np.array(study.positions_mm or range(len(areas)), float)[levels]
    steps = np.abs(np.diff(positions))
    if measures.ef_percent is None or (study.spacing_mm and steps.sum() + steps.mean() < SHORTEST_MM):
        return ["Coverage is missing: too few slices show the ventricle."]
    if steps.max() > WIDEST_STEP * np.median(steps):
        reasons.append(f"Coverage is missing: there is a gap after slice {levels[steps.argmax()]}.")
    if areas[apex] > OPEN_APEX * areas.max():
        reasons.append(f"Coverage is missing: the cavity is still wide at its last slice, {apex}.")
    return reasons
