"""The picture, with zoom and pan, the overlays and the gesture in hand."""

from collections.abc import Sequence

import cv2
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QTransform

from phitrack_apps.gui.widgets.gestures import Gesture
from phitrack_apps.gui.widgets.messages import reporting
from phitrack_apps.gui.widgets.overlays import PoseMarker, Shape, paint_notice
from phitrack_apps.gui.widgets.theme import STAGE, TEXT

CRISP_ZOOM = 10  # from here on, pixels are drawn as squares
NARROWEST_VIEW = 12  # image pixels


class Canvas(pg.GraphicsView):
    """Its coordinates are the image's, with pixel centres on integers, whatever the zoom or mirroring."""

    pressed = Signal()  # a gesture begins or goes on
    released = Signal()
    pointed = Signal(int, int)  # the pixel under the pointer

    def __init__(self) -> None:
        super().__init__(background=STAGE)
        self.view = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0)
        self.setCentralItem(self.view)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setAcceptDrops(False)
        self.overlays: Sequence[Shape | PoseMarker] = ()
        self.notice, self._notice_colour = "", TEXT
        self.gesture: Gesture | None = None
        self._picture = QImage()
        self._fitted = True
        self._panning_from: QPointF | None = None
        self.view.sigRangeChangedManually.connect(self._leave_fit)
        self.view.sigResized.connect(self._keep_fit)
        self.view.sigTransformChanged.connect(self._redraw)

    def show_image(self, image: np.ndarray) -> None:
        height, width = image.shape[:2]
        if (width, height) != (self._picture.width(), self._picture.height()):
            self._picture = QImage(width, height, QImage.Format.Format_RGB32)  # the format Qt scales fastest
            self.view.setLimits(minXRange=NARROWEST_VIEW, maxXRange=20 * max(width, height))
            self.fit()
        pixels = np.frombuffer(self._picture.bits(), np.uint8).reshape(height, width, 4)
        cv2.cvtColor(image, cv2.COLOR_GRAY2BGRA if image.ndim == 2 else cv2.COLOR_RGB2BGRA, dst=pixels)
        self._redraw()

    def clear(self) -> None:
        self._picture = QImage()
        self.show_overlays(())

    def show_overlays(self, overlays: Sequence[Shape | PoseMarker]) -> None:
        self.overlays = overlays
        self._redraw()

    def show_notice(self, text: str, colour: str = TEXT) -> None:
        if (text, colour) != (self.notice, self._notice_colour):
            self.notice, self._notice_colour = text, colour
            self._redraw()

    def use(self, gesture: Gesture | None) -> None:
        """Give the left button to a gesture; without one, it pans."""
        self.cancel_gesture()
        self.gesture = gesture
        self.viewport().setCursor(Qt.CursorShape.CrossCursor if gesture else Qt.CursorShape.OpenHandCursor)

    def cancel_gesture(self) -> None:
        if self.gesture:
            self.gesture.cancel()
            self._redraw()

    def fit(self) -> None:
        self._fitted = True
        if not self._picture.isNull():
            self.view.setRange(self._bounds())

    def zoom(self, factor: float) -> None:
        self._leave_fit()
        self.view.scaleBy((1 / factor, 1 / factor))

    def zoom_to(self, x: float, y: float, width: float, height: float) -> None:
        self._leave_fit()
        self.view.setRange(QRectF(x, y, width, height), padding=0.5)

    def mirror(self, mirrored: bool) -> None:
        self.view.invertX(mirrored)

    def to_screen(self) -> QTransform:
        return self.view.childTransform() * self.view.sceneTransform() * self.viewportTransform()

    def drawForeground(self, painter: QPainter, _exposed: QRectF) -> None:
        to_screen = self.to_screen()
        painter.save()
        painter.setTransform(to_screen)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, abs(to_screen.m11()) < CRISP_ZOOM)
        painter.drawImage(self._bounds(), self._picture)
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for overlay in self.overlays:
            overlay.paint(painter, to_screen)
        if self.gesture:
            self.gesture.paint(painter, to_screen)
        if self.notice:
            paint_notice(painter, self.viewport().rect(), self.notice, self._notice_colour)
        painter.restore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self.gesture:
            self._panning_from = event.position()
        elif not self._picture.isNull():
            self.pressed.emit()
            self.gesture.zoom = abs(self.to_screen().m11())
            with reporting(self):
                self.gesture.press(self._in_image(event.position()))
            self._redraw()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self._in_image(event.position())
        self.pointed.emit(round(point.x()), round(point.y()))
        if self._panning_from is not None:
            self._leave_fit()
            self.view.translateBy(self._in_image(self._panning_from) - point)
            self._panning_from = event.position()
        elif self.gesture:
            self.gesture.pointer = point
            if event.buttons() & Qt.MouseButton.LeftButton:
                self.gesture.drag(point)
            self._redraw()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._panning_from = None
        if self.gesture and event.button() == Qt.MouseButton.LeftButton:
            with reporting(self):
                self.gesture.release()
            self.released.emit()
            self._redraw()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.gesture and self.gesture.points:
            self._finish_gesture()
        else:
            self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._finish_gesture()
        elif event.key() == Qt.Key.Key_Escape:
            self.cancel_gesture()
        elif event.key() == Qt.Key.Key_Backspace and self.gesture:
            del self.gesture.points[-1:]
            self._redraw()
        else:
            event.ignore()

    def leaveEvent(self, _event: QEvent) -> None:
        if self.gesture:
            self.gesture.pointer = None
            self._redraw()

    def _finish_gesture(self) -> None:
        if self.gesture:
            with reporting(self):
                self.gesture.finish()
            self._redraw()

    def _in_image(self, position: QPointF) -> QPointF:
        return self.to_screen().inverted()[0].map(position)

    def _bounds(self) -> QRectF:
        return QRectF(self._picture.rect()).translated(-0.5, -0.5)

    def _leave_fit(self) -> None:
        self._fitted = False

    def _keep_fit(self) -> None:
        if self._fitted:
            self.fit()

    def _redraw(self) -> None:
        self.viewport().update()
