"""How far the picture bears a contour out, and which slices a reader should look at."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from phitrack.cardiac.gauges import Place
from phitrack.cardiac.record import Measures
from phitrack.geometry import Outline, Window
from phitrack.geometry.star import DIRECTIONS, Star, sample, smooth_round
from phitrack.terms.images import window_image
from phitrack.tracking import Result

LOW_SUPPORT = {"short-axis": 0.7, "long-axis": 0.5}  # The valve is a fifth of a long-axis contour, and no wall.
SYSTOLIC_EXTRA = 0.17  # The wall is thickest at end-systole, so a gap there means more.
SMALL_AREA_PX = 100


def wall_support(image: np.ndarray, cavity: Outline) -> float:
    """The share of the contour behind which the grey differs from the blood's, as a wall's does."""
    blood, wall = _across(image, cavity)
    if np.median(wall) > blood:
        blood, wall = -blood, -wall
    steps = blood - smooth_round(wall.min(axis=1), 12)
    return float(np.mean(steps > max(0.6 * np.median(steps), 4)))


def is_bright(image: np.ndarray, cavity: Outline) -> bool:
    blood, wall = _across(image, cavity)
    return bool(blood > np.median(wall))


def doubts(cavities: Mapping[Place, Result], measures: Measures) -> dict[int, list[str]]:
    """Reasons to check a slice, for each slice that has any. Excluded phases are to be left out of `cavities`."""
    slices: dict[int, dict[int, Result]] = {}
    for (level, phase), result in sorted(cavities.items()):
        slices.setdefault(level, {})[phase] = result
    return {level: reasons for level, results in slices.items() if (reasons := _reasons(results, measures))}


def spans(phases: Sequence[int]) -> str:
    """Sorted phases as text, such as "3-7, 9"."""
    runs = np.split(np.array(phases), np.flatnonzero(np.diff(phases) > 1) + 1)
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _reasons(results: Mapping[int, Result], measures: Measures) -> list[str]:
    tracked = {phase: result for phase, result in results.items() if result.status == "tracked"}
    troubles = {
        "the cavity was lost": [phase for phase, result in results.items() if result.status == "lost"],
        "part of the contour has no visible wall": [
            phase
            for phase, result in tracked.items()
            if result.confidence < LOW_SUPPORT[measures.view] + SYSTOLIC_EXTRA * (phase == measures.es_phase)
        ],
        "the cavity is only a few pixels wide": [
            phase for phase, result in tracked.items() if result.area < SMALL_AREA_PX
        ],
    }
    reasons = [f"{trouble} (phase {spans(phases)})" for trouble, phases in troubles.items() if phases]
    full, emptied = results.get(measures.ed_phase), results.get(measures.es_phase)
    if full and emptied and emptied.area > 1.05 * full.area:
        reasons.append("the cavity is larger at end-systole than at end-diastole")
    return reasons


def _across(image: np.ndarray, cavity: Outline) -> tuple[float, np.ndarray]:
    """The blood's grey, and the greys just outside the contour along each ray."""
    window = Window.around(cavity.box, 0.2, 40**2, finest=0.25)
    grey = cv2.cvtColor(window_image(image, window), cv2.COLOR_RGB2GRAY).astype(np.float32)
    phi = cavity.level_on(window)
    if not (phi > 0).any():
        return 0.0, np.zeros((len(DIRECTIONS), 1))
    star = Star.of(phi)
    depths = star.radii[:, None] + star.radius * np.linspace(0, 0.25, 5)
    return float(np.median(grey[phi > 0])), sample(grey, star.centre + DIRECTIONS[:, None] * depths[..., None])
