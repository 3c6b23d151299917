"""From one click to end-diastolic contours on every slice of the ventricle."""

from collections.abc import Callable

import numpy as np

from phitrack.cardiac.gauges import Place
from phitrack.cardiac.lv_model import lv_model
from phitrack.cardiac.rays import Cavity, find_cavity
from phitrack.errors import InputError
from phitrack.io.medical import Study

USUAL_FIELD_MM = 350  # Stands in for a missing calibration, in this search only.
LEAST_CONTRAST = 0.35
LEAST_WALLED = 0.85
SMALLEST_RADIUS_MM = 5


def find_ventricle(study: Study, point: tuple[float, ...], slice: int | None = None) -> dict[Place, np.ndarray]:
    """Cavity masks by (slice, phase), from an (x, y) point in the cavity of `slice`, by default the middle one."""
    level = len(study.slices) // 2 if slice is None else slice
    where = f"--point {point[0]:g},{point[1]:g}"
    if not 0 <= level < len(study.slices):
        raise InputError(f"--slice {level}: the study has slices 0 to {len(study.slices) - 1}")
    if not (0 <= point[0] < study.shape[1] and 0 <= point[1] < study.shape[0]):
        raise InputError(f"{where}: outside the {study.shape[1]}x{study.shape[0]} image")
    if study.modality == "US" or (study.plane == "long-axis" and len(study.slices) == 1):
        raise InputError(f"{where}: a click starts short-axis MR only; give this loop a contour with --init")

    def find(level: int, phase: int, near: np.ndarray, largest: float) -> Cavity:
        return find_cavity(study.slices[level].images[phase], near, pixel_mm(study), largest)

    first = find(level, 0, np.array(point, float), np.inf)
    phases = range(0, study.phases, max(study.phases // 10, 1))
    radii = [find(level, phase, first.centre, 1.6 * first.radius + 3).radius for phase in phases]
    # A triggered cine begins at end-diastole, which is surer than the largest of several noisy radii.
    diastole = 0 if radii[0] > 0.95 * max(radii) else phases[int(np.argmax(radii))]
    systole = phases[int(np.argmin(radii))]
    found = {level: find(level, diastole, first.centre, np.inf)}
    if not _is_pool(found[level]) or found[level].walled < 0.7:
        raise InputError(f"{where}: no bright cavity with a wall round it is there on slice {level}")
    for way in (1, -1):
        found |= _follow(study, found[level], level, way, find, (diastole, systole))
    return {(level, diastole): _plausible(cavity, study) for level, cavity in sorted(found.items())}


def pixel_mm(study: Study) -> float:
    return float(np.mean(study.spacing_mm)) if study.spacing_mm else USUAL_FIELD_MM / max(*study.shape, 256)


def _follow(
    study: Study, last: Cavity, start: int, way: int, find: Callable[..., Cavity], phases: tuple[int, int]
) -> dict[int, Cavity]:
    """Go from slice to slice until the pool fades, at the apex, or loses its wall or its beat, at the base."""
    found: dict[int, Cavity] = {}
    pending: dict[int, Cavity] = {}
    widest = last.radius
    for level in range(start + way, len(study.slices) if way > 0 else -1, way):
        full = find(level, phases[0], last.centre, 1.3 * last.radius + 6)
        emptied = find(level, phases[1], full.centre, 1.3 * full.radius + 3)
        strays = np.hypot(*(full.centre - last.centre)) * pixel_mm(study) > max(0.6 * last.radius, 8)
        widens_again = last.radius < 0.7 * widest and full.radius > last.radius + 2
        fills_in_systole = emptied.radius > 1.05 * full.radius + 1
        walled = (full.walled + (emptied if _is_pool(emptied) else full).walled) / 2 >= LEAST_WALLED
        if not _is_pool(full) or strays or widens_again or fills_in_systole or (pending and not walled):
            break
        pending[level] = last = full
        if walled:  # One slice with a thin wall does not end the ventricle, if the next has a wall again.
            found, pending = found | pending, {}
        widest = max(widest, full.radius)
    return found


def _is_pool(cavity: Cavity) -> bool:
    return cavity.contrast >= LEAST_CONTRAST and cavity.radius >= SMALLEST_RADIUS_MM


def _plausible(cavity: Cavity, study: Study) -> np.ndarray:
    """The nearest shape that a ventricle is known to have."""
    pose, coefficients = lv_model().project(cavity.outline)
    return lv_model().instance(coefficients.clip(-2, 2), pose, study.shape)
