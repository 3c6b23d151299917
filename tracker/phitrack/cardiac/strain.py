"""Global strain from the contours' lengths and the wall's thickness. No material point is followed."""

import numpy as np

from phitrack.cardiac.segments import thickness
from phitrack.cardiac.volume_methods import Contours, VolumeMethod
from phitrack.geometry.long_axis import area

SMALLEST = 0.25  # of the widest cavity's area. Nearer the apex, a slice changes more by moving than by contracting.


def steady_levels(inner: Contours, diastole: int) -> list[int]:
    """The slices of `inner` that are wide at the phase `diastole`, and stay in the ventricle throughout."""
    phases = {phase for _, phase in inner}
    areas = {level: area(contour) for (level, phase), contour in inner.items() if phase == diastole}
    wide = (level for level in areas if areas[level] >= SMALLEST * max(areas.values()))
    return sorted(level for level in wide if all((level, phase) in inner for phase in phases))


def endocardial_lengths(method: VolumeMethod, inner: Contours, levels: list[int], phases: int) -> np.ndarray:
    """The length of `inner` by `method` at each of the `phases`, summed over `levels`; NaN where one is missing."""
    return np.array([
        sum(method.length(inner[level, phase]) if (level, phase) in inner else np.nan for level in levels) or np.nan
        for phase in range(phases)
    ])  # fmt: skip


def wall_thicknesses(inner: Contours, outer: Contours, levels: list[int], phases: int) -> np.ndarray:
    """The same for the thickness between `inner` and `outer`."""

    def mean(place: tuple[int, int]) -> float:
        return thickness(inner[place], outer[place]).mean() if place in inner and place in outer else np.nan

    return np.array([sum(mean((level, phase)) for level in levels) or np.nan for phase in range(phases)])


def strain_curve(lengths: np.ndarray, diastole: int) -> list[float | None] | None:
    """The Lagrangian strain of `lengths`, in percent of that at the phase `diastole`."""
    strains = 100 * (lengths / lengths[diastole] - 1)
    return [None if np.isnan(each) else float(each) for each in strains] if np.isfinite(strains).sum() > 1 else None
