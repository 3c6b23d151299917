"""A picture of a shape model, after figure 1 of Rousson et al."""

from typing import TYPE_CHECKING

import numpy as np

from phitrack.geometry import Outline
from phitrack.shape import ShapeModel

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMNS = 6
_MEAN, _PLUS, _MINUS = "#1f5fbf", "#d62728", "#2ca02c"


def model_figure(model: ShapeModel, modes: int | None = None) -> "Figure":
    """The training shapes of `model`, its variance shares, and its mean with ±σ of the first `modes`, or of all."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    count = len(model.modes[:modes])
    rows = -(-count // _COLUMNS)
    figure = Figure(figsize=(10, 3.2 + 1.8 * rows), layout="constrained")
    grid = figure.add_gridspec(1 + rows, _COLUMNS, height_ratios=[1.6] + [1] * rows)

    axes = _shape_axes(figure.add_subplot(grid[0, :2]), model)
    axes.set_title(f"{len(model.examples)} of {len(model.scores)} training shapes, aligned", fontsize=10)
    for example in model.examples:
        _draw(axes, model, example, "#00000040", 0.7)
    _draw(axes, model, model.mean, _MEAN, 2)

    axes = figure.add_subplot(grid[0, 2:])
    numbers = np.arange(1, len(model.shares) + 1)
    axes.bar(numbers, model.shares, color="#8a97a8", label="each mode")
    axes.plot(numbers, model.shares.cumsum(), ".-", color="#333333", label="all so far")
    axes.set_title(f"{len(numbers)} modes hold {model.shares.sum():.1%} of the variance", fontsize=10)
    axes.set(xlabel="mode", ylim=(0, 1.02))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center right", frameon=False)

    for index, mode in enumerate(model.modes[:count]):
        axes = _shape_axes(figure.add_subplot(grid[1 + index // _COLUMNS, index % _COLUMNS]), model)
        axes.set_title(f"mode {index + 1}: {model.shares[index]:.1%}", fontsize=9)
        for sign, colour in ((0, _MEAN), (1, _PLUS), (-1, _MINUS)):
            _draw(axes, model, model.mean + sign * mode, colour, 1.1)
    if count:
        key = [axes.plot([], [], color=colour)[0] for colour in (_MEAN, _PLUS, _MINUS)]
        figure.legend(key, ["mean", "+σ", "−σ"], loc="outside lower center", ncols=3, frameon=False)
    return figure


def _shape_axes(axes: "Axes", model: ShapeModel) -> "Axes":
    x, y, width, height = Outline(model.grid, np.maximum(model.examples.max(0), model.mean)).box
    axes.set(xlim=(x - 2, x + width + 1), ylim=(y + height + 1, y - 2), aspect="equal")
    axes.set_axis_off()
    return axes


def _draw(axes: "Axes", model: ShapeModel, field: np.ndarray, colour: str, width: float) -> None:
    for contour in Outline(model.grid, field).contours():
        axes.fill(*contour.T, fill=False, edgecolor=colour, linewidth=width)
