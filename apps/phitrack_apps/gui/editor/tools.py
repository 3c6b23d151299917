"""The drawing tools. Each turns a finished gesture into one edit of the selected object on the present frame."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QSizePolicy, QWidget

from phitrack.annotation import StudyProject
from phitrack.annotation.tools import polygon_mask, stroke_mask
from phitrack.errors import InputError
from phitrack.geometry import Box
from phitrack.segmentation import Click
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.canvas import Canvas
from phitrack_apps.gui.widgets.controls import add_action, button, chooser, label, panel, row, slider
from phitrack_apps.gui.widgets.gestures import (
    BoxGesture,
    ClickGesture,
    Gesture,
    PolygonGesture,
    PromptGesture,
    StrokeGesture,
)
from phitrack_apps.gui.widgets.overlays import encloses
from phitrack_apps.gui.widgets.theme import BAD, GOOD, TEXT

BLENDS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "Add": lambda mask, drawn: mask | drawn,
    "Cut out": lambda mask, drawn: mask & ~drawn,
    "Replace": lambda _mask, drawn: drawn,
}
CLICK_HINT = "Click to add, right-click to take away, or drag a box. Ctrl+click selects an object, and N adds one."


class Tools(QWidget):
    """A button and an entry of `menu` for each tool, which draws on `canvas` and edits through `state`."""

    def __init__(self, state: EditorState, canvas: Canvas, menu: QMenu) -> None:
        super().__init__()
        self._state, self._canvas, self._menu = state, canvas, menu
        self.hint = label(kind="muted")
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._group = QActionGroup(self)
        self._size, self._blend = slider(2, 120, 18), chooser(*BLENDS)
        self._size.setFixedWidth(90)
        self._size_panel = panel(row(label("Size", "muted"), self._size))
        self._size_panel.setContentsMargins(10, 0, 0, 0)

        def stroke(done: Callable[[int, np.ndarray], None], colour: str) -> StrokeGesture:
            def finish(line: np.ndarray, radius: float) -> None:
                state.in_turn(partial(done, state.frame, stroke_mask(line, radius, state.project.shape)))

            return StrokeGesture(finish, colour, self._size.value)

        if state.finds_heart:
            self._add("Click", "V", ClickGesture(self._find_heart), "Click in the heart to outline every slice.")
        elif not state.project.phases:
            self._add("Click", "V", PromptGesture(self._snap, self._click, self._pick), CLICK_HINT)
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
        first = polygon if state.project.phases and not state.finds_heart else self._group.actions()[0]
        (self._brush if state.project.phases and state.project.objects else first).trigger()

    def _add(self, name: str, key: str, gesture: Gesture | None, hint: str) -> QAction:
        def choose() -> None:
            self._canvas.use(gesture)
            self.hint.setText(hint)
            self._size_panel.setVisible(isinstance(gesture, StrokeGesture))
            self._blend.setVisible(isinstance(gesture, PolygonGesture))

        return self._group.addAction(add_action(self._menu, name, choose, key, picture=name.lower(), checked=False))

    def _click(self, point: tuple[float, float], inside: bool) -> None:
        state, frame, (height, width) = self._state, self._state.frame, self._state.project.shape
        if -0.5 <= point[0] < width - 0.5 and -0.5 <= point[1] < height - 0.5:
            state.outline(lambda object_id: state.project.click(object_id, frame, point, inside), Click(*point, inside))

    def _snap(self, box: Box) -> None:
        state, frame = self._state, self._state.frame
        state.outline(lambda object_id: state.project.snap_box(object_id, frame, box))

    def _pick(self, point: tuple[float, float]) -> None:
        state = self._state
        under = (
            each for each, region in state.project.regions(state.frame).items() if encloses(region.contours, point)
        )
        if (object_id := next(under, None)) is not None:
            state.in_turn(partial(state.select, object_id))

    def _refit(self, side: str, frame: int, stroke: np.ndarray) -> None:
        if stroke.any():
            with self._state.edit_object(f"{side.capitalize()} stroke") as object_id:
                self._state.project.refit(object_id, frame, **{side: stroke})

    def _fill(self, corners: np.ndarray) -> None:
        state, drawn = self._state, polygon_mask(corners, self._state.project.shape)
        state.in_turn(partial(self._paint, "Polygon", self._blend.currentText(), state.frame, drawn))

    def _paint(self, tool: str, blend: str, frame: int, drawn: np.ndarray) -> None:
        state = self._state
        before = np.zeros_like(drawn) if state.selected is None else state.project.mask(state.selected, frame)
        after = BLENDS[blend](before, drawn)
        if not np.array_equal(before, after):  # a stroke that changes nothing must not make a keyframe
            with state.edit_object(tool) as object_id:
                state.project.paint(object_id, frame, after)

    def _find_heart(self, point: tuple[float, float]) -> None:
        project, frame = self._state.project, self._state.frame
        assert isinstance(project, StudyProject)

        def find(_selected: int | None) -> int:
            try:
                project.find_ventricle(frame, point)
            except InputError as error:  # its message speaks of the command line
                raise InputError("No heart was found here. Click in it, or draw round the left cavity.") from error
            return next(iter(project.structures.values()))

        self._state.outline(find, Click(*point))
        self._state.in_turn(lambda: None if self._state.refusal else self._brush.trigger())
