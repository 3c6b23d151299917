"""A cardiac study's slices, and its volume curve and ejection fraction as the contours stand."""

from concurrent.futures import Future

import numpy as np
from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QMenu, QWidget

from phitrack.annotation import StudyProject
from phitrack.cardiac import Measures
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.background import Background
from phitrack_apps.gui.widgets.controls import Figure, add_action, checkbox, column, heading, label, row, slider
from phitrack_apps.gui.widgets.plots import Plot


class CardiacPanel(QWidget):
    def __init__(self, state: EditorState, project: StudyProject, menu: QMenu) -> None:
        super().__init__()
        self._state, self._project = state, project
        self.measures = Measures()
        self._measuring = Background(self)
        self._outdated = False
        add_action(menu, "Previous slice", lambda: self._go(self._slice - 1, self._phase), "Up")
        add_action(menu, "Next slice", lambda: self._go(self._slice + 1, self._phase), "Down")
        add_action(menu, "End-diastole", lambda: self._go(self._slice, self.measures.ed_phase), "D")
        add_action(menu, "End-systole", lambda: self._go(self._slice, self.measures.es_phase), "S")
        menu.addSeparator()
        self._whole = add_action(menu, "Exclude this slice", self._exclude_slice, "Shift+Q", checked=False)
        self._here = add_action(menu, "Exclude it at this phase only", self._exclude_phase, "Q", checked=False)

        self.slices, self._slice_name = slider(0, project.slices - 1), label()
        self.slices.setPageStep(1)
        self._slice_name.setMinimumWidth(84)
        self.slices.valueChanged.connect(lambda level: self._go(level, self._phase))
        self.ef, self._edv, self._esv = Figure("Ejection fraction"), Figure("EDV"), Figure("ESV")
        self.curve, self._notes = Plot("Volume (mL) by phase", ["volume"]), label(kind="muted", wrap=True)
        self.curve.setFixedHeight(130)
        self.curve.set_x_range(0, project.phases - 1)
        self.curve.picked.connect(lambda phase: self._go(self._slice, min(max(round(phase), 0), project.phases - 1)))
        stack = row(self._slice_name, self.slices), checkbox(self._whole), checkbox(self._here)
        figures = row(self.ef, None, self._edv, None, self._esv)
        self.setLayout(column(heading("Left ventricle"), figures, self.curve, *stack, self._notes, spacing=8))
        state.moved.connect(self._show_place)
        state.changed.connect(self._show_place)
        state.changed.connect(self._measure)

    def shut_down(self) -> None:
        self._measuring.close()

    @property
    def measuring(self) -> bool:
        return self._measuring.busy

    @property
    def _slice(self) -> int:
        return self._state.frame // self._project.phases

    @property
    def _phase(self) -> int:
        return self._state.frame % self._project.phases

    def _go(self, level: int, phase: int) -> None:
        self._state.go(level * self._project.phases + phase)

    def _exclude_slice(self) -> None:
        with self._state.edit("Exclude slice"):
            self._project.exclude_slice(self._slice, self._whole.isChecked())

    def _exclude_phase(self) -> None:
        with self._state.edit("Exclude slice"):
            self._project.exclude_slice(self._slice, self._here.isChecked(), self._phase)

    def _show_place(self) -> None:
        excluded = self._project.excluded()[self._slice]
        self._whole.setChecked(bool(excluded.all()))
        self._here.setChecked(bool(excluded[self._phase]))
        with QSignalBlocker(self.slices):
            self.slices.setValue(self._slice)
        self._slice_name.setText(f"Slice {self._slice} / {self._project.slices - 1}")
        self.curve.set_cursor(self._phase)

    def _measure(self) -> None:
        self._outdated = self._measuring.busy
        if not self._measuring.busy:
            self._measuring.run(self._project.measures, self._show_measures)

    def _show_measures(self, done: Future[Measures | None]) -> None:
        self.measures = shown = done.result() or Measures()
        area_only = shown.ef_percent is None and shown.fac_percent is not None
        self.ef.caption.setText("Area change" if area_only else "Ejection fraction")
        self.ef.set(shown.fac_percent if area_only else shown.ef_percent, "{:.1f}%")
        self._edv.set(shown.edv_ml, "{:.0f} mL")
        self._esv.set(shown.esv_ml, "{:.0f} mL")
        self.curve.title.setText(
            "Area (pixels) by phase" if shown.areas_px and not shown.volumes_ml else "Volume (mL) by phase"
        )
        values = np.array(shown.volumes_ml or shown.areas_px or [])
        self.curve.show_series(np.arange(len(values)), {"volume": values})
        stale = ["Some contours are stale; track to bring the figures up to date."] if self._state.stale_count() else []
        self._notes.setText(" ".join([*stale, *shown.notes, "Research software, not a medical device."]))
        if self._outdated:
            self._measure()
