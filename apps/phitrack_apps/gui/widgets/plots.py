"""Small line plots, side by side, that share their x axis."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFont, QMouseEvent
from PySide6.QtWidgets import QWidget

from phitrack_apps.gui.widgets.controls import column, label, row
from phitrack_apps.gui.widgets.theme import LINE, MUTED, SERIES, TEXT

LAMBDAS = ("λ1", "λ2", "λ3")
POSE_PLOTS = {"Shape (σ)": LAMBDAS, "Position (px)": ("x", "y"), "Angle (°)": ("angle_deg",), "Scale": ("scale",)}


class _ValueAxis(pg.AxisItem):
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        """Large numbers are shortened, since pyqtgraph leaves out a label that does not fit."""
        if max(values, default=0) >= 10_000:
            return [pg.siFormat(value, space=False) for value in values]
        return super().tickStrings(values, scale, spacing)


class _Axes(pg.PlotWidget):
    picked = Signal(float)

    def __init__(self) -> None:
        super().__init__(enableMenu=False, axisItems={"left": _ValueAxis("left")})
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(90, 60)
        font = QFont()
        font.setPixelSize(10)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(LINE)
            axis.setTextPen(MUTED)
            axis.setStyle(tickFont=font, maxTickLevel=0, tickLength=3, hideOverlappingLabels=True)
        self.getAxis("left").setWidth(36)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.picked.emit(self.getViewBox().mapSceneToView(event.position()).x())


class Plot(QWidget):
    """A `title`, and a curve for each of the `names`. Clicking or dragging emits `picked` with the x there."""

    picked = Signal(float)

    def __init__(self, title: str, names: Sequence[str]) -> None:
        super().__init__()
        self.axes, self.title = _Axes(), label(title, "muted")
        self.axes.picked.connect(self.picked)
        self.curves = {name: pg.PlotCurveItem(pen=colour) for name, colour in zip(names, SERIES, strict=False)}
        self._cursor = pg.InfiniteLine(pen=pg.mkPen(TEXT))
        self._cursor.hide()
        for item in (*self.curves.values(), self._cursor):
            self.axes.addItem(item, ignoreBounds=True)
        legend = [label(name) for name in names] if len(names) > 1 else []
        for entry, colour in zip(legend, SERIES, strict=False):
            entry.setStyleSheet(f"color: {colour}")
        self.setLayout(column(row(self.title, *legend, None), self.axes, spacing=2))
        self._span, self._fixed = (np.nan, np.nan), False

    def show_series(self, x: np.ndarray, series: Mapping[str, np.ndarray]) -> None:
        """Draw this plot's share of `series` over `x`. NaN leaves a gap."""
        for name, curve in self.curves.items():
            curve.setData(*_thinned(x, series.get(name, np.full(len(x), np.nan)), self.width()), connect="finite")
        values = np.concatenate([curve.yData for curve in self.curves.values()])
        values = values[np.isfinite(values)]
        if not self._fixed:
            self._cover(*((float(values.min()), float(values.max())) if len(values) else (0, 1)))

    def fix_y_range(self, low: float, high: float) -> None:
        """Keep the y axis from `low` to `high`."""
        self._fixed = True
        self.axes.setYRange(low, high, padding=0.1)

    def set_x_range(self, first: float, last: float) -> None:
        """Show x from `first` to `last`."""
        self.axes.setXRange(first, last, padding=0.01)

    def set_cursor(self, x: float) -> None:
        """Mark `x` with a line."""
        self._cursor.setValue(x)
        self._cursor.show()

    def _cover(self, low: float, high: float) -> None:
        """Rescale only when the data no longer suits the axis, so that a scrolling plot stands still."""
        margin = max(0.15 * (high - low), 0.02 * abs(high), 0.05)
        bottom, top = self._span
        if not (bottom <= low and high <= top and top - bottom <= 2 * (high - low + 2 * margin)):
            self._span = (low - margin, high + margin)
            self.axes.setYRange(*self._span, padding=0)


class PlotRow(QWidget):
    """Plots of the shape and the pose, and then one with this `title` for the series `name`."""

    def __init__(self, title: str, name: str) -> None:
        super().__init__()
        self.plots = {title: Plot(title, names) for title, names in (POSE_PLOTS | {title: (name,)}).items()}
        self.setFixedHeight(124)
        self.setContentsMargins(8, 8, 8, 2)
        self.setLayout(row(*self.plots.values(), spacing=16))

    def show_series(self, x: np.ndarray, series: Mapping[str, np.ndarray]) -> None:
        """Draw `series` over `x`, each in its plot."""
        for plot in self.plots.values():
            plot.show_series(x, series)

    def set_x_range(self, first: float, last: float) -> None:
        """Show x from `first` to `last` in every plot."""
        for plot in self.plots.values():
            plot.set_x_range(first, last)


def _thinned(x: np.ndarray, y: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest value of every few pixels: a long series keeps its peaks and draws as fast as a short.

    pyqtgraph's own downsampling would blank every stretch that holds one NaN.
    """
    if len(x) <= 2 * pixels:
        return x, y
    starts = np.linspace(0, len(x), pixels // 3, endpoint=False).astype(int)
    return x[starts].repeat(2), np.column_stack([np.fmin.reduceat(y, starts), np.fmax.reduceat(y, starts)]).ravel()
