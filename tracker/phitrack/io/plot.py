"""A run's `shape.png`: pose, λ and confidence over time."""

import math
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from phitrack.io.overlay import Colour, Style, style_of
from phitrack.io.rows import Row
from phitrack.sampling import EvenSample

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.backends.backend_agg import FigureCanvasAgg

_TITLES = ("x (px)", "y (px)", "scale", "angle (°)", "λ₁ (σ)", "λ₂ (σ)", "λ₃ (σ)", "confidence")
_MAX_POINTS = 4000
_LEGEND_COLUMNS = 8
_HEIGHT = 7.2  # In inches, without the legend.


def line_colour(colour: Colour) -> str:
    """An object's `colour` in a plot: darker, to show on white."""
    return f"#{bytes(round(0.85 * value) for value in colour).hex()}"


def plain_axes(axes: "Axes", title: str) -> None:
    """Give `axes` the look of all the plots, with `title` above them."""
    axes.text(0, 1.04, title, transform=axes.transAxes, size=10, parse_math=False)
    axes.set_title("", y=1)  # Without a given height, matplotlib lays out every tick again to find one.
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9, length=0)
    axes.locator_params(axis="y", nbins=4)
    axes.grid(color="#e4e4e4")


class ShapePlot:
    """Collects rows, thinning them evenly on a long run so that memory stays flat.

    matplotlib is loaded, and the empty panels are made, on another thread. Create the plot before the rows are known,
    and that is done while they are being tracked.
    """

    def __init__(self) -> None:
        self._points: dict[int, EvenSample[list[float]]] = defaultdict(lambda: EvenSample(_MAX_POINTS))
        worker = ThreadPoolExecutor(1, "phitrack-plot")
        self._canvas = worker.submit(_empty_panels)
        worker.shutdown(wait=False)

    def add(self, row: Row) -> None:
        """Take in the next `row`."""
        values = [*row.pose.array[:4], *row.coefficients[:3]] if row.pose else []
        self._points[row.label].add([row.time, *values, *[math.nan] * (7 - len(values)), row.confidence])

    def save(self, path: Path, styles: Mapping[int, Style] | None = None) -> None:
        """Draw the rows into the PNG file `path`, once. `styles` replace the objects' numbers and colours."""
        canvas, names = self._canvas.result(), []
        figure, legend = canvas.figure, 0.22 * math.ceil(len(self._points) / _LEGEND_COLUMNS)
        figure.set_figheight(_HEIGHT + legend)
        figure.subplots_adjust(top=(_HEIGHT - 0.4) / (_HEIGHT + legend))
        for label, sample in sorted(self._points.items()):
            (times, *series), (name, colour) = np.array(sample.items).T, style_of(label, styles)
            names.append(f"object {label}" if name == str(label) else name)
            for axes, values in zip(figure.axes, series, strict=True):
                axes.plot(times, values, "-" if len(times) > 1 else ".", color=line_colour(colour), lw=1.2)
        lines = figure.axes[0].lines
        key = figure.legend(lines, names, loc="upper left", ncols=_LEGEND_COLUMNS, frameon=False, fontsize=9)
        for text in key.get_texts():
            text.set_parse_math(False)
        canvas.draw()
        Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(path, compress_level=2)


def _empty_panels() -> "FigureCanvasAgg":
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure((11.5, _HEIGHT), dpi=100)
    figure.subplots_adjust(left=0.06, right=0.985, bottom=0.07, hspace=0.3, wspace=0.14)
    for index, title in enumerate(_TITLES):
        column, row = divmod(index, 4)
        axes = figure.add_subplot(4, 2, 2 * row + column + 1, sharex=figure.axes[0] if index else None)
        plain_axes(axes, title)
        axes.tick_params(labelbottom=row == 3)
        axes.set_xlabel("time (s)" if row == 3 else "")
        axes.xaxis.get_major_ticks(10)  # Ticks are slow to make, and are kept for the drawing.
        axes.yaxis.get_major_ticks(6)
    axes.set_ylim(-0.05, 1.05)
    return FigureCanvasAgg(figure)
