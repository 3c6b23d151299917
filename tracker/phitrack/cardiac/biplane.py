"""Volumes from two long-axis views of one ventricle, such as the four- and two-chamber views."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from phitrack.cardiac.measures import contours_of, fall_percent, with_derived
from phitrack.cardiac.record import Measures
from phitrack.cardiac.structures import Place
from phitrack.cardiac.volume_methods import LongAxisDiscs
from phitrack.cardiac.volumes import area_length, method_of_discs
from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.geometry.long_axis import DISCS, LongAxis
from phitrack.io.medical import Study

FORESHORTENED = 0.9


@dataclass(frozen=True)
class MeasuredView:
    """One long-axis `study` with its `cavities` and its single-plane `measures`."""

    study: Study
    cavities: Mapping[Place, Outline]
    measures: Measures

    def ends(self) -> list[list[LongAxis]]:
        """The cavity at end-diastole and at end-systole, in every beat."""
        if self.measures.view != "long-axis" or not self.study.spacing_mm:
            raise InputError("`biplane`: needs two calibrated long-axis views")
        contours = contours_of(self.study, self.cavities)
        method, beats = LongAxisDiscs([], contours), self.measures.beats
        phases = [beat.ed_phase for beat in beats], [beat.es_phase for beat in beats]
        return [[method.axis(contours[0, phase]) for phase in each if (0, phase) in contours] for each in phases]


def biplane(first: MeasuredView, second: MeasuredView) -> Measures:
    """The `first` view's measures, with volumes from it and the `second`. Each has its own ends of the beat."""
    ends = list(zip(first.ends(), second.ends(), strict=True))

    def millilitres(formula: Callable[[LongAxis, LongAxis], float]) -> list[float]:
        return [float(np.mean([formula(a, b) for a in ours for b in theirs])) / 1000 for ours, theirs in ends]

    (edv, esv), by_area = millilitres(method_of_discs), millilitres(area_length)
    notes = ["Volumes are from both views. The curve, rates, mass, area change and strain are the first view's."]
    shorter, longer = sorted(axes[0].length for axes in ends[0])
    if shorter < FORESHORTENED * longer:
        notes.append(f"The long axes are {shorter:.0f} and {longer:.0f} mm, so one view may be foreshortened.")
    measures = replace(
        first.measures,
        method=f"biplane method of {DISCS} discs",
        edv_ml=edv,
        esv_ml=esv,
        ef_percent=fall_percent(edv, esv),
        edv_area_length_ml=by_area[0],
        esv_area_length_ml=by_area[1],
        ef_area_length_percent=fall_percent(*by_area),
        notes=(*first.measures.notes, *notes),
    )
    return with_derived(measures, first.study)
