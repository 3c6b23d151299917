"""How the contours of one phase give a volume, a wall and a length: by short-axis slices, or by a long-axis view."""

import numpy as np

from phitrack.cardiac import volumes
from phitrack.cardiac.structures import Place
from phitrack.geometry.long_axis import DISCS, LongAxis, area
from phitrack.io.medical.study import Plane, Study

Contours = dict[Place, np.ndarray]

WIDEST_STEP_MM = 25  # Slices further apart do not describe a ventricle.
SHORTEST_STACK_MM = 50


class VolumeMethod:
    """Measures the slices in `levels`. This base gives areas and lengths, but no volume; `notes` say why.

    The methods take the contours of one structure, or the `inner` and `outer` ones of the wall, and a phase.
    """

    name: str | None = None

    def __init__(self, levels: list[int], notes: list[str]) -> None:
        self.levels, self.notes = levels, notes

    def areas(self, contours: Contours, phase: int) -> np.ndarray:
        """Each slice's area in `contours` at `phase`."""
        places = [(level, phase) for level in self.levels]
        return np.array([area(contours[place]) if place in contours else 0 for place in places])

    def by_slice(self, contours: Contours, phase: int) -> np.ndarray:
        """The volume that each slice of `contours` stands for at `phase`."""
        return np.zeros(len(self.levels))

    def area_length(self, contours: Contours, phase: int) -> float | None:
        """The area-length volume of `contours` at `phase`, which only a long-axis view has."""
        return None

    def muscle(self, inner: Contours, outer: Contours, phase: int) -> np.ndarray:
        """The volume between `inner` and `outer` at `phase`, by slice; NaN where a cavity has no epicardium."""
        bare = [(level, phase) in inner and (level, phase) not in outer for level in self.levels]
        return np.where(bare, np.nan, self.by_slice(outer, phase) - self.by_slice(inner, phase))

    def thickness(self, inner: Contours, outer: Contours, phase: int) -> float | None:
        """The mean distance from `inner` to `outer` at `phase`."""
        places = [place for place in self._places(inner, phase) if place in outer]
        distances = [volumes.mean_distance(self._wall(inner[place]), outer[place]) for place in places]
        return float(np.mean(distances)) if distances else None

    def length(self, contour: np.ndarray) -> float:
        """The length of the part of `contour` that is muscle."""
        return volumes.length(self._wall(contour), closed=False)

    def _places(self, contours: Contours, phase: int) -> list[Place]:
        return [(level, phase) for level in self.levels if (level, phase) in contours]

    def _wall(self, contour: np.ndarray) -> np.ndarray:
        """The part of a contour that is muscle, as a path."""
        ring = volumes.smoothed(contour)
        return np.vstack([ring, ring[:1]])


class SummedDiscs(VolumeMethod):
    """A short-axis stack, whose slices lie at `positions`."""

    name = "summed discs"

    def __init__(self, levels: list[int], notes: list[str], positions: np.ndarray) -> None:
        super().__init__(levels, notes)
        self.heights = volumes.disc_heights(positions)

    def by_slice(self, contours: Contours, phase: int) -> np.ndarray:
        """Each slice's area in `contours` at `phase`, times its height."""
        return self.areas(contours, phase) * self.heights


class LongAxisDiscs(VolumeMethod):
    """One long-axis view. The largest of its `contours` tells which end is the apex."""

    name = f"single-plane method of {DISCS} discs"

    def __init__(self, notes: list[str], contours: Contours) -> None:
        super().__init__([0], notes)
        fullest = LongAxis.of(max(contours.values(), key=area))
        self._towards_apex = fullest.apex - fullest.base  # Fixed, so that the ends cannot swap between phases.

    def axis(self, contour: np.ndarray) -> LongAxis:
        """The valve, apex and discs of `contour`."""
        return LongAxis.of(contour, self._towards_apex)

    def by_slice(self, contours: Contours, phase: int) -> np.ndarray:
        """The volume of `contours` at `phase`, by Simpson's rule."""
        return np.array([volumes.method_of_discs(self.axis(contours[0, phase])) if (0, phase) in contours else 0])

    def area_length(self, contours: Contours, phase: int) -> float | None:
        """The area-length volume of `contours` at `phase`."""
        return volumes.area_length(self.axis(contours[0, phase])) if (0, phase) in contours else None

    def _wall(self, contour: np.ndarray) -> np.ndarray:
        return self.axis(volumes.smoothed(contour, 24)).wall


def volume_method_for(study: Study, view: Plane, levels: list[int], contours: Contours) -> VolumeMethod:
    """The best method that the cavity's `contours` on the slices `levels` of `study` allow in this `view`."""
    notes = [] if study.spacing_mm else ["There is no calibration, so there are no millilitres or millimetres."]
    if view == "long-axis":
        return LongAxisDiscs(notes, contours)
    if len(levels) == 1:
        notes.append("One short-axis slice gives a change of area, not an ejection fraction.")
        if study.plane is None and len(study.slices) == 1:
            notes.append("The view was judged from the round contour; if it is a long-axis view, give that as `view`.")
        return VolumeMethod(levels, notes)
    positions = np.array(study.positions_mm or range(len(study.slices)), float)[levels]
    if study.spacing_mm and (gap := np.abs(np.diff(positions)).max()) > WIDEST_STEP_MM:
        return VolumeMethod(
            levels, [*notes, f"Contoured slices {gap:.0f} mm apart give a change of area, but no volume."]
        )
    if study.spacing_mm and (span := np.abs(np.gradient(positions)).sum()) < SHORTEST_STACK_MM:
        notes.append(f"The contours cover only {span:.0f} mm, so the volumes may be of a part of the ventricle.")
    return SummedDiscs(levels, notes, positions)
