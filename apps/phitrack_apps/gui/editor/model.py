"""The selected object's shape model: the present frame's instance, and what the first few modes do."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from phitrack.shape import ShapeModel
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.controls import add_action, button, column, heading, label, panel, row
from phitrack_apps.gui.widgets.model_view import MODEL_FILES, ModelView, save_model

SHOWN_MODES = 3
REACH_SIGMAS = 2
FOLLOW_MS, SETTLE_MS = 60, 200


class ModeView(QWidget):
    """One mode: the shapes at its two extremes, its share of the variance, and the present frame's λ."""

    def __init__(self) -> None:
        super().__init__()
        self.view, self.caption = ModelView(""), label(kind="muted")
        self.view.setFixedHeight(72)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.caption.setFixedSize(84, 16)
        self.caption.setStyleSheet("font-size: 10px")
        self.setToolTip(f"Filled: +{REACH_SIGMAS}σ. Dotted: −{REACH_SIGMAS}σ. Below: its share, and this frame's λ.")
        self.setLayout(column(self.view, self.caption, spacing=2))


class ModelPanel(QWidget):
    """The model of the selected object of `state`. It adds loading and saving one to `menu`."""

    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state = state
        self.view, self.modes = ModelView(""), [ModeView() for _ in range(SHOWN_MODES)]
        self.view.setFixedHeight(110)
        self.load = add_action(menu, "Use a shape model as the prior…", self._load, picture="open")
        self._forget = add_action(menu, "Stop using that model", partial(self._set_prior, None))
        self.save = add_action(menu, "Save the shape model…", lambda: save_model(self, self._model), picture="save")
        self._origin = label(kind="muted")
        self._pictures = panel(column(self.view, row(*self.modes, None), spacing=4))
        buttons = (button(action, text=False) for action in (self.load, self.save))
        title = row(heading("Shape model"), None, *buttons, spacing=0)
        self.setLayout(column(title, self._origin, self._pictures, spacing=4))
        state.reshaped.connect(self._show_model)
        self._follow = QTimer(self, singleShot=True)
        self._follow.timeout.connect(self._show_frame)
        state.moved.connect(self._schedule)
        self._show_model()

    def shut_down(self) -> None:
        """Read the project no more."""
        self._follow.stop()

    @property
    def _model(self) -> ShapeModel | None:
        return self._state.shapes.model if self._state.shapes else None

    def _show_model(self) -> None:
        model, given = self._model, self._state.project.prior is not None
        count = len(model.modes) if model else 0
        self._pictures.setVisible(bool(model and (count or given)))
        for mode, mode_view in enumerate(self.modes):
            mode_view.setVisible(mode < count)
            if mode < count:
                extreme = REACH_SIGMAS * np.eye(count)[mode]
                mode_view.view.show_model(model, extreme, self._state.colour, dotted=-extreme)
        origin = f"{'Given' if given else 'Learnt from this object'} · {count} mode{'s' * (count != 1)}"
        self._origin.setText(origin if count or given else "It is learnt as the object is tracked.")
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
        if not (model and state.shapes and state.selected is not None):
            return
        coefficients = state.shapes.coefficients[state.frame]
        if np.isnan(coefficients).any():  # not among the sampled frames
            outline = state.project.region(state.selected, state.frame).outline()
            coefficients = coefficients if outline.is_empty else model.project(outline)[1]
        for mode, (view, share, sigmas) in enumerate(zip(self.modes, model.shares, coefficients, strict=False), 1):
            view.caption.setText(f"λ{mode} {share:.0%}" + (f" {sigmas:+.1f}σ" if np.isfinite(sigmas) else ""))
        self.view.show_model(model, np.nan_to_num(coefficients), state.colour)

    def _load(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Use a shape model as the prior", filter=MODEL_FILES)[0]:
            self._set_prior(ShapeModel.load(Path(name)))

    def _set_prior(self, model: ShapeModel | None) -> None:
        with self._state.edit("Shape model") as project:
            project.set_prior(model)
