"""The wall's thickness in the 16 short-axis segments of the American Heart Association's model."""

import numpy as np

from phitrack.cardiac.record import Segment
from phitrack.cardiac.volume_methods import Contours
from phitrack.cardiac.volumes import radii_of
from phitrack.geometry.star import BEARINGS, DIRECTIONS
from phitrack.io.medical import Study

_SIX = ("anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral")
RINGS = {"basal": _SIX, "mid": _SIX, "apical": ("anterior", "septal", "inferior", "lateral")}
ANTERIOR_MIDDLE = -np.pi / 6  # from the anterior insertion, towards the septum
TOUCHING_MM = 4
TOWARDS_HEAD_AND_FRONT = np.array([0, 0.5, 1])  # in NIfTI's world


def has_orientation(study: Study) -> bool:
    """Whether `study` has a real orientation. A short axis is oblique to the body, so straight axes were made up."""
    return bool(np.count_nonzero(np.abs(study.affine[:3, :3]) > 1e-4) > 3)


def segments_of(
    study: Study, inner: Contours, outer: Contours, right: Contours, diastole: int, systole: int
) -> tuple[Segment, ...]:
    """The segments of `study` between the `inner` and `outer` contours, at the phases `diastole` and `systole`.

    There are none without three slices at both phases, or without a `right` cavity to place them by.
    """
    rings = [_rings(inner, outer, phase) for phase in (diastole, systole)]
    if not all(rings) or (turns := _turns_from_insertion(study, inner, outer, right, rings[0][1], diastole)) is None:
        return ()
    segments: list[Segment] = []
    for ring, (height, names) in enumerate(RINGS.items()):
        sector = np.round((turns - ANTERIOR_MIDDLE) / (2 * np.pi) * len(names)).astype(int) % len(names)
        full, emptied = (
            np.mean([thickness(inner[level, phase], outer[level, phase]) for level in levels[ring]], axis=0)
            for phase, levels in zip((diastole, systole), rings, strict=True)
        )
        for index, name in enumerate(names):
            before, after = (float(each[sector == index].mean()) for each in (full, emptied))
            thickening = 100 * (after / before - 1) if before > 0 else None
            segments.append(Segment(len(segments) + 1, f"{height} {name}", before, after, thickening))
    return tuple(segments)


def thickness(inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """The distance from the contour `inner` to `outer` along each ray from the cavity's centre."""
    centre = inner.mean(axis=0)
    return (radii_of(outer, centre) - radii_of(inner, centre)).clip(0)


def _rings(inner: Contours, outer: Contours, phase: int) -> list[list[int]]:
    """The slices of the basal, mid and apical thirds. Each phase has its own, since the base descends."""
    levels = sorted(level for level, at in inner.keys() & outer.keys() if at == phase)
    if len(levels) < 3:
        return []
    widths = [np.ptp(outer[level, phase], axis=0).mean() for level in levels]
    levels = levels if np.polyfit(levels, widths, 1)[0] < 0 else levels[::-1]
    # The first slice cuts the outflow tract, and the last cuts the wall too obliquely to show its thickness.
    return [each.tolist() for each in np.array_split(levels[1:-1] if len(levels) > 5 else levels, 3)]


def _turns_from_insertion(
    study: Study, inner: Contours, outer: Contours, right: Contours, levels: list[int], phase: int
) -> np.ndarray | None:
    """Each bearing's angle from where the right ventricle meets the front wall, turning through the septum."""
    ends = []
    for place in ((level, phase) for level in levels if (level, phase) in right):
        centre = inner[place].mean(axis=0)
        rim = centre + DIRECTIONS * radii_of(outer[place], centre)[:, None]
        gaps = np.linalg.norm(rim[:, None] - right[place], axis=2).min(axis=1)
        septum = np.exp(1j * BEARINGS[gaps < gaps.min() + TOUCHING_MM])
        offsets = np.angle(septum / septum.mean())
        ends.append(septum[[offsets.argmin(), offsets.argmax()]])
    if not ends:
        return None
    first, last = np.mean(ends, axis=0)
    # Scanners show the short axis from the apex. There the front insertion is the clockwise one.
    clockwise = True
    if has_orientation(study):
        across = (last - first).real * study.affine[:3, 0] + (last - first).imag * study.affine[:3, 1]
        clockwise = bool(across @ TOWARDS_HEAD_AND_FRONT > 0)
    return np.angle(last) - BEARINGS if clockwise else BEARINGS - np.angle(first)
