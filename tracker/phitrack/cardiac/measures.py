"""From contours to the ventricle's measures. Pure and quick, so that an editor can call it on every change."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from phitrack.cardiac.beats import find_beats, peak_rates, preferring
from phitrack.cardiac.gauges import Contours, Place, gauge_for
from phitrack.cardiac.record import Beat, Measures
from phitrack.geometry import Outline
from phitrack.geometry.long_axis import area, is_elongated
from phitrack.io.medical.study import Plane, Study

MYOCARDIUM_G_PER_ML = 1.05


def measure(
    study: Study,
    cavities: Mapping[Place, Outline],
    excluded: Collection[Place] = (),
    epicardia: Mapping[Place, Outline] | None = None,
    drawn: Collection[int] = (),
) -> Measures:
    """Measure outlines given by (slice, phase). One that is missing, empty or excluded encloses nothing.

    `drawn` are the phases of a reader's own contours, which win a near tie for end-diastole or end-systole.
    """
    inner, outer = contours_of(study, cavities), contours_of(study, epicardia or {})
    levels = sorted({level for level, _ in (*inner, *outer)})
    outer = {place: contour for place, contour in outer.items() if place not in excluded}
    inner = {place: contour for place, contour in inner.items() if place not in excluded}
    if len({phase for _, phase in inner}) < 2:
        return Measures(areas_px=[0.0] * study.phases, notes=("Contours at two phases at least are needed.",))
    view = view_of(study, inner)
    gauge = gauge_for(study, view, levels, inner)
    pixel = float(np.prod(study.spacing_mm or 1))
    areas = np.array([gauge.areas(inner, phase).sum() for phase in range(study.phases)]) / pixel
    curve = np.array([gauge.volume(inner, phase) for phase in range(study.phases)]) if gauge.method else areas
    notes, missing = list(gauge.notes), np.flatnonzero(areas == 0)
    if len(missing):
        notes.append(f"Phases without any contour were interpolated: {', '.join(map(str, missing))}.")
        known, period = np.flatnonzero(areas), study.phases if study.cyclic else None
        for values in (areas, curve):
            values[missing] = np.interp(missing, known, values[known], period=period)
    phases = find_beats(curve, study.cyclic)
    if len(phases) == 1:
        phases = [preferring(phases[0], curve, drawn)]
    diastoles, systoles = map(list, zip(*phases, strict=True))
    millilitres = gauge.method is not None and study.spacing_mm is not None

    def ends(quantity: Callable[[int], float | None]) -> tuple[float | None, float | None]:
        return _mean([quantity(phase) for phase in diastoles]), _mean([quantity(phase) for phase in systoles])

    def in_ml(volume: float | None) -> float | None:
        return float(volume) / 1000 if millilitres and volume is not None else None

    edv, esv = curve[diastoles].mean(), curve[systoles].mean()
    ejection, filling = (None, None) if study.times is None else peak_rates(curve, study.times, study.cyclic)
    muscle = in_ml(ends(lambda phase: gauge.muscle(inner, outer, phase))[0])
    thickness = ends(lambda phase: gauge.thickness(inner, outer, phase) if study.spacing_mm else None)
    by_area = ends(lambda phase: gauge.area_length(inner, phase))
    strains = [gauge.strain(inner, *beat) for beat in phases]
    if millilitres and study.times is None:
        notes.append("The files hold no timing, so there are no rates.")
    if millilitres and muscle is None:
        notes.append("Mass needs the epicardium on every slice at end-diastole.")
    measures = Measures(
        view=view,
        method=gauge.method,
        ed_phase=diastoles[0],
        es_phase=systoles[0],
        edv_ml=in_ml(edv),
        esv_ml=in_ml(esv),
        ef_percent=fall_percent(edv, esv) if gauge.method else None,
        heart_rate_bpm=_heart_rate(study, diastoles),
        peak_ejection_rate_ml_per_s=in_ml(ejection),
        peak_filling_rate_ml_per_s=in_ml(filling),
        mass_g=None if muscle is None else muscle * MYOCARDIUM_G_PER_ML,
        wall_thickness_ed_mm=thickness[0],
        wall_thickness_es_mm=thickness[1],
        fac_percent=fall_percent(areas[diastoles].mean(), areas[systoles].mean()),
        strain_from_contour_length_percent=_mean(strains),
        edv_area_length_ml=in_ml(by_area[0]),
        esv_area_length_ml=in_ml(by_area[1]),
        ef_area_length_percent=fall_percent(*by_area),
        volumes_ml=(curve / 1000).tolist() if millilitres else None,
        areas_px=areas.tolist(),
        beats=tuple(
            Beat(
                ed, es, in_ml(curve[ed]), in_ml(curve[es]), fall_percent(curve[ed], curve[es]) if gauge.method else None
            )
            for ed, es in phases
        ),
        notes=tuple(notes),
    )
    return with_derived(measures, study)


def contours_of(study: Study, outlines: Mapping[Place, Outline]) -> Contours:
    """The largest contour of each outline that has one: in millimetres, or in pixels without a calibration."""
    rings = {place: outline.contours() for place, outline in outlines.items() if not outline.is_empty}
    return {place: max(each, key=area) * (study.spacing_mm or 1) for place, each in rings.items() if each}


def view_of(study: Study, contours: Contours) -> Plane:
    """A stack is measured as discs. A single loop is what its files say, or else what its largest contour suggests."""
    if len(study.slices) > 1:
        return "short-axis"
    largest = max(contours.values(), key=area)
    return study.plane or ("long-axis" if is_elongated(largest) else "short-axis")


def fall_percent(before: float | None, after: float | None) -> float | None:
    return float(100 * (1 - after / before)) if before and after is not None else None


def _heart_rate(study: Study, diastoles: list[int]) -> float | None:
    times = study.times
    if times is not None and len(diastoles) > 1:
        return float(60 / np.diff(times[diastoles]).mean())
    if times is not None and study.cyclic and not study.heart_rate_bpm:
        return float(60 * (study.phases - 1) / (study.phases * times[-1]))
    return study.heart_rate_bpm


def with_derived(measures: Measures, study: Study) -> Measures:
    """With what follows from the two volumes: the stroke, the output, and all that is indexed to body surface."""
    edv, esv, rate = measures.edv_ml, measures.esv_ml, measures.heart_rate_bpm
    stroke = None if edv is None or esv is None else edv - esv
    output = stroke * rate / 1000 if stroke is not None and rate else None
    height, weight = study.height_m, study.weight_kg
    surface = float(np.sqrt(100 * height * weight / 3600)) if height and weight else None  # Mosteller

    def index(value: float | None) -> float | None:
        return None if value is None or surface is None else value / surface

    return replace(
        measures,
        stroke_volume_ml=stroke,
        cardiac_output_l_per_min=output,
        body_surface_m2=surface,
        edv_index_ml_per_m2=index(edv),
        esv_index_ml_per_m2=index(esv),
        stroke_volume_index_ml_per_m2=index(stroke),
        cardiac_index_l_per_min_per_m2=index(output),
        mass_index_g_per_m2=index(measures.mass_g),
    )


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
