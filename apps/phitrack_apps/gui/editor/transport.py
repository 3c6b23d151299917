"""Playback and moving about, over the timeline and the plots."""

import time

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QMenu, QSizePolicy, QSpinBox, QWidget

from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.editor.timeline import LEGEND, TimelineView
from phitrack_apps.gui.widgets.controls import add_action, button, column, label, row
from phitrack_apps.gui.widgets.icons import icon
from phitrack_apps.gui.widgets.plots import LAMBDAS, PlotRow

LEAP = 10
MOST_SKIPPED = 4  # playback that falls further behind slows down instead


class Transport(QWidget):
    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state = state
        self._span = state.span
        self._fps = state.project.fps
        self._shown_at = 0.0
        self._player = QTimer(self, interval=max(round(500 / self._fps), 4), timerType=Qt.TimerType.PreciseTimer)
        self._player.timeout.connect(self._advance)

        self._play = add_action(menu, "Play or pause", self._toggle_playing, "Space", picture="play")
        back = add_action(menu, "Previous frame", lambda: state.step(-1), "Left", ",", picture="previous")
        forward = add_action(menu, "Next frame", lambda: state.step(1), "Right", ".", picture="next")
        add_action(menu, "Back ten frames", lambda: state.step(-LEAP), "Shift+Left")
        add_action(menu, "Forward ten frames", lambda: state.step(LEAP), "Shift+Right")
        earlier = add_action(menu, "Previous keyframe", lambda: self._to_keyframe(-1), "PgUp", picture="previous key")
        later = add_action(menu, "Next keyframe", lambda: self._to_keyframe(1), "PgDown", picture="next key")
        add_action(menu, "First frame", lambda: state.go(state.span[0]), "Home")
        add_action(menu, "Last frame", lambda: state.go(state.span[-1]), "End")
        self.review = add_action(menu, "Frame most in need", self._review, "W", picture="review", short="Review")

        self.number = QSpinBox(maximum=len(self._span) - 1)
        self.number.setKeyboardTracking(False)
        self.number.setMinimumWidth(64)
        self.number.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.number.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.number.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.number.valueChanged.connect(lambda offset: state.go(state.span[offset]))
        self.timeline, self.plots = TimelineView(state), PlotRow("Area (px)", "area")
        self.plots.picked.connect(lambda x: state.go(state.span[min(max(round(x), 0), len(state.span) - 1)]))
        legend = [label(f"  {text}") for text in LEGEND]
        for entry, colour in zip(legend, LEGEND.values(), strict=True):
            entry.setStyleSheet(f"color: {colour}; font-size: 11px")
        buttons = [button(action, text=False) for action in (earlier, back, self._play, forward, later)]
        unit = label("   Phase" if state.project.phases else "   Frame", "muted")
        bar = row(*buttons, unit, self.number, label(f"/ {len(self._span) - 1}", "muted"), None, *legend, spacing=4)
        self.setLayout(column(bar, self.timeline, self.plots, margin=8))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        state.moved.connect(self._show_frame)
        state.reshaped.connect(self._show_plots)
        state.navigated.connect(self.pause)

    def pause(self) -> None:
        if self._player.isActive():
            self._player.stop()
            self._play.setIcon(icon("play"))

    def _toggle_playing(self) -> None:
        if self._player.isActive():
            self.pause()
        else:
            self._state.take_over()
            self._shown_at = time.monotonic()
            self._player.start()
            self._play.setIcon(icon("pause"))

    def _advance(self) -> None:
        """By the clock, so that a clip plays at its own speed."""
        now, span = time.monotonic(), self._state.span
        if due := int((now - self._shown_at) * self._fps):
            self._shown_at = now if due > MOST_SKIPPED else self._shown_at + due / self._fps
            self._state.show(span[(self._state.frame + min(due, MOST_SKIPPED)) % len(span)])

    def _to_keyframe(self, direction: int) -> None:
        state = self._state
        keyframes = [] if state.selected is None else state.project.keyframes(state.selected)
        if beyond := [frame for frame in keyframes if (frame - state.frame) * direction > 0]:
            state.go(beyond[0 if direction > 0 else -1])

    def _review(self) -> None:
        if suggestion := self._state.project.suggest():
            self._state.select(suggestion[0])
            self._state.go(suggestion[1])
            self._state.said.emit("Correct this frame, or press K to accept it as it is.")
        else:
            self._state.said.emit("There is no tracked frame to review.")

    def _show_frame(self) -> None:
        if self._state.span != self._span:
            self._show_plots()
        offset = self._state.frame - self._span.start
        with QSignalBlocker(self.number):
            self.number.setValue(offset)
        self.plots.set_cursor(offset)

    def _show_plots(self) -> None:
        state, shapes, series = self._state, self._state.shapes, {}
        self._span = state.span
        if shapes and state.selected is not None:
            series = dict(zip(LAMBDAS, shapes.coefficients.T, strict=False))
            series |= {"x": shapes.x, "y": shapes.y, "angle_deg": shapes.angle_deg, "scale": shapes.scale}
            area = state.timeline(state.selected).area
            series = {name: _joined(values, area > 0) for name, values in series.items()} | {"area": area}
        shown = slice(self._span.start, self._span.stop)
        self.plots.set_x_range(0, max(len(self._span) - 1, 1))
        self.plots.show_series(np.arange(len(self._span)), {name: values[shown] for name, values in series.items()})
        self._show_frame()


def _joined(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A long clip is measured at a sample of its frames; the line runs between them wherever the object shows."""
    known = np.flatnonzero(np.isfinite(values))
    return np.where(present, np.interp(np.arange(len(values)), known, values[known]), np.nan) if len(known) else values
