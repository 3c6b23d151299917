"""The timeline: keyframes, confidence, and the ranges that are stale, lost or absent."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QBrush, QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from phitrack.annotation import Status, Timeline
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.theme import ACCENT, BAD, FAINT, GOOD, MUTED, PANEL, STAGE, TEXT, WARNING, tint

RULER, LANE, OTHER_LANE, GAP, MARGIN = 20, 44, 7, 3, 8
MOST_OTHER_LANES = 4
FEWEST_FRAMES = 20
DOUBTFUL = 0.6  # a confidence below this is drawn as a warning
LEGEND = {
    "◆ keyframe": TEXT,
    "▮ confident": GOOD,
    "▮ doubtful": WARNING,
    "▮ lost": BAD,
    "▮ absent": MUTED,
    "▨ stale": ACCENT,
}


class TimelineView(QWidget):
    def __init__(self, state: EditorState) -> None:
        super().__init__()
        self.setToolTip("Drag to scrub, Shift-drag to mark a range, turn the wheel to zoom")
        self._state = state
        self._span = self.shown = state.span
        self._lanes: QPixmap | None = None
        self._anchor: int | None = None
        self._target = 0
        # Mouse moves can come faster than frames decode; only the last of them is followed.
        self._seek = QTimer(self, singleShot=True, interval=0)
        self._seek.timeout.connect(lambda: state.go(self._target))
        state.changed.connect(self._invalidate)
        state.moved.connect(self._follow)

    def x_of(self, frame: float) -> float:
        """The left edge of a frame's cell."""
        return MARGIN + (frame - self.shown.start) * (self.width() - 2 * MARGIN) / len(self.shown)

    def frame_at(self, x: float) -> int:
        offset = int((x - MARGIN) * len(self.shown) / (self.width() - 2 * MARGIN))
        return min(max(self.shown.start + offset, self._span.start), self._span[-1])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        marking = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        self._anchor = self.frame_at(event.position().x()) if marking else None
        self._state.selection = None
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._target = self.frame_at(event.position().x())
        if self._anchor is not None:
            self._state.selection = range(min(self._anchor, self._target), max(self._anchor, self._target) + 1)
        self._seek.start()
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        pivot = self.frame_at(event.position().x())
        length = max(round(len(self.shown) * 0.998 ** event.angleDelta().y()), FEWEST_FRAMES)
        self._show(round(pivot - (pivot - self.shown.start) * length / len(self.shown)), length)

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._invalidate()

    def paintEvent(self, _event: QPaintEvent) -> None:
        self._lanes = self._lanes or self._draw_lanes()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._lanes)
            if marked := self._state.selection:
                painter.fillRect(self._cells(marked.start, marked.stop, 0, self.height()), tint(TEXT, 0.22))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            x = self.x_of(self._state.frame + 0.5)
            painter.setPen(QPen(QColor(TEXT), 1.5))
            painter.setBrush(QColor(TEXT))
            painter.drawLine(QPointF(x, RULER), QPointF(x, self.height()))
            painter.drawPolygon([QPointF(x - 4, RULER - 6), QPointF(x + 4, RULER - 6), QPointF(x, RULER - 1)])

    def _follow(self) -> None:
        if self._state.span != self._span:
            self._span, self._state.selection = self._state.span, None
            self._show(self._span.start, len(self._span))
        elif self._state.frame not in self.shown:
            self._show(self._state.frame - len(self.shown) // 2, len(self.shown))
        self.update()

    def _show(self, first: int, length: int) -> None:
        length = min(length, len(self._span))
        first = min(max(first, self._span.start), self._span.stop - length)
        self.shown = range(first, first + length)
        self._invalidate()

    def _others(self) -> list[int]:
        return [other for other in self._state.project.objects if other != self._state.selected][:MOST_OTHER_LANES]

    def _invalidate(self) -> None:
        self._lanes = None
        self.setFixedHeight(RULER + LANE + len(self._others()) * (OTHER_LANE + GAP))
        self.update()

    def _draw_lanes(self) -> QPixmap:
        pixmap = QPixmap(self.size() * self.devicePixelRatioF())
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(QColor(PANEL))
        state = self._state
        with QPainter(pixmap) as painter:
            self._draw_ruler(painter)
            painter.fillRect(self._cells(self.shown.start, self.shown.stop, RULER, LANE), QColor(STAGE))
            if state.selected is not None:
                self._draw_selected(painter, state.timeline(state.selected))
            for row, other in enumerate(self._others()):
                top, timeline = RULER + LANE + GAP + row * (OTHER_LANE + GAP), state.timeline(other)
                painter.fillRect(self._cells(self.shown.start, self.shown.stop, top, OTHER_LANE), QColor(STAGE))
                for status, opacity in ((Status.TRACKED, 0.45), (Status.KEYFRAME, 1)):
                    for run in self._runs(timeline.status == status):
                        colour = tint(state.project.objects[other].colour, opacity)
                        painter.fillRect(self._cells(*run, top, OTHER_LANE), colour)
        return pixmap

    def _draw_ruler(self, painter: QPainter) -> None:
        steps = (factor * 10**power for power in range(9) for factor in (1, 2, 5))
        step = next(step for step in steps if self.x_of(step) - self.x_of(0) > 55)
        font = self.font()
        font.setPixelSize(10)
        painter.setFont(font)
        painter.setPen(QColor(MUTED))
        for frame in range(self.shown.start + (self._span.start - self.shown.start) % step, self.shown.stop, step):
            x = self.x_of(frame + 0.5)
            painter.drawLine(QPointF(x, RULER - 4), QPointF(x, RULER - 1))
            painter.drawText(QRectF(x - 30, 0, 60, 14), Qt.AlignmentFlag.AlignCenter, str(frame - self._span.start))

    def _draw_selected(self, painter: QPainter, timeline: Timeline) -> None:
        status, edges = timeline.status, self._column_edges()
        outlined = np.isin(status, (Status.TRACKED, Status.KEYFRAME))
        confidence = np.where(outlined, timeline.confidence, np.nan)[: edges[-1]]
        # The worst frame of each column, so that one bad frame in ten thousand still shows.
        worst, stale = np.fmin.reduceat(confidence, edges[:-1]), self._per_column(timeline.stale)
        lefts, heights = np.round(self.x_of(0) + edges * (self.x_of(1) - self.x_of(0))), 2 + worst * (LANE - 16)
        widths = np.diff(lefts) - (np.diff(lefts) > 6)
        bars = np.column_stack([lefts[:-1], RULER + LANE - heights, widths, heights])
        painter.setPen(Qt.PenStyle.NoPen)
        for colour, graded in ((GOOD, worst >= DOUBTFUL), (WARNING, worst < DOUBTFUL)):
            for opacity, aged in ((0.7, ~stale), (0.25, stale)):
                painter.setBrush(tint(colour, opacity))
                painter.drawRects([QRectF(*bar) for bar in bars[graded & aged].tolist()])
        for where, brush in (
            (status == Status.LOST, QBrush(tint(BAD, 0.45))),
            (status == Status.ABSENT, QBrush(tint(FAINT, 0.6))),
            (timeline.stale, QBrush(tint(ACCENT, 0.8), Qt.BrushStyle.BDiagPattern)),
        ):
            for run in self._runs(where):
                painter.fillRect(self._cells(*run, RULER, LANE), brush)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(STAGE))
        painter.setBrush(QColor(TEXT))
        for first in edges[:-1][self._per_column(status == Status.KEYFRAME)]:
            centre = QPointF(self.x_of(first + 0.5), RULER + 8)
            painter.drawPolygon([centre + QPointF(*corner) for corner in ((-6, 0), (0, -6), (6, 0), (0, 6))])

    def _column_edges(self) -> np.ndarray:
        """Frames are drawn in columns at least a few pixels wide, so drawing does not slow with the clip's length."""
        columns = min(len(self.shown), max(self.width() // 3, 1))
        return self.shown.start + np.arange(columns + 1) * len(self.shown) // columns

    def _per_column(self, where: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(where[: self.shown.stop], self._column_edges()[:-1])

    def _runs(self, where: np.ndarray) -> Iterator[tuple[int, int]]:
        changes = np.flatnonzero(np.diff(self._per_column(where), prepend=False, append=False))
        return iter(self._column_edges()[changes].reshape(-1, 2).tolist())

    def _cells(self, first: int, stop: int, top: float, height: float) -> QRectF:
        left = round(self.x_of(first))
        return QRectF(left, top, max(round(self.x_of(stop)) - left, 1), height)
