"""The selected object's λ, pose and area over time."""

import numpy as np
from PySide6.QtWidgets import QMenu, QWidget

from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.controls import add_action, column
from phitrack_apps.gui.widgets.plots import LAMBDAS, POSE_PLOTS, Plot

PLOT_HEIGHT = 96


class CurvesPanel(QWidget):
    """Plots for `state`, with a switch in `menu`. They are in the sidebar, so that they never move the picture."""

    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state, self._span = state, state.span
        self._wanted = add_action(menu, "Plots", self._show_plots, checked=True)
        self.plots = {title: Plot(title, names) for title, names in ({"Area (px)": ("area",)} | POSE_PLOTS).items()}
        for plot in self.plots.values():
            plot.setFixedHeight(PLOT_HEIGHT)
            plot.picked.connect(lambda x: state.go(state.span[min(max(round(x), 0), len(state.span) - 1)]))
        self.setLayout(column(*self.plots.values(), spacing=8))
        self.hide()
        state.moved.connect(self._show_frame)
        state.reshaped.connect(self._show_plots)

    def _show_frame(self) -> None:
        if self._state.span != self._span:
            self._show_plots()
        for plot in self.plots.values():
            plot.set_cursor(self._state.frame - self._span.start)

    def _show_plots(self) -> None:
        state, shapes, series = self._state, self._state.shapes, {}
        self._span = span = state.span
        if shapes and state.selected is not None and self._wanted.isChecked():
            series = dict(zip(LAMBDAS, shapes.coefficients.T, strict=False))
            series |= {"x": shapes.x, "y": shapes.y, "angle_deg": shapes.angle_deg, "scale": shapes.scale}
            area = state.timeline(state.selected).area
            series = {name: _joined(values, area > 0) for name, values in series.items()} | {"area": area}
        series = {name: values[span.start : span.stop] for name, values in series.items()}
        series = {name: values for name, values in series.items() if np.isfinite(values).sum() > 1}
        self.setVisible(bool(series))
        for plot in self.plots.values():
            plot.setVisible(bool(plot.curves.keys() & series.keys()))
            plot.set_x_range(0, max(len(span) - 1, 1))
            plot.show_series(np.arange(len(span)), series)
        self._show_frame()


def _joined(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A long clip is measured at a sample of its frames; the line runs between them wherever the object shows."""
    known = np.flatnonzero(np.isfinite(values))
    return np.where(present, np.interp(np.arange(len(values)), known, values[known]), np.nan) if len(known) else values
