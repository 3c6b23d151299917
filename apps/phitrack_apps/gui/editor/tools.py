"""The drawing tools. Each turns a finished gesture into one edit of the selected object on the present frame."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from phitrack.annotation import StudyProject
from phitrack.annotation.tools import polygon_mask, stroke_mask
from phitrack.errors import InputError
from phitrack.geometry import Box
from phitrack_apps.gui.editor.stage import Stage
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.controls import add_action, button, chooser, label, panel, row, slider
from phitrack_apps.gui.widgets.gestures import BoxGesture, ClickGesture, Gesture, PolygonGesture, StrokeGesture
from phitrack_apps.gui.widgets.messages import busy
from phitrack_apps.gui.widgets.overlays import encloses
from phitrack_apps.gui.widgets.theme import BAD, GOOD, TEXT

Blend = Callable[[np.ndarray, np.ndarray], np.ndarray]
BLENDS: dict[str, Blend] = {
    "Add": lambda mask, drawn: mask | drawn,
    "Cut out": lambda mask, drawn: mask & ~drawn,
    "Replace": lambda _mask, drawn: drawn,
}


class Tools(QWidget):
    def __init__(self, state: EditorState, canvas: Stage, menu: QMenu) -> None:
        super().__init__()
        self._state, self._canvas, self._menu = state, canvas, menu
        self.hint = label(kind="muted")
        self._group = QActionGroup(self)
        self._size, self._blend = slider(2, 120, 18), chooser(*BLENDS)
        self._size.setFixedWidth(90)
        self._size_panel = panel(row(label("Size", "muted"), self._size))
        self._size_panel.setContentsMargins(10, 0, 0, 0)

        def stroke(done: Callable[[np.ndarray], None], colour: str) -> StrokeGesture:
            shape = state.project.shape
            return StrokeGesture(lambda line, radius: done(stroke_mask(line, radius, shape)), colour, self._size.value)

        if state.starts_by_click:
            self._add("Point", "V", ClickGesture(self._find_ventricle), "Click in the heart to outline every slice.")
        self._add("Box", "R", BoxGesture(self._snap, self._pick), "Drag a box round the object; it snaps to the edge.")
        inside, outside = partial(self._refit, "inside"), partial(self._refit, "outside")
        self._add("Inside", "I", stroke(inside, GOOD), "Draw over a part that was missed; the contour refits.")
        self._add("Outside", "O", stroke(outside, BAD), "Draw over what is not the object; the contour refits.")
        polygon = self._add("Polygon", "P", PolygonGesture(self._fill), "Click the corners; Enter closes, Esc cancels.")
        brush, eraser = partial(self._paint, "Brush", "Add"), partial(self._paint, "Eraser", "Cut out")
        self._brush = self._add("Brush", "B", stroke(brush, TEXT), "Paint pixels into the object.")
        self._add("Eraser", "E", stroke(eraser, BAD), "Take pixels out of the object.")
        self._add("Pan", "H", None, "Drag to move the picture; turn the wheel to zoom.")
        menu.addSeparator()
        add_action(menu, "Smaller brush", lambda: self._size.setValue(round(self._size.value() / 1.3)), "[")
        add_action(menu, "Larger brush", lambda: self._size.setValue(round(self._size.value() * 1.3)), "]")
        self._size.valueChanged.connect(lambda: canvas.viewport().update())
        self.setLayout(row(*map(button, self._group.actions()), self._size_panel, self._blend, spacing=3))
        first = polygon if state.project.phases and not state.starts_by_click else self._group.actions()[0]
        (self._brush if state.project.phases and state.project.objects else first).trigger()

    def _add(self, name: str, key: str, gesture: Gesture | None, hint: str) -> QAction:
        def choose() -> None:
            self._canvas.use(gesture)
            self.hint.setText(hint)
            self._size_panel.setVisible(isinstance(gesture, StrokeGesture))
            self._blend.setVisible(isinstance(gesture, PolygonGesture))

        return self._group.addAction(add_action(self._menu, name, choose, key, picture=name.lower(), checked=False))

    def _snap(self, box: Box) -> None:
        with busy(), self._state.edit_object("Box") as object_id:
            self._state.project.snap_box(object_id, self._state.frame, box)

    def _pick(self, point: tuple[float, float]) -> None:
        state = self._state
        for object_id in state.project.objects:
            if encloses(state.project.contours(object_id, state.frame), point):
                state.select(object_id)

    def _refit(self, side: str, stroke: np.ndarray) -> None:
        if stroke.any():
            with self._state.edit_object(f"{side.capitalize()} stroke") as object_id:
                self._state.project.refit(object_id, self._state.frame, **{side: stroke})

    def _fill(self, corners: np.ndarray) -> None:
        self._paint("Polygon", self._blend.currentText(), polygon_mask(corners, self._state.project.shape))

    def _paint(self, tool: str, blend: str, drawn: np.ndarray) -> None:
        state = self._state
        before = np.zeros_like(drawn) if state.selected is None else state.project.mask(state.selected, state.frame)
        after = BLENDS[blend](before, drawn)
        if not np.array_equal(before, after):  # a stroke that changes nothing must not make a keyframe
            with state.edit_object(tool) as object_id:
                state.project.set_keyframe(object_id, state.frame, after)

    def _find_ventricle(self, point: tuple[float, float]) -> None:
        with busy(), self._state.edit("Find the heart") as project:
            assert isinstance(project, StudyProject)
            try:
                project.find_ventricle(self._state.frame, point)
            except InputError as error:  # its message speaks of the command line
                raise InputError("No heart was found here. Click in it, or draw round the left cavity.") from error
        self._state.select(1)
        self._brush.trigger()
