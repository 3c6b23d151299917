"""A cardiac study's slices, and its volume curves and measures as the contours stand."""

from concurrent.futures import Future

import numpy as np
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from phitrack.annotation import StudyProject
from phitrack.cardiac import Analysis, Measures
from phitrack.geometry import enclosing_box
from phitrack_apps.gui.editor.contrast import ContrastPanel
from phitrack_apps.gui.editor.mosaic import Mosaic
from phitrack_apps.gui.editor.opening import open_series
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.background import Background
from phitrack_apps.gui.widgets.controls import Figure, add_action, checkbox, column, heading, label, row, slider
from phitrack_apps.gui.widgets.plots import Plot
from phitrack_apps.gui.widgets.theme import WARNING


class CardiacPanel(QWidget):
    """The side panel of a study's `project`. It fills `menu`, and adds the mosaic to the window's `views`."""

    opened = Signal(object)  # the project of another series

    def __init__(self, state: EditorState, project: StudyProject, menu: QMenu, views: QStackedWidget) -> None:
        super().__init__()
        self._state, self._project = state, project
        self.measures, self.doubts = Measures(), dict[int, list[str]]()
        self._measuring = Background(self)
        self._outdated = False
        add_action(menu, "Previous slice", lambda: self._go(self._slice - 1, self._phase), "Up")
        add_action(menu, "Next slice", lambda: self._go(self._slice + 1, self._phase), "Down")
        add_action(menu, "End-diastole", lambda: self._go(self._slice, self.measures.ed_phase), "D")
        add_action(menu, "End-systole", lambda: self._go(self._slice, self.measures.es_phase), "S")
        menu.addSeparator()
        self._whole = add_action(menu, "Exclude this slice", self._exclude_slice, "Shift+Q", checked=False)
        self._here = add_action(menu, "Exclude it at this phase only", self._exclude_phase, "Q", checked=False)
        menu.addSeparator()
        self.mosaic, self._views = Mosaic(state, project), views
        self._all_slices = add_action(menu, "Show all slices", self._show_view, "M", checked=False)
        self.mosaic.chosen.connect(self._all_slices.trigger)
        views.addWidget(self.mosaic)
        self.contrast = ContrastPanel(state, menu)
        menu.addSeparator()
        add_action(menu, "Open another series…", self._open_series).setEnabled(project.source_path.is_dir())

        self.slices, self._slice_name = slider(0, project.slices - 1), label()
        self.slices.setPageStep(1)
        self._slice_name.setMinimumWidth(84)
        self.slices.valueChanged.connect(lambda level: self._go(level, self._phase))
        self.ef, self._edv, self._esv = Figure("Ejection fraction"), Figure("EDV"), Figure("ESV")
        self.right_ef, self._right_edv, self.mass = Figure("Right ejection"), Figure("Right EDV"), Figure("Mass")
        self.curve, self._notes = Plot("Volume (mL) by phase", ["left", "right"]), label(kind="muted", wrap=True)
        self.review = label(wrap=True)
        self.review.setStyleSheet(f"color: {WARNING}")
        self.curve.setFixedHeight(130)
        self.curve.set_x_range(0, project.phases - 1)
        self.curve.picked.connect(lambda phase: self._go(self._slice, min(max(round(phase), 0), project.phases - 1)))
        switches = map(checkbox, (self._all_slices, self._whole, self._here))
        stack = column(row(self._slice_name, self.slices), *switches, spacing=8)
        left = row(self.ef, None, self._edv, None, self._esv)
        others = row(self.right_ef, None, self._right_edv, None, self.mass)
        figures = column(heading("Heart"), left, others, self.curve, self.review, spacing=8)
        self.setLayout(column(figures, stack, self.contrast, self._notes, spacing=8))
        state.moved.connect(self._show_place)
        state.changed.connect(self._show_place)
        state.changed.connect(self._measure)

    def shut_down(self) -> None:
        """Stop measuring."""
        self._measuring.close()

    @property
    def measuring(self) -> bool:
        """Whether the figures are being brought up to date."""
        return self._measuring.busy

    @property
    def _slice(self) -> int:
        return self._state.frame // self._project.phases

    @property
    def _phase(self) -> int:
        return self._state.frame % self._project.phases

    def _go(self, level: int, phase: int) -> None:
        self._state.go(level * self._project.phases + phase)

    def _show_view(self) -> None:
        self._views.setCurrentIndex(self._all_slices.isChecked())

    def _open_series(self) -> None:
        project = open_series(self._project.source_path, self, current=self._project.path)
        if project:
            self.opened.emit(project)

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
        self._slice_name.setStyleSheet(f"color: {WARNING}" if self._slice in self.doubts else "")
        self.curve.set_cursor(self._phase)

    def _measure(self) -> None:
        self._outdated = self._measuring.busy
        if not self._measuring.busy:
            self._measuring.run(self._analyse, self._show_measures)

    def _analyse(self) -> Analysis | None:
        analysis = self._project.analysis()
        if analysis and analysis.counted:
            analysis.row()  # Measured here, off the window's thread.
            return analysis
        return None

    def _show_measures(self, done: Future[Analysis | None]) -> None:
        analysis = done.result()
        self.measures = shown = analysis.measures if analysis else Measures()
        self.doubts, reasons = (analysis.doubts, analysis.review_reasons) if analysis else ({}, [])
        self.review.setText(" ".join(reasons))
        self.review.setVisible(bool(reasons))
        if analysis:
            boxes = (outline.box for each in analysis.outlines.values() for outline in each.values())
            self.mosaic.frame_heart(enclosing_box(boxes), set(self.doubts))
        self._show_place()
        area_only = shown.ef_percent is None and shown.fac_percent is not None
        self.ef.caption.setText("Area change" if area_only else "Ejection fraction")
        self.ef.set(shown.fac_percent if area_only else shown.ef_percent, "{:.1f}%")
        self._edv.set(shown.edv_ml, "{:.0f} mL")
        self._esv.set(shown.esv_ml, "{:.0f} mL")
        self.right_ef.set(shown.rv_ef_percent, "{:.1f}%")
        self._right_edv.set(shown.rv_edv_ml, "{:.0f} mL")
        self.mass.set(shown.mass_g, "{:.0f} g")
        self.curve.title.setText(
            "Area (pixels) by phase" if shown.areas_px and not shown.volumes_ml else "Volume (mL) by phase"
        )
        values = np.array(shown.volumes_ml or shown.areas_px or [])
        right = {"right": np.array(shown.rv_volumes_ml)} if shown.rv_volumes_ml else {}
        self.curve.show_series(np.arange(len(values)), {"left": values, **right})
        stale = ["Some contours are stale; track to bring the figures up to date."] if self._state.stale_count() else []
        self._notes.setText(" ".join([*stale, *shown.notes, "Research software, not a medical device."]))
        if self._outdated:
            self._measure()
