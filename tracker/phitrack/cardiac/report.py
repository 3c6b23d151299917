"""The HTML report: one file, with its pictures and video inside and no script."""

import base64
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

from phitrack.cardiac.analysis import Analysis
from phitrack.cardiac.pictures import ENDOCARDIUM, EPICARDIUM, Pictures
from phitrack.cardiac.quality import spans
from phitrack.cardiac.record import LABELS
from phitrack.io.destination import replacing
from phitrack.io.plot import ticks

DISCLAIMER = "Research software, not a medical device. Do not use it for diagnosis or treatment."
HEADLINE = ("ef_percent", "edv_ml", "esv_ml", "stroke_volume_ml", "fac_percent", "strain_from_contour_length_percent")
MAX_VIDEO_BYTES = 8 << 20
LEFT, RIGHT, TOP, BOTTOM = 56, 620, 24, 290  # the plot's edges in the SVG


def write_report(pictures: Pictures, video: Path, path: Path) -> None:
    analysis = pictures.analysis
    values = analysis.measures.formatted()
    views = [pictures, *([Pictures(analysis.second_view)] if analysis.second_view else [])]
    excluded = {level: spans(sorted(p for at, p in analysis.excluded if at == level)) for level, _ in analysis.excluded}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = environment.get_template("report.html.j2").render(
        disclaimer=DISCLAIMER,
        version=version("phitrack"),
        analysis=analysis,
        study=analysis.study,
        measures=analysis.measures,
        headline=[(*LABELS[name], values[name]) for name in HEADLINE if name in values][:4],
        table=[(*LABELS[name], text) for name, text in values.items()],
        plot=_plot(analysis),
        ends=[end for view in views for end in _ends(view)],
        excluded=dict(sorted(excluded.items())),
        video=_embedded(video.read_bytes(), "video/mp4") if video.stat().st_size < MAX_VIDEO_BYTES else None,
        colours=[f"rgb{colour}" for colour in (ENDOCARDIUM, EPICARDIUM)],
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _ends(pictures: Pictures) -> list[dict[str, Any]]:
    """Each slice at end-diastole and at end-systole."""
    analysis = pictures.analysis
    phases = {"end-diastole": analysis.measures.ed_phase, "end-systole": analysis.measures.es_phase}

    def picture(level: int, phase: int) -> str:
        bgr = cv2.cvtColor(pictures.tile(level, phase), cv2.COLOR_RGB2BGR)
        options = [cv2.IMWRITE_JPEG_QUALITY, 88, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        return _embedded(cv2.imencode(".jpg", bgr, options)[1].tobytes(), "image/jpeg")

    return [
        {
            "slice": level,
            "doubted": level in analysis.doubts,
            "pictures": [
                (name, picture(level, phase), (level, phase) in analysis.excluded) for name, phase in phases.items()
            ],
        }
        for level in pictures.levels
    ]


def _plot(analysis: Analysis) -> dict[str, Any]:
    study, measures = analysis.study, analysis.measures
    values, y_label = np.array(measures.areas_px), "Cavity area (pixels)"
    if measures.volumes_ml:
        values, y_label = np.array(measures.volumes_ml), "Cavity volume (mL)"
    elif study.spacing_mm:
        values, y_label = values * np.prod(study.spacing_mm) / 100, "Cavity area (cm²)"
    across, x_label = (np.arange(study.phases), "Phase") if study.times is None else (1000 * study.times, "Time (ms)")
    top = 1.12 * values.max()
    xs, ys = LEFT + across / across[-1] * (RIGHT - LEFT), BOTTOM - values / top * (BOTTOM - TOP)
    points = np.column_stack([xs, ys]).round(1).tolist()
    return {
        "edges": (LEFT, RIGHT, TOP, BOTTOM),
        "labels": (x_label, y_label),
        "points": [(*point, f"Phase {phase}: {values[phase]:.1f}") for phase, point in enumerate(points)],
        "marks": [
            (name, *points[phase])
            for beat in measures.beats
            for name, phase in (("ED", beat.ed_phase), ("ES", beat.es_phase))
        ],
        "x_ticks": [(f"{tick:g}", LEFT + tick / across[-1] * (RIGHT - LEFT)) for tick in ticks(0, across[-1], 7)],
        "y_ticks": [(f"{tick:g}", BOTTOM - tick / top * (BOTTOM - TOP)) for tick in ticks(0, top, 7)],
    }


def _embedded(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
