"""Every slice of a study side by side, at the present phase."""

import math

import cv2
import numpy as np
from PySide6.QtCore import Signal

from phitrack.annotation import StudyProject
from phitrack.geometry import Window
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.canvas import Canvas
from phitrack_apps.gui.widgets.gestures import ClickGesture
from phitrack_apps.gui.widgets.overlays import Shape
from phitrack_apps.gui.widgets.theme import MUTED, TEXT, WARNING

SIDE = 200  # of a tile


class Mosaic(Canvas):
    """A tile for each slice of `project`, at the phase of `state`. A click goes to that slice."""

    chosen = Signal()  # a slice was clicked

    def __init__(self, state: EditorState, project: StudyProject) -> None:
        super().__init__()
        self._state, self._project = state, project
        self._columns = math.ceil(math.sqrt(1.4 * project.slices))
        self._doubted: set[int] = set()
        self._field = Window(0, 0, max(project.shape) / SIDE, SIDE, SIDE)
        self.use(ClickGesture(self._choose))
        for signal in (state.moved, state.changed, state.regreyed):
            signal.connect(self._draw)

    def frame_heart(self, box: tuple[float, float, float, float], doubted: set[int]) -> None:
        """Show the part `box` of each image, and mark the `doubted` slices."""
        x, y, width, height = box
        side = 1.25 * max(width, height)
        self._field = Window(x + (width - side) / 2, y + (height - side) / 2, side / SIDE, SIDE, SIDE)
        self._doubted = doubted
        self._draw()

    def middle_of(self, level: int) -> np.ndarray:
        """The (x, y) of the middle of slice `level`'s tile."""
        return self._corner(level) + SIDE / 2

    def showEvent(self, event: object) -> None:
        """Draw what changed while the mosaic was hidden."""
        self._draw()

    def _corner(self, level: int) -> np.ndarray:
        return SIDE * np.array(divmod(level, self._columns)[::-1])

    def _draw(self) -> None:
        if not self.isVisible():
            return
        state, project = self._state, self._project
        (current, phase), excluded = divmod(state.frame, project.phases), project.excluded()
        sheet = np.zeros((SIDE * math.ceil(project.slices / self._columns), SIDE * self._columns, 3), np.uint8)
        shapes = []
        for level, loop in enumerate(project.study.slices):
            x, y = corner = self._corner(level)
            tile = cv2.LUT(self._field.crop(loop.images[phase]), state.greys)
            sheet[y : y + SIDE, x : x + SIDE] = tile.reshape(SIDE, SIDE, -1)
            for each in project.objects.values():
                contours = project.contours(each.id, level * project.phases + phase)
                colour = MUTED if excluded[level, phase] else each.colour
                shapes.append(Shape([self._field.to_grid(line) + corner for line in contours], colour, width=1))
            colour = WARNING if level in self._doubted else TEXT if level == current else MUTED
            name = f"{level}, check" if level in self._doubted else str(level)
            shapes.append(
                Shape([corner + np.array([[SIDE / 2, 24], [SIDE / 2 + 0.1, 24]])], colour, width=0.01, tag=name)
            )
            if level == current:
                shapes.append(Shape([corner + (SIDE - 1) * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])], TEXT, width=1))
        self.show_image(sheet)
        self.show_overlays(shapes)

    def _choose(self, point: tuple[float, float]) -> None:
        project, (column, row) = self._project, (int(each // SIDE) for each in point)
        if 0 <= column < self._columns and 0 <= (level := row * self._columns + column) < project.slices:
            self._state.go(level * project.phases + self._state.frame % project.phases)
            self.chosen.emit()
