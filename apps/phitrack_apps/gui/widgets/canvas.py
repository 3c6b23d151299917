"""The picture, with zoom and pan, the overlays and the gesture in hand."""

from collections.abc import Sequence

import cv2
import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QTransform

from phitrack_apps.gui.widgets.gestures import GRAB, Gesture
from phitrack_apps.gui.widgets.messages import reporting
from phitrack_apps.gui.widgets.overlays import Overlay, paint_notice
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
        self.overlays: Sequence[Overlay] = ()
        self.notice, self._notice_colour = "", TEXT
        self.gesture: Gesture | None = None
        self.accepts_gestures = True
        self._picture, self._shape = QImage(), (0, 0)
        self._right_click: QPointF | None = None  # where the right button went down, until it has been dragged
        self._fitted = True
        self._panning_from: QPointF | None = None
        self.view.sigRangeChangedManually.connect(self._leave_fit)
        self.view.sigResized.connect(self._keep_fit)
        self.view.sigTransformChanged.connect(self._redraw)

    def show_image(self, image: np.ndarray, shape: tuple[int, int] | None = None) -> None:
        """Show a grey or RGB `image`, stretched to `shape` if it stands in for one of that size."""
        height, width = image.shape[:2]
        if (width, height) != (self._picture.width(), self._picture.height()):
            self._picture = QImage(width, height, QImage.Format.Format_RGB32)  # the format Qt scales fastest
        if (shape := shape or (height, width)) != self._shape:
            self._shape = shape
            self.view.setLimits(minXRange=NARROWEST_VIEW, maxXRange=20 * max(shape))
            self.fit()
        pixels = np.frombuffer(self._picture.bits(), np.uint8).reshape(height, width, 4)
        cv2.cvtColor(image, cv2.COLOR_GRAY2BGRA if image.ndim == 2 else cv2.COLOR_RGB2BGRA, dst=pixels)
        self._redraw()

    def clear(self) -> None:
        """Show nothing."""
        self._picture, self._shape = QImage(), (0, 0)
        self.show_overlays(())

    def show_overlays(self, overlays: Sequence[Overlay]) -> None:
        """Draw these `overlays` on the picture, in order."""
        self.overlays = overlays
        self._redraw()

    def show_notice(self, text: str, colour: str = TEXT) -> None:
        """Show `text` in `colour` at the top of the picture."""
        if (text, colour) != (self.notice, self._notice_colour):
            self.notice, self._notice_colour = text, colour
            self._redraw()

    def use(self, gesture: Gesture | None) -> None:
        """Give the left button to a `gesture`; without one, it pans."""
        self.cancel_gesture()
        self.gesture = gesture
        self.viewport().setCursor(Qt.CursorShape.CrossCursor if gesture else Qt.CursorShape.OpenHandCursor)

    def cancel_gesture(self) -> None:
        """Drop what is half drawn."""
        if self.gesture:
            self.gesture.cancel()
            self._redraw()

    def fit(self) -> None:
        """Show the whole picture, also after the window is resized."""
        self._fitted = True
        if not self._picture.isNull():
            self.view.setRange(self._bounds())

    def zoom(self, factor: float) -> None:
        """Enlarge the picture by `factor`."""
        self._leave_fit()
        self.view.scaleBy((1 / factor, 1 / factor))

    def zoom_to(self, x: float, y: float, width: float, height: float, padding: float = 0.5) -> None:
        """Show the box at `x`, `y` of this `width` and `height`, with `padding` as a share of its size."""
        self._leave_fit()
        self.view.setRange(QRectF(x, y, width, height), padding=padding)

    @property
    def zoomed_to(self) -> tuple[float, ...] | None:
        """The box that is in view, or None while the picture is fitted."""
        return None if self._fitted else self.view.viewRect().getRect()

    def mirror(self, mirrored: bool) -> None:
        """Show the picture `mirrored`, or not."""
        self.view.invertX(mirrored)

    def to_screen(self) -> QTransform:
        """The map from image points to the viewport's."""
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
            self._right_click = event.position() if event.button() == Qt.MouseButton.RightButton else None
        elif self.accepts_gestures and not self._picture.isNull():
            self.pressed.emit()
            self.gesture.modifiers = event.modifiers()
            self.gesture.zoom = abs(self.to_screen().m11())
            with reporting(self):
                self.gesture.press(self._in_image(event.position()))
            self._redraw()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = self._in_image(event.position())
        self.pointed.emit(round(point.x()), round(point.y()))
        if self._right_click is not None and (event.position() - self._right_click).manhattanLength() < GRAB:
            return  # A click that wobbles must not pan.
        if self._panning_from is not None:
            self._right_click = None
            self._leave_fit()
            self.view.translateBy(self._in_image(self._panning_from) - point)
            self._panning_from = event.position()
        elif self.gesture:
            self.gesture.pointer = point
            if event.buttons() & Qt.MouseButton.LeftButton:
                self.gesture.drag(point)
            self._redraw()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked, self._right_click, self._panning_from = self._right_click, None, None
        if self.gesture and clicked is not None and self.accepts_gestures:
            self.pressed.emit()
            self.gesture.right_click(self._in_image(clicked))
            self.released.emit()
        if self.gesture and event.button() == Qt.MouseButton.LeftButton:
            with reporting(self):
                self.gesture.release()
            self.released.emit()
            self._redraw()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.gesture and self.gesture.points:
            self._finish_gesture()
        elif not self.gesture or self.gesture.counts_double_clicks:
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
        return QRectF(-0.5, -0.5, self._shape[1], self._shape[0])

    def _leave_fit(self) -> None:
        self._fitted = False

    def _keep_fit(self) -> None:
        if self._fitted:
            self.fit()

    def _redraw(self) -> None:
        self.viewport().update()
