"""What the left mouse button draws on a canvas. Points are (x, y) in the image."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF, QTransform

from phitrack.geometry import Box
from phitrack_apps.gui.widgets.theme import ACCENT, STAGE, TEXT, tint

GRAB = 7  # screen pixels within which two points count as one


class Gesture:
    """Collects points until the drawing is finished, then hands it to `done`."""

    counts_double_clicks = True
    """Whether the second click of a double click is a click of its own."""

    def __init__(self, done: Callable[..., object]) -> None:
        self.done = done
        self.points: list[QPointF] = []
        self.pointer: QPointF | None = None
        self.modifiers = Qt.KeyboardModifier.NoModifier  # when the button went down
        self.zoom = 1.0  # screen pixels per image pixel

    def press(self, point: QPointF) -> None:
        """The left button goes down at `point`."""
        self.points = [point]

    def drag(self, point: QPointF) -> None:
        """The pointer moves to `point` with the button down."""

    def release(self) -> None:
        """The left button comes up."""

    def right_click(self, point: QPointF) -> None:
        """The right button is clicked at `point`, without a drag."""

    def finish(self) -> None:
        """Enter, or a double click."""

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        """Draw what is in progress with `painter`, mapping image points by `to_screen`."""

    def cancel(self) -> None:
        """Forget the points so far."""
        self.points = []

    def _take(self) -> np.ndarray:
        points, self.points = self.points, []
        return np.array([(point.x(), point.y()) for point in points])


class ClickGesture(Gesture):
    """One (x, y) point."""

    def release(self) -> None:
        """Hand over the point."""
        if self.points:
            self.done(tuple(self._take()[0]))


class BoxGesture(Gesture):
    """A dragged box (x, y, w, h), for `done`. A click without a drag goes to `clicked`."""

    def __init__(self, done: Callable[[Box], object], clicked: Callable[[tuple[float, float]], object]) -> None:
        super().__init__(done)
        self._clicked = clicked

    def drag(self, point: QPointF) -> None:
        """Move the far corner to `point`."""
        if self.points:
            self.points[1:] = [point]

    def release(self) -> None:
        """Hand over the box, or the click."""
        if not self.points:
            return
        corners = self._take()
        size = np.ptp(corners, axis=0)
        if size.min() * self.zoom < GRAB:
            self._clicked(tuple(corners[0]))
        else:
            self.done((*corners.min(axis=0).tolist(), *size.tolist()))

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        """Draw the box with `painter`, mapping image points by `to_screen`."""
        if len(self.points) == 2:
            painter.setPen(QPen(QColor(TEXT), 1.5, Qt.PenStyle.DashLine))
            painter.setBrush(tint(ACCENT, 0.15))
            painter.drawRect(to_screen.mapRect(QRectF(self.points[0], self.points[1]).normalized()))


class PromptGesture(BoxGesture):
    """A box for `done`, or a point for `clicked` that says whether it is inside. With Ctrl, the point is `picked`."""

    counts_double_clicks = False

    def __init__(
        self,
        done: Callable[[Box], object],
        clicked: Callable[[tuple[float, float], bool], object],
        picked: Callable[[tuple[float, float]], object],
    ) -> None:
        super().__init__(done, self._left_click)
        self._prompted, self._picked = clicked, picked

    def right_click(self, point: QPointF) -> None:
        """`point` is outside the object."""
        self._prompted((point.x(), point.y()), False)

    def _left_click(self, point: tuple[float, float]) -> None:
        keys = Qt.KeyboardModifier
        if self.modifiers & keys.ControlModifier:
            self._picked(point)
        else:
            self._prompted(point, not self.modifiers & (keys.ShiftModifier | keys.AltModifier))


class StrokeGesture(Gesture):
    """A line drawn with a round brush of this `colour` and `width`. `done` gets its points and radius in the image."""

    def __init__(self, done: Callable[[np.ndarray, float], object], colour: str, width: Callable[[], int]) -> None:
        super().__init__(done)
        self._colour, self._width = colour, width  # the width is on screen, so zooming in refines the brush

    def drag(self, point: QPointF) -> None:
        """Extend the line to `point`."""
        if self.points:
            self.points.append(point)

    def release(self) -> None:
        """Hand over the line."""
        if self.points:
            self.done(self._take(), self._width() / 2 / self.zoom)

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        """Draw the line and the brush with `painter`, mapping image points by `to_screen`."""
        if self.points:
            ends, joins = Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
            painter.setPen(QPen(tint(self._colour, 0.55), self._width(), Qt.PenStyle.SolidLine, ends, joins))
            painter.drawPolyline(to_screen.map(QPolygonF(self.points)))
        if self.pointer is not None:
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for pen in (QPen(tint(STAGE, 0.7), 3), QPen(QColor(self._colour), 1.2)):
                painter.setPen(pen)
                painter.drawEllipse(to_screen.map(self.pointer), self._width() / 2, self._width() / 2)


class PolygonGesture(Gesture):
    """A click per corner, or a drag to trace. Clicking the first corner closes it."""

    def press(self, point: QPointF) -> None:
        """Add `point` as a corner, or close the polygon there."""
        if len(self.points) > 2 and self._near(point, self.points[0]):
            self.finish()
        elif not self.points or not self._near(point, self.points[-1]):
            self.points.append(point)

    def drag(self, point: QPointF) -> None:
        """Trace on to `point`."""
        if self.points and not self._near(point, self.points[-1]):
            self.points.append(point)

    def finish(self) -> None:
        """Hand over the corners, if there are enough."""
        if len(self.points) > 2:
            self.done(self._take())

    def paint(self, painter: QPainter, to_screen: QTransform) -> None:
        """Draw the corners so far with `painter`, mapping image points by `to_screen`."""
        if not self.points:
            return
        corners = [to_screen.map(point) for point in self.points]
        painter.setPen(QPen(QColor(TEXT), 1.5))
        painter.setBrush(tint(ACCENT, 0.2))
        painter.drawPolygon(corners if self.pointer is None else [*corners, to_screen.map(self.pointer)])
        painter.setBrush(QColor(ACCENT))
        for corner in corners:
            radius = 5 if corner is corners[0] else 3
            painter.drawEllipse(corner, radius, radius)

    def _near(self, a: QPointF, b: QPointF) -> bool:
        return (a - b).manhattanLength() * self.zoom < GRAB
