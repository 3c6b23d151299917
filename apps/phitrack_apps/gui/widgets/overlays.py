"""What is drawn over the picture: outlines, pose markers, name tags and notices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QTransform

from phitrack_apps.gui.widgets.theme import BAD, GOOD, STAGE, TEXT, tint

LINE_STYLES = {"solid": Qt.PenStyle.SolidLine, "dashed": Qt.PenStyle.DashLine, "dotted": Qt.PenStyle.DotLine}
TOLERANCE = 0.2  # screen pixels; wide antialiased lines cost by the vertex


@dataclass(frozen=True)
class Shape:
    """Closed contours in image coordinates."""

    contours: Sequence[np.ndarray]
    colour: str
    line: Literal["solid", "dashed", "dotted"] = "solid"
    width: float = 2.0
    fill: float = 0.0
    tag: str = ""

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        """Draw with `painter`, mapping image points by `to_screen`."""
        path = QPainterPath()
        for contour in self.contours:
            points = cv2.approxPolyDP(contour.astype(np.float32), TOLERANCE / abs(to_screen.m11()), closed=True)
            path.addPolygon(pg.functions.arrayToQPolygonF(*points[:, 0].T))
            path.closeSubpath()
        path = to_screen.map(path)
        if self.fill:
            painter.fillPath(path, tint(self.colour, self.fill))
        painter.strokePath(path, QPen(QColor(self.colour), self.width, LINE_STYLES[self.line]))
        if self.tag and self.contours:
            points = np.concatenate(self.contours)  # Over the middle of its box, a horse's tag would hide the rider.
            self._paint_tag(painter, path.boundingRect(), to_screen.map(QPointF(*points[points[:, 1].argmin()])).x())

    def _paint_tag(self, painter: QPainter, bounds: QRectF, x: float) -> None:
        text = painter.fontMetrics().elidedText(self.tag, Qt.TextElideMode.ElideRight, 220)
        box = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(text) + 12, 18)
        box.moveCenter(QPointF(x, max(bounds.top() - 15, 12) if bounds.bottom() > 0 else -99))
        dark = QColor(self.colour).lightnessF() < 0.35
        _paint_pill(painter, box, text, tint(self.colour, 0.9), TEXT if dark else STAGE)


@dataclass(frozen=True)
class PoseMarker:
    """A centre, with a hand that shows the angle."""

    x: float
    y: float
    angle_deg: float
    colour: str

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        """Draw with `painter`, mapping image points by `to_screen`."""
        centre, angle = to_screen.map(QPointF(self.x, self.y)), np.radians(self.angle_deg)
        up = QPointF(-np.sin(angle) * np.sign(to_screen.m11()), -np.cos(angle))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for pen in (QPen(tint(STAGE, 0.6), 4), QPen(QColor(self.colour), 2)):
            painter.setPen(pen)
            painter.drawEllipse(centre, 6, 6)
            painter.drawLine(centre + up * 6, centre + up * 26)


@dataclass(frozen=True)
class ClickMarker:
    """A plus where the user clicked inside an object, or a minus outside it."""

    x: float
    y: float
    inside: bool

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        """Draw with `painter`, mapping image points by `to_screen`."""
        centre = to_screen.map(QPointF(self.x, self.y))
        painter.setPen(QPen(QColor(STAGE), 1.5))
        painter.setBrush(QColor(GOOD if self.inside else BAD))
        painter.drawEllipse(centre, 6, 6)
        for arm in (QPointF(3, 0), QPointF(0, 3))[: 1 + self.inside]:
            painter.drawLine(centre - arm, centre + arm)


Overlay = Shape | PoseMarker | ClickMarker


def paint_notice(painter: QPainter, area: QRect, text: str, colour: str) -> None:
    """Draw `text` in `colour` with `painter`, at the top of `area`."""
    font = painter.font()
    font.setPixelSize(14)
    painter.setFont(font)
    box = painter.fontMetrics().boundingRect(area.adjusted(60, 0, -60, 0), Qt.TextFlag.TextWordWrap, text)
    box.adjust(-16, -8, 16, 8)
    box.moveCenter(area.center())
    box.moveTop(16)
    _paint_pill(painter, QRectF(box), text, tint(STAGE, 0.85), colour)


def _paint_pill(painter: QPainter, box: QRectF, text: str, background: QColor, colour: str) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(background)
    painter.drawRoundedRect(box, 6, 6)
    painter.setPen(QColor(colour))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)


def encloses(contours: Sequence[np.ndarray], point: tuple[float, float]) -> bool:
    """Whether `point` is inside the region of these `contours`, and not in one of its holes."""
    return sum(cv2.pointPolygonTest(contour.astype(np.float32), point, False) > 0 for contour in contours) % 2 == 1
