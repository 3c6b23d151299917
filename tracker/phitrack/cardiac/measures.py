"""From contours to the ventricles' measures. Pure and quick, so that an editor can call it on every change."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

import numpy as np

from phitrack.cardiac import strain
from phitrack.cardiac.beats import find_beats, peak_rates, preferring
from phitrack.cardiac.curves import without_steps
from phitrack.cardiac.record import Beat, Measures
from phitrack.cardiac.segments import has_orientation, segments_of
from phitrack.cardiac.structures import Place
from phitrack.cardiac.volume_methods import Contours, SummedDiscs, VolumeMethod, volume_method_for
from phitrack.geometry import Outline
from phitrack.geometry.long_axis import area, is_elongated
from phitrack.io.medical.study import Plane, Study

MYOCARDIUM_G_PER_ML = 1.05
SPECK = 0.05  # of the largest part's area


def measure(
    study: Study,
    cavities: Mapping[Place, Outline],
    excluded: Collection[Place] = (),
    epicardia: Mapping[Place, Outline] | None = None,
    drawn: Collection[int] = (),
    right: Mapping[Place, Outline] | None = None,
) -> Measures:
    """Measure the `cavities`, `epicardia` and `right` cavities of `study`, each given by (slice, phase).

    An outline that is missing, empty or `excluded` encloses nothing. `drawn` are the phases of a reader's own contours,
    which win a near tie for end-diastole or end-systole.
    """
    given = [contours_of(study, each or {}) for each in (cavities, epicardia, right)]
    inner, outer, beside = ({place: each[place] for place in each if place not in excluded} for each in given)
    if len({phase for _, phase in inner}) < 2:
        return Measures(areas_px=[0.0] * study.phases, notes=("Contours at two phases at least are needed.",))
    view = view_of(study, inner)
    method = volume_method_for(study, view, sorted({level for level, _ in (*given[0], *given[1])}), inner)
    notes, phases = list(method.notes), range(study.phases)
    areas = np.array([method.areas(inner, phase).sum() for phase in phases]) / float(np.prod(study.spacing_mm or 1))
    if len(missing := np.flatnonzero(areas == 0)):
        notes.append(f"Phases without any contour were interpolated: {', '.join(map(str, missing))}.")
    volumes = np.array([method.by_slice(inner, phase) for phase in phases]).T
    areas = _filled_in(areas, study)
    summed = _filled_in(volumes.sum(axis=0), study) if method.name else areas
    beats = find_beats(summed, study.cyclic)
    if len(beats) == 1:
        beats = [preferring(beats[0], summed, drawn)]
    diastoles, systoles = map(list, zip(*beats, strict=True))
    scale = 1e-3 if method.name and study.spacing_mm else None

    def curve_of(by_slice: np.ndarray, levels: list[int]) -> np.ndarray:
        left_out = np.array([[(level, phase) in excluded for phase in phases] for level in levels])
        exact = {*diastoles, *systoles, *drawn, *missing, *(missing - 1) % len(phases), *(missing + 1) % len(phases)}
        return _filled_in(without_steps(by_slice, left_out, exact, study.cyclic), study)

    def ends(quantity: Callable[[int], float | None]) -> tuple[float | None, float | None]:
        return _mean([quantity(phase) for phase in diastoles]), _mean([quantity(phase) for phase in systoles])

    def in_ml(volume: float | None) -> float | None:
        return float(volume) * scale if scale and volume is not None else None

    curve = curve_of(volumes, method.levels) if method.name else areas
    edv, esv = ends(curve.__getitem__)
    ejection, filling = (None, None) if study.times is None else peak_rates(curve, study.times, study.cyclic)
    muscle = MYOCARDIUM_G_PER_ML * np.array([method.muscle(inner, outer, phase) for phase in phases]).T
    mass, mass_es = ends(lambda phase: total if (total := muscle[:, phase].sum()) > 0 else None)
    thickness = ends(lambda phase: method.thickness(inner, outer, phase) if study.spacing_mm else None)
    by_area = ends(lambda phase: method.area_length(inner, phase))
    right_method = volume_method_for(study, view, sorted({*method.levels, *(level for level, _ in given[2])}), inner)
    right_curve = None
    if isinstance(right_method, SummedDiscs) and len({level for level, _ in beside}) > 1:
        right_curve = curve_of(np.array([right_method.by_slice(beside, at) for at in phases]).T, right_method.levels)
    rv_edv, rv_esv = (None, None) if right_curve is None else ends(right_curve.__getitem__)
    segments = segments_of(study, inner, outer, beside, *beats[0]) if scale and view == "short-axis" else ()
    if scale and study.times is None:
        notes.append("The files hold no timing, so there are no rates.")
    if scale and mass is None:
        notes.append("Mass needs the epicardium on every slice at end-diastole.")
    if segments and not has_orientation(study):
        notes.append("The files hold no orientation, so the segments assume that the slices are seen from the apex.")
    measures = Measures(
        view=view,
        method=method.name,
        ed_phase=diastoles[0],
        es_phase=systoles[0],
        edv_ml=in_ml(edv),
        esv_ml=in_ml(esv),
        ef_percent=fall_percent(edv, esv) if method.name else None,
        heart_rate_bpm=_heart_rate(study, diastoles),
        peak_ejection_rate_ml_per_s=in_ml(ejection),
        peak_filling_rate_ml_per_s=in_ml(filling),
        mass_g=in_ml(mass),
        mass_es_g=in_ml(mass_es),
        rv_edv_ml=in_ml(rv_edv),
        rv_esv_ml=in_ml(rv_esv),
        rv_ef_percent=fall_percent(rv_edv, rv_esv),
        wall_thickness_ed_mm=thickness[0],
        wall_thickness_es_mm=thickness[1],
        fac_percent=fall_percent(*ends(areas.__getitem__)),
        edv_area_length_ml=in_ml(by_area[0]),
        esv_area_length_ml=in_ml(by_area[1]),
        ef_area_length_percent=fall_percent(*by_area),
        volumes_ml=(curve * scale).tolist() if scale else None,
        rv_volumes_ml=(right_curve * scale).tolist() if scale and right_curve is not None else None,
        masses_g=(curve_of(muscle, method.levels) * scale).tolist() if scale and muscle.sum() > 0 else None,
        areas_px=areas.tolist(),
        segments=segments,
        beats=tuple(
            Beat(
                ed, es, in_ml(curve[ed]), in_ml(curve[es]), fall_percent(curve[ed], curve[es]) if method.name else None
            )
            for ed, es in beats
        ),
        notes=tuple(notes),
    )
    return with_derived(_with_strain(measures, method, inner, outer, study.phases), study)


def _filled_in(values: np.ndarray, study: Study) -> np.ndarray:
    """With the phases that have nothing interpolated."""
    known = np.flatnonzero(values > 1e-9)
    period = study.phases if study.cyclic else None
    return np.interp(np.arange(len(values)), known, values[known], period=period) if len(known) else values


def _with_strain(measures: Measures, method: VolumeMethod, inner: Contours, outer: Contours, phases: int) -> Measures:
    levels, along = strain.steady_levels(inner, measures.ed_phase), "longitudinal"
    lengths = strain.endocardial_lengths(method, inner, levels, phases)
    thicknesses = np.full(phases, np.nan)
    if measures.view == "short-axis":
        along, thicknesses = "circumferential", strain.wall_thicknesses(inner, outer, levels, phases)

    def in_systole(values: np.ndarray) -> float | None:
        change = np.mean([100 * (values[beat.es_phase] / values[beat.ed_phase] - 1) for beat in measures.beats])
        return float(change) if np.isfinite(change) else None

    curves = {along: lengths, "radial": thicknesses}
    return replace(
        measures,
        strain_from_contour_length_percent=in_systole(lengths),
        radial_strain_percent=in_systole(thicknesses),
        strain_curves_percent={
            name: curve for name, each in curves.items() if (curve := strain.strain_curve(each, measures.ed_phase))
        },
    )


def contours_of(study: Study, outlines: Mapping[Place, Outline]) -> Contours:
    """The contour of each of the `outlines`: in millimetres, or in pixels where `study` has no calibration."""
    rings = {place: outline.contours() for place, outline in outlines.items() if not outline.is_empty}
    return {place: _joined(each) * (study.spacing_mm or 1) for place, each in rings.items() if each}


def _joined(rings: list[np.ndarray]) -> np.ndarray:
    """Several parts, as a basal right cavity has, as one path that goes out to each and back. It keeps their area."""
    largest, *others = sorted(rings, key=area, reverse=True)
    detours = [[largest[:1], ring, ring[:1]] for ring in others if area(ring) > SPECK * area(largest)]
    return np.vstack([largest, *(part for detour in detours for part in detour)])


def view_of(study: Study, contours: Contours) -> Plane:
    """The view of `study`. A single loop's is what its files say, or else what its `contours` suggest."""
    if len(study.slices) > 1:
        return "short-axis"
    largest = max(contours.values(), key=area)
    return study.plane or ("long-axis" if is_elongated(largest) else "short-axis")


def fall_percent(before: float | None, after: float | None) -> float | None:
    """The fall from `before` to `after`, in percent, if both are known."""
    return float(100 * (1 - after / before)) if before and after is not None else None


def _heart_rate(study: Study, diastoles: list[int]) -> float | None:
    times = study.times
    if times is not None and len(diastoles) > 1:
        return float(60 / np.diff(times[diastoles]).mean())
    if times is not None and study.cyclic and not study.heart_rate_bpm:
        return float(60 * (study.phases - 1) / (study.phases * times[-1]))
    return study.heart_rate_bpm


def with_derived(measures: Measures, study: Study) -> Measures:
    """`measures` with the stroke volumes, the output, and the indices to the body surface of `study`."""
    edv, esv, rate = measures.edv_ml, measures.esv_ml, measures.heart_rate_bpm
    rv_edv, rv_esv = measures.rv_edv_ml, measures.rv_esv_ml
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
        rv_stroke_volume_ml=None if rv_edv is None or rv_esv is None else rv_edv - rv_esv,
        rv_edv_index_ml_per_m2=index(rv_edv),
        rv_esv_index_ml_per_m2=index(rv_esv),
    )


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
