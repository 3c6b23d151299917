"""Window and level: which greys of a study are spread over the screen's."""

import numpy as np
from PySide6.QtWidgets import QMenu, QWidget

from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.controls import add_action, column, label, row, slider

FULL = 255


class ContrastPanel(QWidget):
    """Two sliders, with actions in `menu`. They change only what `state` shows, not what is measured."""

    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state = state
        self.window_width, self.level = slider(8, 2 * FULL, FULL), slider(0, FULL, (FULL + 1) // 2)
        add_action(menu, "Window and level for the heart", self._suit_heart, "L")
        add_action(menu, "Reset window and level", lambda: self._set(0, FULL), "Shift+L")
        rows = []
        for name, control in (("Window", self.window_width), ("Level", self.level)):
            (caption := label(name)).setMinimumWidth(84)
            control.valueChanged.connect(self._apply)
            rows.append(row(caption, control))
        self.setLayout(column(*rows, spacing=8))

    def _apply(self) -> None:
        width = self.window_width.value()
        greys = (np.arange(FULL + 1) - (self.level.value() - (width + 1) // 2)) * FULL / width
        self._state.set_greys(greys.clip(0, FULL).round().astype(np.uint8))

    def _set(self, low: int, high: int) -> None:
        self.window_width.setValue(high - low)
        self.level.setValue(low + (self.window_width.value() + 1) // 2)

    def _suit_heart(self) -> None:
        project, frame = self._state.project, self._state.frame
        image, heart = project.source[frame].image, project.labels(frame) > 0
        self._set(0, round(1.15 * np.percentile(image[heart] if heart.any() else image, 99)))
