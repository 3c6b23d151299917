"""The selected object's shape model, with a slider per mode."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from phitrack.shape import ShapeModel
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.controls import add_action, button, column, heading, label, row, slider
from phitrack_apps.gui.widgets.model_view import MODEL_FILES, ModelView, save_model

STEPS_PER_SIGMA = 20
REACH_SIGMAS = 3
FOLLOW_MS, SETTLE_MS = 60, 200


class ModeRow(QWidget):
    def __init__(self, mode: int) -> None:
        super().__init__()
        self.slider = slider(-REACH_SIGMAS * STEPS_PER_SIGMA, REACH_SIGMAS * STEPS_PER_SIGMA)
        name, self.share, self.sigmas = label(f"λ{mode + 1}"), label(kind="muted"), label(kind="muted")
        self.share.setToolTip("This mode's share of the variance")
        for part, width in ((name, 24), (self.share, 34), (self.sigmas, 42)):
            part.setFixedSize(width, 18)
        self.setLayout(row(name, self.share, self.slider, self.sigmas))

    def show_value(self, sigmas: float) -> None:
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(sigmas * STEPS_PER_SIGMA))
        self.sigmas.setText(f"{sigmas:+.1f}σ")


class ModelPanel(QWidget):
    """The sliders follow the present frame. Moving one shows what its mode does, and edits nothing."""

    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state = state
        self._coefficients = np.zeros(0)
        self.view = ModelView("The object's shape model is learnt from its outlines.")
        self.rows: list[ModeRow] = []
        self.load = add_action(menu, "Use a shape model as the prior…", self._load, picture="open")
        self._forget = add_action(menu, "Stop using that model", partial(self._set_prior, None))
        self.save = add_action(menu, "Save the shape model…", lambda: save_model(self, self.view.model), picture="save")
        self._origin, self._sliders = label(kind="muted"), column(spacing=2)
        title = row(
            heading("Shape model"), None, button(self.load, text=False), button(self.save, text=False), spacing=0
        )
        self.setLayout(column(title, self.view, self._origin, self._sliders, spacing=4))
        state.reshaped.connect(self._show_model)
        self._follow = QTimer(self, singleShot=True)
        self._follow.timeout.connect(self._show_frame)
        state.moved.connect(self._schedule)
        self._show_model()

    def shut_down(self) -> None:
        self._follow.stop()

    @property
    def _model(self) -> ShapeModel | None:
        return self._state.shapes.model if self._state.shapes else None

    def _show_model(self) -> None:
        model, given = self._model, self._state.project.prior is not None
        shares = [] if model is None else list(model.shares)
        for mode in range(len(self.rows), len(shares)):
            self.rows.append(ModeRow(mode))
            self.rows[mode].slider.valueChanged.connect(partial(self._move_mode, mode))
            self._sliders.addWidget(self.rows[mode])
        for mode, mode_row in enumerate(self.rows):
            mode_row.setVisible(mode < len(shares))
            mode_row.share.setText(f"{shares[mode]:.0%}" if mode < len(shares) else "")
        origin = "Given" if given else "Learnt from this object"
        self._origin.setText("" if model is None else f"{origin} · modes: {len(shares)}")
        self.save.setEnabled(model is not None)
        self._forget.setEnabled(given)
        self._show_frame()

    def _schedule(self) -> None:
        """After the picture. A frame whose λ has yet to be measured waits until the user stays on it."""
        shapes = self._state.shapes
        if shapes and np.isnan(shapes.x[self._state.frame]):
            self._follow.start(SETTLE_MS)
        elif not self._follow.isActive():
            self._follow.start(FOLLOW_MS)

    def _show_frame(self) -> None:
        state, model = self._state, self._model
        coefficients = state.shapes.coefficients[state.frame] if state.shapes else np.zeros(0)
        if model and state.selected is not None and np.isnan(coefficients).any():  # not among the sampled frames
            outline = state.project.region(state.selected, state.frame).outline()
            coefficients = coefficients if outline.is_empty else model.project(outline)[1]
        self._coefficients = np.nan_to_num(coefficients)
        self._show_instance()

    def _move_mode(self, mode: int, steps: int) -> None:
        self._coefficients[mode] = steps / STEPS_PER_SIGMA
        self._show_instance()

    def _show_instance(self) -> None:
        for mode_row, sigmas in zip(self.rows, self._coefficients, strict=False):
            mode_row.show_value(sigmas)
        self.view.show_model(self._model, self._coefficients, self._state.colour)

    def _load(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Use a shape model as the prior", filter=MODEL_FILES)[0]:
            self._set_prior(ShapeModel.load(Path(name)))

    def _set_prior(self, model: ShapeModel | None) -> None:
        with self._state.edit("Shape model") as project:
            project.set_prior(model)
