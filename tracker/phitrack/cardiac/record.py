"""What is measured, and what each measure is called."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from phitrack.io.medical.study import Plane


@dataclass(frozen=True)
class Beat:
    """One heartbeat of a loop: the phases of its two ends, and the left cavity there."""

    ed_phase: int
    es_phase: int
    edv_ml: float | None
    esv_ml: float | None
    ef_percent: float | None


@dataclass(frozen=True)
class Segment:
    """The wall in one segment of the American Heart Association's model."""

    number: int
    name: str
    thickness_ed_mm: float
    thickness_es_mm: float
    thickening_percent: float | None


@dataclass(frozen=True)
class Measures:
    """All that is measured. None stands for what the study cannot give, and `notes` says why. Beats are averaged."""

    view: Plane = "short-axis"
    method: str | None = None
    ed_phase: int = 0
    es_phase: int = 0
    edv_ml: float | None = None
    esv_ml: float | None = None
    stroke_volume_ml: float | None = None
    ef_percent: float | None = None
    heart_rate_bpm: float | None = None
    cardiac_output_l_per_min: float | None = None
    peak_ejection_rate_ml_per_s: float | None = None
    peak_filling_rate_ml_per_s: float | None = None
    mass_g: float | None = None
    mass_es_g: float | None = None
    rv_edv_ml: float | None = None
    rv_esv_ml: float | None = None
    rv_stroke_volume_ml: float | None = None
    rv_ef_percent: float | None = None
    wall_thickness_ed_mm: float | None = None
    wall_thickness_es_mm: float | None = None
    fac_percent: float | None = None
    strain_from_contour_length_percent: float | None = None
    radial_strain_percent: float | None = None
    edv_area_length_ml: float | None = None
    esv_area_length_ml: float | None = None
    ef_area_length_percent: float | None = None
    body_surface_m2: float | None = None
    edv_index_ml_per_m2: float | None = None
    esv_index_ml_per_m2: float | None = None
    stroke_volume_index_ml_per_m2: float | None = None
    cardiac_index_l_per_min_per_m2: float | None = None
    mass_index_g_per_m2: float | None = None
    rv_edv_index_ml_per_m2: float | None = None
    rv_esv_index_ml_per_m2: float | None = None
    volumes_ml: list[float] | None = None
    rv_volumes_ml: list[float] | None = None
    masses_g: list[float] | None = None
    areas_px: list[float] | None = None  # summed over the slices
    strain_curves_percent: dict[str, list[float | None]] = field(default_factory=dict)  # by direction
    segments: tuple[Segment, ...] = ()
    beats: tuple[Beat, ...] = ()
    notes: tuple[str, ...] = ()

    def scalars(self) -> dict[str, float | str | None]:
        """The measures that fit one row of a table."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.name not in SERIES}


def formatted(measures: Mapping[str, Any]) -> dict[str, str]:
    """Those of the `measures` that are known and have an entry in `LABELS`, as text."""
    values = {name: measures[name] for name in LABELS if measures[name] is not None}
    return {name: f"{value:.{2 if abs(value) < 4 else 1}f}" for name, value in values.items()}


LABELS = {
    "edv_ml": ("End-diastolic volume", "mL"),
    "esv_ml": ("End-systolic volume", "mL"),
    "stroke_volume_ml": ("Stroke volume", "mL"),
    "ef_percent": ("Ejection fraction", "%"),
    "heart_rate_bpm": ("Heart rate", "/min"),
    "cardiac_output_l_per_min": ("Cardiac output", "L/min"),
    "peak_ejection_rate_ml_per_s": ("Peak ejection rate", "mL/s"),
    "peak_filling_rate_ml_per_s": ("Peak filling rate", "mL/s"),
    "mass_g": ("Myocardial mass", "g"),
    "rv_edv_ml": ("Right end-diastolic volume", "mL"),
    "rv_esv_ml": ("Right end-systolic volume", "mL"),
    "rv_stroke_volume_ml": ("Right stroke volume", "mL"),
    "rv_ef_percent": ("Right ejection fraction", "%"),
    "wall_thickness_ed_mm": ("Wall thickness, end-diastole", "mm"),
    "wall_thickness_es_mm": ("Wall thickness, end-systole", "mm"),
    "fac_percent": ("Fractional area change", "%"),
    "strain_from_contour_length_percent": ("Global strain from contour length", "%"),
    "radial_strain_percent": ("Global radial strain", "%"),
    "edv_area_length_ml": ("End-diastolic volume, area-length", "mL"),
    "esv_area_length_ml": ("End-systolic volume, area-length", "mL"),
    "ef_area_length_percent": ("Ejection fraction, area-length", "%"),
    "body_surface_m2": ("Body surface", "m²"),
    "edv_index_ml_per_m2": ("End-diastolic volume index", "mL/m²"),
    "esv_index_ml_per_m2": ("End-systolic volume index", "mL/m²"),
    "stroke_volume_index_ml_per_m2": ("Stroke volume index", "mL/m²"),
    "cardiac_index_l_per_min_per_m2": ("Cardiac index", "L/min/m²"),
    "mass_index_g_per_m2": ("Mass index", "g/m²"),
    "rv_edv_index_ml_per_m2": ("Right end-diastolic volume index", "mL/m²"),
    "rv_esv_index_ml_per_m2": ("Right end-systolic volume index", "mL/m²"),
}
SERIES = ("volumes_ml", "rv_volumes_ml", "masses_g", "areas_px", "strain_curves_percent", "segments", "beats", "notes")
