"""The live picture with its overlays, and the switches for how it looks."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QFileDialog, QMenu

from phitrack.io import read_image
from phitrack.io.overlay import colour_of
from phitrack.live import Update
from phitrack.live.backdrops import Backdrop, blurred, replaced
from phitrack.tracking import Result
from phitrack_apps.gui.widgets.canvas import Canvas
from phitrack_apps.gui.widgets.controls import add_action
from phitrack_apps.gui.widgets.overlays import PoseMarker, Shape
from phitrack_apps.gui.widgets.theme import TEXT, WARNING

GREEN_SCREEN = np.array([[[0, 177, 64]]], np.uint8)


def object_colour(label: int) -> str:
    """The colour of the object `label`, as Qt spells it."""
    return "#" + bytes(colour_of(label)).hex()


class LiveView(Canvas):
    """The canvas, with its switches in `menu`."""

    backdrop_chosen = Signal()

    def __init__(self, menu: QMenu) -> None:
        super().__init__()
        self.backdrop: Backdrop | None = None
        self.mirrored = add_action(menu, "Mirror", self._mirror, "M", picture="mirror", checked=False)
        add_action(menu, "Fit the picture", self.fit, "F")
        menu.addSeparator()
        self.contour = add_action(menu, "Contour", lambda: None, "C", checked=True)
        self.projection = add_action(menu, "Model's projection", lambda: None, "J", checked=True)
        self.prediction = add_action(menu, "Predicted pose", lambda: None, "O", checked=True)
        menu.addSeparator()
        self.backdrops = QActionGroup(self)
        for text, short, choose, key in (
            ("Keep the background", "Keep", lambda: self._use(None), "1"),
            ("Blur the background", "Blur", lambda: self._use(blurred), "2"),
            ("Green background", "Green", lambda: self._use(replaced(GREEN_SCREEN)), "3"),
            ("Picture as background…", "Picture", self._ask_picture, "4"),
        ):
            self.backdrops.addAction(add_action(menu, text, choose, key, short=short, checked=short == "Keep"))
        self._in_use = self.backdrops.checkedAction()

    def show_update(self, update: Update, selected: int | None) -> None:
        """Show an `update`, with the `selected` object's projection and predicted pose."""
        overlays: list[Shape | PoseMarker] = []
        for label, result in update.results.items():
            if not result.outline.is_empty:
                tag = str(label) if len(update.results) > 1 else ""
                overlays += self._overlays(result, object_colour(label), tag, label == selected)
        self.show_image(update.image)
        self.show_overlays(overlays)

    def _overlays(self, result: Result, colour: str, tag: str, selected: bool) -> list[Shape | PoseMarker]:
        overlays: list[Shape | PoseMarker] = []
        if self.contour.isChecked():
            fill = 0 if self.backdrop else 0.15
            overlays.append(Shape(result.contours, colour, width=2.5 if selected else 1, fill=fill, tag=tag))
        if selected and self.projection.isChecked():
            overlays.append(Shape(result.projection.contours(), TEXT, "dashed", 1))
        if selected and self.prediction.isChecked() and (pose := result.predicted):
            overlays.append(PoseMarker(pose.x, pose.y, pose.angle_deg, WARNING))
        return overlays

    def _mirror(self) -> None:
        self.mirror(self.mirrored.isChecked())

    def _use(self, backdrop: Backdrop | None) -> None:
        self.backdrop, self._in_use = backdrop, self.backdrops.checkedAction()
        self.backdrop_chosen.emit()

    def _ask_picture(self) -> None:
        asked = self.backdrops.checkedAction()
        self._in_use.setChecked(True)  # until there is a picture to use
        if name := QFileDialog.getOpenFileName(self, "Picture as background")[0]:
            backdrop = replaced(read_image(Path(name)))
            asked.setChecked(True)
            self._use(backdrop)
