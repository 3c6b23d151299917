"""What is drawn over the picture: outlines, pose markers, name tags and notices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QTransform

from phitrack_apps.gui.widgets.theme import STAGE, TEXT, tint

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
            self._paint_tag(painter, path.boundingRect())

    def _paint_tag(self, painter: QPainter, bounds: QRectF) -> None:
        text = painter.fontMetrics().elidedText(self.tag, Qt.TextElideMode.ElideRight, 220)
        box = QRectF(0, 0, painter.fontMetrics().horizontalAdvance(text) + 12, 18)
        box.moveCenter(QPointF(bounds.center().x(), max(bounds.top() - 15, 12) if bounds.bottom() > 0 else -99))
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
        centre, angle = to_screen.map(QPointF(self.x, self.y)), np.radians(self.angle_deg)
        up = QPointF(-np.sin(angle) * np.sign(to_screen.m11()), -np.cos(angle))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for pen in (QPen(tint(STAGE, 0.6), 4), QPen(QColor(self.colour), 2)):
            painter.setPen(pen)
            painter.drawEllipse(centre, 6, 6)
            painter.drawLine(centre + up * 6, centre + up * 26)


def paint_notice(painter: QPainter, area: QRect, text: str, colour: str) -> None:
    """A message at the top of the picture."""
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
    """Whether the point is inside the region, and not in one of its holes."""
    return sum(cv2.pointPolygonTest(contour.astype(np.float32), point, False) > 0 for contour in contours) % 2 == 1
