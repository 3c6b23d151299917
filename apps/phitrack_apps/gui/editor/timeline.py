"""The timeline: a tall lane for the selected object, and a named lane for every object."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QBrush, QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QScrollBar, QWidget

from phitrack.annotation import Status
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.theme import BAD, FAINT, MUTED, PANEL, RAISED, STAGE, TEXT, WARNING, tint

RULER, TALL_LANE, LANE, GAP = 20, 36, 12, 4
LANES_TOP = RULER + TALL_LANE + GAP
NAMES, SCROLL_BAR = 104, 10
FEWEST_FRAMES = 20
LEGEND = {"◆ keyframe": TEXT, "▮ doubtful": WARNING, "▮ lost": BAD, "▮ absent": FAINT, "▨ stale": MUTED, "┆ cut": TEXT}


class TimelineView(QWidget):
    """Shows the objects of `state` over time. Lanes that do not fit are scrolled to."""

    def __init__(self, state: EditorState) -> None:
        super().__init__()
        self.setToolTip("Drag to scrub, Shift-drag to mark a range, turn the wheel to zoom; click a name to select it")
        self.setMinimumHeight(LANES_TOP + LANE)
        self._state = state
        self._span = self.shown = state.span
        self._lanes: QPixmap | None = None
        self._anchor: int | None = None
        self._target, self._scrubbing, self._selected = 0, False, state.selected
        self._scroll = QScrollBar(Qt.Orientation.Vertical, self)
        self._scroll.valueChanged.connect(self._invalidate)
        # Mouse moves can come faster than frames decode; only the last of them is followed.
        self._seek = QTimer(self, singleShot=True, interval=0)
        self._seek.timeout.connect(lambda: state.go(self._target))
        state.changed.connect(self._fit_lanes)
        state.moved.connect(self._follow)

    @property
    def lanes(self) -> list[int]:
        """The objects whose lanes are in view, from the top."""
        return self._state.listed[self._scroll.value() :][: self._room]

    def x_of(self, frame: float) -> float:
        """The left edge of the cell of `frame`."""
        return NAMES + (frame - self.shown.start) * self._length / len(self.shown)

    def frame_at(self, x: float) -> int:
        """The frame whose cell is at `x`."""
        offset = int((x - NAMES) * len(self.shown) / self._length)
        return min(max(self.shown.start + offset, self._span.start), self._span[-1])

    def show_frames(self, first: int, length: int) -> None:
        """Zoom to `length` frames from `first` on."""
        length = min(length, len(self._span))
        first = min(max(first, self._span.start), self._span.stop - length)
        self.shown = range(first, first + length)
        self._invalidate()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        state, (x, y) = self._state, (event.position().x(), event.position().y())
        if 0 <= (lane := int((y - LANES_TOP) // LANE)) < len(self.lanes):
            state.in_turn(partial(state.select, self.lanes[lane]))
        self._scrubbing = x >= NAMES - GAP
        if self._scrubbing:
            self._anchor = self.frame_at(x) if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else None
            state.selection = None
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._scrubbing:
            return
        self._target = self.frame_at(event.position().x())
        if self._anchor is not None:
            self._state.selection = range(min(self._anchor, self._target), max(self._anchor, self._target) + 1)
        self._seek.start()
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.position().x() < NAMES:
            self._scroll.setValue(self._scroll.value() - round(event.angleDelta().y() / 40))
            return
        pivot = self.frame_at(event.position().x())
        length = max(round(len(self.shown) * 0.998 ** event.angleDelta().y()), FEWEST_FRAMES)
        self.show_frames(round(pivot - (pivot - self.shown.start) * length / len(self.shown)), length)

    def resizeEvent(self, _event: QResizeEvent) -> None:
        self._scroll.setGeometry(self.width() - SCROLL_BAR + 2, LANES_TOP, SCROLL_BAR - 2, self.height() - LANES_TOP)
        self._fit_lanes()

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

    @property
    def _length(self) -> int:
        return max(self.width() - NAMES - SCROLL_BAR, 1)

    @property
    def _room(self) -> int:
        return max((self.height() - LANES_TOP) // LANE, 1)

    def _follow(self) -> None:
        if self._state.span != self._span:
            self._span, self._state.selection = self._state.span, None
            self.show_frames(self._span.start, len(self._span))
        elif self._state.frame not in self.shown:
            self.show_frames(self._state.frame - len(self.shown) // 2, len(self.shown))
        self.update()

    def _fit_lanes(self) -> None:
        ids, selected = self._state.listed, self._state.selected
        self._scroll.setRange(0, max(len(ids) - self._room, 0))
        self._scroll.setPageStep(self._room)
        self._scroll.setVisible(len(ids) > self._room)
        if selected != self._selected and selected in ids and selected not in self.lanes:
            self._scroll.setValue(ids.index(selected) - self._room // 2)
        self._selected = selected
        self._invalidate()

    def _invalidate(self) -> None:
        self._lanes = None
        self.update()

    def _draw_lanes(self) -> QPixmap:
        pixmap = QPixmap(self.size() * self.devicePixelRatioF())
        pixmap.setDevicePixelRatio(self.devicePixelRatioF())
        pixmap.fill(QColor(PANEL))
        state, font = self._state, self.font()
        font.setPixelSize(10)
        with QPainter(pixmap) as painter:
            painter.setFont(font)
            self._draw_ruler(painter)
            painter.fillRect(self._cells(self.shown.start, self.shown.stop, RULER, TALL_LANE), QColor(STAGE))
            if state.selected is not None:
                self._draw_lane(painter, state.selected, RULER, TALL_LANE)
            for place, object_id in enumerate(self.lanes):
                top = LANES_TOP + place * LANE
                if object_id == state.selected:
                    painter.fillRect(QRectF(0, top - 1, NAMES, LANE), QColor(RAISED))
                self._draw_lane(painter, object_id, top, LANE - 2)
            painter.setPen(QPen(QColor(TEXT), 2, Qt.PenStyle.DotLine))
            for x in {round(self.x_of(cut)) for cut in state.project.cuts if cut in self.shown}:
                painter.drawLine(x, RULER - 6, x, self.height())
        return pixmap

    def _draw_ruler(self, painter: QPainter) -> None:
        steps = (factor * 10**power for power in range(12) for factor in (1, 2, 5))
        step = next(step for step in steps if self.x_of(step) - self.x_of(0) > 55)
        painter.setPen(QColor(MUTED))
        for frame in range(self.shown.start + (self._span.start - self.shown.start) % step, self.shown.stop, step):
            x = self.x_of(frame + 0.5)
            painter.drawLine(QPointF(x, RULER - 4), QPointF(x, RULER - 1))
            painter.drawText(QRectF(x - 30, 0, 60, 14), Qt.AlignmentFlag.AlignCenter, str(frame - self._span.start))

    def _draw_lane(self, painter: QPainter, object_id: int, top: int, height: int) -> None:
        state, is_tall = self._state, height == TALL_LANE
        timeline, shown = state.timeline(object_id), state.project.objects[object_id]
        status, doubtful = timeline.status, state.assessment(object_id).doubtful
        painter.fillRect(QRectF(0, top, 4, height), QColor(shown.colour))
        painter.setPen(QColor(TEXT if object_id == state.selected else MUTED))
        name = painter.fontMetrics().elidedText(shown.name, Qt.TextElideMode.ElideRight, NAMES - 16)
        painter.drawText(QRectF(9, top - 2, NAMES - 12, height + 4), Qt.AlignmentFlag.AlignVCenter, name)
        painter.fillRect(self._cells(self.shown.start, self.shown.stop, top, height), QColor(STAGE))
        outlined = (status == Status.TRACKED) | (status == Status.KEYFRAME)
        if is_tall:
            self._draw_confidence(painter, np.where(outlined, timeline.confidence, np.nan), doubtful, shown.colour)
        for where, brush in (
            (outlined & (not is_tall), QBrush(tint(shown.colour, 0.75))),
            (outlined & doubtful & (not is_tall), QBrush(QColor(WARNING))),
            (status == Status.LOST, QBrush(tint(BAD, 0.6 if is_tall else 1))),
            (status == Status.ABSENT, QBrush(tint(FAINT, 0.6))),
            (timeline.stale, QBrush(tint(STAGE, 0.6))),
            (timeline.stale, QBrush(QColor(MUTED), Qt.BrushStyle.BDiagPattern)),
        ):
            for run in self._runs(where):
                painter.fillRect(self._cells(*run, top, height), brush)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(STAGE))
        painter.setBrush(QColor(TEXT))
        radius = 6 if is_tall else height / 2
        corners = [QPointF(radius * x, radius * y) for x, y in ((-1, 0), (0, -1), (1, 0), (0, 1))]
        for first in self._column_edges()[:-1][self._per_column(status == Status.KEYFRAME)]:
            centre = QPointF(self.x_of(first + 0.5), top + radius)
            painter.drawPolygon([centre + corner for corner in corners])
        painter.restore()

    def _draw_confidence(self, painter: QPainter, confidence: np.ndarray, doubtful: np.ndarray, colour: str) -> None:
        edges = self._column_edges()
        # The worst frame of each column, so that one bad frame in ten thousand still shows.
        worst, warned = np.fmin.reduceat(confidence[: edges[-1]], edges[:-1]), self._per_column(doubtful)
        lefts, heights = np.round(self.x_of(0) + edges * (self.x_of(1) - self.x_of(0))), 4 + worst * (TALL_LANE - 14)
        bars = np.column_stack(
            [lefts[:-1], RULER + TALL_LANE - heights, np.diff(lefts) - (np.diff(lefts) > 6), heights]
        )
        painter.setPen(Qt.PenStyle.NoPen)
        for brush, chosen in ((tint(colour, 0.75), ~warned), (QColor(WARNING), warned)):
            painter.setBrush(brush)
            painter.drawRects([QRectF(*bar) for bar in bars[chosen & np.isfinite(worst)].tolist()])

    def _column_edges(self) -> np.ndarray:
        """Frames are drawn in columns at least a few pixels wide, so drawing does not slow with the clip's length."""
        columns = min(len(self.shown), max(self._length // 3, 1))
        return self.shown.start + np.arange(columns + 1) * len(self.shown) // columns

    def _per_column(self, where: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(where[: self.shown.stop], self._column_edges()[:-1])

    def _runs(self, where: np.ndarray) -> Iterator[tuple[int, int]]:
        if not where.any():
            return iter(())
        changes = np.flatnonzero(np.diff(self._per_column(where), prepend=False, append=False))
        return iter(self._column_edges()[changes].reshape(-1, 2).tolist())

    def _cells(self, first: int, stop: int, top: float, height: float) -> QRectF:
        left = round(self.x_of(first))
        return QRectF(left, top, max(round(self.x_of(stop)) - left, 1), height)
