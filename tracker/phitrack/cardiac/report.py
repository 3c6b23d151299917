"""The HTML report: one file, with its pictures and video inside and no script."""

import base64
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from phitrack.cardiac import charts
from phitrack.cardiac.analysis import Analysis
from phitrack.cardiac.pictures import COLOURS, Pictures, jpeg
from phitrack.cardiac.record import LABELS, formatted
from phitrack.cardiac.review import spans
from phitrack.cardiac.structures import STRUCTURES, Place
from phitrack.errors import with_options
from phitrack.io.destination import replacing

DISCLAIMER = "Research software, not a medical device. Do not use it for diagnosis or treatment."
HEADLINE = (
    "ef_percent",
    "edv_ml",
    "esv_ml",
    "mass_g",
    "rv_ef_percent",
    "fac_percent",
    "strain_from_contour_length_percent",
)
BULLS_EYES = {
    "Thickness at end-diastole (mm)": ("thickness_ed_mm", 1),
    "Thickness at end-systole (mm)": ("thickness_es_mm", 1),
    "Thickening (%)": ("thickening_percent", 0),
}
MAX_VIDEO_BYTES = 8 << 20


def write_report(pictures: Pictures, video: Path, path: Path) -> None:
    """Write the page at `path`, from an analysis's `pictures` and the file of its `video`."""
    analysis = pictures.analysis
    study, measures, values = analysis.study, analysis.measures, formatted(analysis.measures.scalars())
    views = [pictures, *([Pictures(analysis.second_view)] if analysis.second_view else [])]
    strains = {name.capitalize(): curve for name, curve in measures.strain_curves_percent.items()}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html.j2").render(
        disclaimer=DISCLAIMER,
        version=version("phitrack"),
        analysis=analysis,
        study=study,
        measures=measures,
        headline=[(*LABELS[name], values[name]) for name in HEADLINE if name in values][:5],
        table=[(*LABELS[name], text) for name, text in values.items()],
        volumes=charts.curves(study, measures, *_volume_series(analysis)),
        strains=[charts.curves(study, measures, f"{name} strain (%)", {name: each}) for name, each in strains.items()],
        eyes={
            title: charts.bulls_eye(measures.segments, *how) for title, how in BULLS_EYES.items() if measures.segments
        },
        ends=[end for view in views for end in _ends(view)],
        notes=[with_options(note) for note in analysis.all_notes],
        edits=_edits(analysis),
        learnt=bool(analysis.settings and analysis.settings.heart.network and measures.view == "short-axis"),
        video=_embedded(video.read_bytes(), "video/mp4") if video.stat().st_size < MAX_VIDEO_BYTES else None,
        keys={each.title: f"rgb{COLOURS[each]}" for each in STRUCTURES if analysis.outlines[each]},
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _ends(pictures: Pictures) -> list[dict[str, Any]]:
    """Each slice at end-diastole and at end-systole, whether it has contours or not."""
    analysis = pictures.analysis
    phases = {"end-diastole": analysis.measures.ed_phase, "end-systole": analysis.measures.es_phase}

    def picture(name: str, place: Place) -> tuple[str, str]:
        remarks = {
            "excluded": place in analysis.excluded,
            "no contour": not any(place in each for each in analysis.outlines.values()),
            "drawn": any(place in each for each in analysis.given.values()),
        }
        caption = ", ".join([name, *[remark for remark, holds in remarks.items() if holds][:1]])
        return caption, _embedded(jpeg(pictures.tile(*place)), "image/jpeg")

    return [
        {
            "slice": level,
            "doubted": level in analysis.doubts,
            "pictures": [picture(name, (level, phase)) for name, phase in phases.items()],
        }
        for level in range(len(analysis.study.slices))
    ]


def _volume_series(analysis: Analysis) -> tuple[str, dict[str, Any]]:
    spacing, measures = analysis.study.spacing_mm, analysis.measures
    if measures.volumes_ml:
        series = {"Left ventricle": measures.volumes_ml, "Right ventricle": measures.rv_volumes_ml}
        return "Cavity volume (mL)", {name: values for name, values in series.items() if values}
    areas = np.array(measures.areas_px) * (np.prod(spacing) / 100 if spacing else 1)
    return f"Cavity area ({'cm²' if spacing else 'pixels'})", {"Left ventricle": areas}


def _edits(analysis: Analysis) -> dict[str, str]:
    """What a reader did, and where."""
    edits: dict[str, list[Place]] = {}
    for structure, outlines in analysis.given.items():
        for place, outline in outlines.items():
            edits.setdefault(f"{structure.title} {'absent' if outline.is_empty else 'drawn'}", []).append(place)
    edits["Excluded"] = list(analysis.excluded)
    return {what: _listed(places) for what, places in edits.items() if places}


def _listed(places: Iterable[Place]) -> str:
    """Such as "slice 2-9 at phase 0; slice 3 at phase 7-8"."""
    phases: dict[int, list[int]] = {}
    for level, phase in sorted(places):
        phases.setdefault(level, []).append(phase)
    alike = {spans(own): [level for level in phases if phases[level] == own] for own in phases.values()}
    return "; ".join(f"slice {spans(levels)} at phase {text}" for text, levels in alike.items())


def _embedded(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
