"""The drawings of the analysis page."""

import base64
import io
from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from phitrack.analysis.subjects import Subject
from phitrack.geometry import Outline, enclosing_box
from phitrack.io.plot import plain_axes
from phitrack.shape import ShapeModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEFT, RIGHT = 0.08, 0.98
"""Where a plot over time begins and ends, in widths of its picture. The page moves a line between them."""
_MODES = (("λ₁", "#1c2430"), ("λ₂", "#d1791b"), ("λ₃", "#8fa3bd"))
_MAX_POINTS = 3000


def path_data(outline: Outline) -> str:
    """The contours of `outline` as the data of an SVG path, to be filled by the even-odd rule."""
    tolerance = 0.1 * outline.window.step
    lines = (cv2.approxPolyDP(line.astype(np.float32), tolerance, closed=True)[:, 0] for line in outline.contours())
    return "".join(f"M{' '.join(f'{x:.2f},{y:.2f}' for x, y in line)}Z" for line in lines)


def view_box(outlines: Sequence[Outline]) -> str:
    """The SVG view box that holds all of `outlines`."""
    boxes = [outline.box for outline in outlines]
    return " ".join(f"{value:.2f}" for value in enclosing_box(boxes, 0.04 * max(max(box[2:]) for box in boxes)))


def over_time(subject: Subject, colour: str) -> str:
    """The first λ of `subject`, and its phase and speed in this `colour`, as the address of a picture."""
    cycle, motion, few = subject.cycle, subject.motion, np.s_[:: len(subject.times) // _MAX_POINTS + 1]
    count, times = 1 + bool(cycle) + bool(motion), subject.times
    height = 0.55 + 1.25 * count
    figure = _figure(6.4, height)
    margins = {"left": LEFT, "right": RIGHT, "bottom": 0.45 / height, "top": 1 - 0.25 / height, "hspace": 0.35}
    panels = list(figure.subplots(count, sharex=True, squeeze=False, gridspec_kw=margins)[:, 0])
    panels[-1].set(xlabel="time (s)", xlim=(times[0], max(times[-1], times[0] + 1e-6)))
    plain_axes(axes := panels.pop(0), "Shape, in its own model (σ)")
    for values, (name, ink) in zip(subject.coefficients.T, _MODES, strict=False):
        axes.plot(times[few], values[few], color=ink, lw=1.2, label=name)
    if axes.lines:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 0.95), ncols=3, frameon=False, borderpad=0, fontsize=9)
    if cycle:
        plain_axes(axes := panels.pop(0), "Phase")
        ends = np.flatnonzero(np.diff(cycle.number[few])) + 1  # The line breaks where a cycle ends.
        axes.plot(*(np.insert(values[few], ends, np.nan) for values in (times, cycle.phase)), color=colour, lw=1.2)
        axes.set(ylim=(0, 1), yticks=(0, 0.5, 1))
    if motion:
        plain_axes(axes := panels.pop(0), f"Speed ({motion.unit}/s)")
        axes.plot(times[few], motion.speed[few], color=colour, lw=1.2)
        axes.set_ylim(0, 1.15 * np.nanmax(motion.speed) or 1)
    return _address(figure)


def ground_paths(subjects: Sequence[Subject], colours: Sequence[str]) -> str | None:
    """The paths of the `subjects` of one clip in these `colours`, as the address of a picture, if any is known."""
    moving = [(subject.motion, colour) for subject, colour in zip(subjects, colours, strict=True) if subject.motion]
    if not moving:
        return None
    figure = _figure(5.6, 2.3)
    axes = figure.add_axes((0.1, 0.12, 0.88, 0.76))
    for motion, colour in moving:
        x, y = (values[:: len(values) // _MAX_POINTS + 1] for values in (motion.x, motion.y))
        start = np.isfinite(motion.x).argmax()
        axes.plot(x, y, color=colour, lw=1.4)
        axes.plot(motion.x[start], motion.y[start], "o", color=colour, ms=5)
    plain_axes(axes, f"Path from the dot, without the camera's motion ({moving[0][0].unit})")
    axes.set_aspect("equal", "datalim")
    axes.invert_yaxis()
    return _address(figure)


def comparison(subjects: Sequence[Subject], colours: Sequence[str], model: ShapeModel) -> str | None:
    """The λ of `subjects` in their shared `model`, in these `colours`, as the address of a picture.

    They are drawn against each other and, for the subjects that have a cycle, against the phase.
    """
    if not (modes := min(len(model.modes), len(_MODES))):
        return None
    cyclic = any(subject.cycle for subject in subjects)
    figure = _figure(11 if cyclic else 5, 2.9)
    margins = {"left": 0.05 if cyclic else 0.12, "right": 0.99, "bottom": 0.17, "top": 0.89, "wspace": 0.22}
    first, *others = figure.subplots(1, 1 + modes * cyclic, squeeze=False, gridspec_kw=margins)[0]
    plain_axes(first, "λ₂ against λ₁ (σ)" if modes > 1 else "λ₁ (σ)")
    first.set_xlabel("λ₁")
    for axes, (name, _), share in zip(others, _MODES, model.shares, strict=False):
        plain_axes(axes, f"Mean {name} (σ), {share:.0%} of the variance")
        axes.set(xlabel="phase", xlim=(0, 1))
    for subject, colour in zip(subjects, colours, strict=True):
        values = subject.shared_coefficients
        assert values is not None
        few = np.pad(values[:: len(values) * len(subjects) // _MAX_POINTS + 1], ((0, 0), (0, 1)))
        first.plot(few[:, 0], few[:, 1], ".", color=colour, ms=4, alpha=0.7)
        if subject.cycle and (known := np.isfinite(subject.cycle.phase + values[:, 0])).any():
            phases = np.linspace(0, 1, 37)
            apart = (subject.cycle.phase[known] - phases[:, None] + 0.5) % 1 - 0.5
            weights = np.exp(-0.5 * np.square(apart / 0.05))
            for axes, mean in zip(others, (weights @ values[known]).T / weights.sum(1), strict=False):
                axes.plot(phases, mean, color=colour, lw=1.6)
    return _address(figure)


def _figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((width, height))


def _address(figure: "Figure") -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
