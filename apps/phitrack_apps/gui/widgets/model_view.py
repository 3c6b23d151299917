"""A shape model's mean, and one of its instances."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QTransform
from PySide6.QtWidgets import QFileDialog, QWidget

from phitrack.geometry import Box, Outline, Pose
from phitrack.io.destination import writing
from phitrack.shape import ShapeModel
from phitrack_apps.gui.widgets.overlays import Shape
from phitrack_apps.gui.widgets.theme import LINE, MUTED, STAGE

UPRIGHT = Pose(0, 0, 1, 0)
MODEL_FILES = "Shape models (*.npz)"


class ModelView(QWidget):
    """Draws an instance over the dotted mean, or the `placeholder` while there is no model."""

    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.setFixedHeight(150)
        self.model: ShapeModel | None = None
        self.instance: Shape | None = None
        self._mean = Shape([], MUTED)
        self._box: Box = (0, 0, 1, 1)  # round every training shape, so that the view stands still
        self._placeholder = placeholder

    def show_model(
        self, model: ShapeModel | None, coefficients: np.ndarray | None, colour: str, dotted: np.ndarray | None = None
    ) -> None:
        """Draw `model` at these `coefficients` in `colour`, over its `dotted` ones. None stands for the mean."""
        if model is not None and model is not self.model:
            self._mean = Shape(_contours(model, dotted), MUTED, "dotted", 1)
            self._box = Outline(model.grid, np.max([model.mean, *model.examples], axis=0)).box
        self.model = model
        self.instance = None if model is None else Shape(_contours(model, coefficients), colour, fill=0.2)
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(LINE))
            painter.setBrush(QColor(STAGE))
            painter.drawRoundedRect(self.rect().toRectF().adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            if self.instance is None:
                painter.setPen(QColor(MUTED))
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(20, 0, -20, 0), flags, self._placeholder)
                return
            corner, extent = np.reshape(self._box, (2, 2))
            room = np.array([self.width(), self.height()])
            scale = 0.88 * min(room / np.maximum(extent, 1))
            shift = room / 2 - scale * (corner + extent / 2)
            for shape in (self._mean, self.instance):
                shape.paint(painter, QTransform(scale, 0, 0, scale, *shift))


def save_model(parent: QWidget, model: ShapeModel | None) -> None:
    """Ask over `parent` where to save `model`, and do so."""
    if model and (name := QFileDialog.getSaveFileName(parent, "Save the shape model", "model.npz", MODEL_FILES)[0]):
        with writing(Path(name)):
            model.save(Path(name))


def _contours(model: ShapeModel, coefficients: np.ndarray | None) -> list[np.ndarray]:
    return model.outline(np.zeros(len(model.modes)) if coefficients is None else coefficients, UPRIGHT).contours()
