"""The analysis as one page, with its plots and its overlays inside it."""

import base64
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from phitrack.analysis import figures
from phitrack.analysis.result import ShapeAnalysis, cycle_sentence, motion_sentence, rounded
from phitrack.analysis.silhouettes import average_outline
from phitrack.analysis.subjects import Subject
from phitrack.errors import with_options
from phitrack.geometry import Outline
from phitrack.io.plot import line_colour
from phitrack.shape import ShapeModel

_MAX_PHASES = 20_000  # For the mark that follows the video through the mean cycle.


def page_of(analysis: ShapeAnalysis) -> str:
    """The HTML of `analysis`. It loads nothing from elsewhere."""
    subjects, model = analysis.subjects, analysis.model
    colours = [line_colour(subject.object.style.colour) for subject in subjects]
    views = [_view(subject, colour) for subject, colour in zip(subjects, colours, strict=True)]
    clips = []
    for name, video in analysis.videos.items():
        inside = [view for view in views if view["subject"].clip == name]
        paths = figures.ground_paths([view["subject"] for view in inside], [view["colour"] for view in inside])
        address = video and f"data:video/mp4;base64,{base64.b64encode(video).decode()}"
        clips.append({"name": name, "video": address, "paths": paths, "views": inside})
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"rounded": rounded, "path_data": figures.path_data, "view_box": figures.view_box}
    return environment.get_template("page.html.j2").render(
        version=version("phitrack"),
        views=views,
        clips=clips,
        model=model,
        means=model and [_mean_shape(subject, model) for subject in subjects],
        comparison=model and figures.comparison(subjects, colours, model),
        edges=(figures.LEFT, figures.RIGHT),
    )


def _view(subject: Subject, colour: str) -> dict[str, Any]:
    duration, phases = float(np.ptp(subject.times)), None
    if subject.cycle:
        even = np.linspace(subject.times[0], subject.times[-1], min(2 * len(subject.times), _MAX_PHASES))
        count = len(subject.cycle.outlines)
        steps = np.nan_to_num(np.rint(subject.cycle.phase * count) % count, nan=-1).astype(int)
        phases = steps[np.searchsorted(subject.times, even, "right") - 1].tolist()
    shared = subject.shared_coefficients
    return {
        **{"subject": subject, "colour": colour, "duration": duration, "phases": phases},
        "sentences": [cycle_sentence(subject), with_options(motion_sentence(subject))],
        "plot": figures.over_time(subject, colour),
        "shared": [] if shared is None else [*zip(np.nanmean(shared, 0), np.nanstd(shared, 0), strict=True)][:3],
    }


def _mean_shape(subject: Subject, model: ShapeModel) -> Outline:
    assert subject.shared_coefficients is not None
    known = subject.shared_coefficients[subject.shown]
    sample = np.nan_to_num(known[:: len(known) // 40 + 1])
    return average_outline([model.field(coefficients) for coefficients in sample], model.grid)
