"""How the window is divided between the picture and the timeline, and keeping that for the next time."""

import math
from typing import Any

from PySide6.QtCore import QByteArray, QEvent, QObject, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QSplitter, QWidget

from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.editor.timeline import LANE
from phitrack_apps.gui.editor.transport import Transport
from phitrack_apps.gui.widgets.canvas import Canvas

LANE_STEP, MOST_LANES = 5, 25


class Workspace(QSplitter):
    """The `pictures` over the `transport`, which grows with the objects of `state` until the user sizes it.

    It never grows while the pointer is on the picture, which would move under it.
    """

    def __init__(self, state: EditorState, pictures: QWidget, transport: Transport) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._state, self._pictures, self._transport = state, pictures, transport
        self._lanes, self._sized_by_user = 0, False
        self.addWidget(pictures)
        self.addWidget(transport)
        self.setStretchFactor(0, 1)
        self.splitterMoved.connect(lambda: setattr(self, "_sized_by_user", True))
        pictures.installEventFilter(self)
        state.changed.connect(self._make_room)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Leave, QEvent.Type.Show):
            self._make_room()
        return False

    def remember(self, window: QMainWindow, canvas: Canvas, switches: list[QAction]) -> None:
        """Keep in the project the frame, the size of `window`, the zoom of `canvas` and the `switches`."""
        state, shown = self._state, self._transport.timeline.shown
        layout: dict[str, Any] = {"frame": state.frame, "selected": state.selected, "zoom": canvas.zoomed_to}
        layout |= {"window": bytes(window.saveGeometry().data()).hex(), "timeline": [shown.start, len(shown)]}
        layout |= {"sizes": self.sizes() if self._sized_by_user else None}
        state.project.set_layout(layout | {"switches": {each.text(): each.isChecked() for each in switches}})

    def restore(self, window: QMainWindow, canvas: Canvas, switches: list[QAction]) -> None:
        """Set `window`, `canvas` and the `switches` as they were remembered, if they were."""
        if not (layout := self._state.project.layout):
            return
        window.restoreGeometry(QByteArray(bytes.fromhex(layout["window"])))
        self._transport.timeline.show_frames(*layout["timeline"])
        if layout["sizes"]:
            self._sized_by_user = True
            self.setSizes(layout["sizes"])
        if layout["zoom"]:
            x, y, width, height = layout["zoom"]
            canvas.zoom_to(x, y, width, height, padding=0)
        for switch in switches:
            if switch.isChecked() != layout["switches"].get(switch.text(), switch.isChecked()):
                switch.trigger()

    def _make_room(self) -> None:
        lanes = min(LANE_STEP * max(math.ceil(len(self._state.project.objects) / LANE_STEP), 1), MOST_LANES)
        is_pointed_at = self._lanes and self._pictures.underMouse()
        if lanes > self._lanes and self._pictures.isVisible() and not (self._sized_by_user or is_pointed_at):
            self._lanes, total = lanes, sum(self.sizes())
            height = min(self._transport.minimumSizeHint().height() + (lanes - 1) * LANE, total // 2)
            self.setSizes([total - height, height])
