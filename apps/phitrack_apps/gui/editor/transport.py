"""Playback and moving about, over the timeline."""

import time

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QMenu, QSizePolicy, QSpinBox, QWidget

from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.editor.timeline import LEGEND, TimelineView
from phitrack_apps.gui.widgets.controls import add_action, button, column, label, row
from phitrack_apps.gui.widgets.icons import icon

LEAP = 10
MOST_SKIPPED = 4  # playback that falls further behind slows down instead


class Transport(QWidget):
    """The timeline of `state` with its buttons, which are also entries of `menu`."""

    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state = state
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

        self.number = QSpinBox(maximum=len(state.span) - 1)
        self.number.setKeyboardTracking(False)
        self.number.setMinimumWidth(64)
        self.number.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.number.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.number.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.number.valueChanged.connect(lambda offset: state.go(state.span[offset]))
        self.timeline = TimelineView(state)
        legend = [label(f"  {text}") for text in LEGEND]
        for entry, colour in zip(legend, LEGEND.values(), strict=True):
            entry.setStyleSheet(f"color: {colour}; font-size: 11px")
        buttons = [button(action, text=False) for action in (earlier, back, self._play, forward, later)]
        unit = label("   Phase" if state.project.phases else "   Frame", "muted")
        bar = row(*buttons, unit, self.number, label(f"/ {len(state.span) - 1}", "muted"), None, *legend, spacing=4)
        self.setLayout(column(bar, self.timeline, margin=8))
        self.timeline.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        state.moved.connect(self._show_frame)
        state.navigated.connect(self.pause)

    def pause(self) -> None:
        """Stop playing."""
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
        if not self._state.decoding and (due := int((now - self._shown_at) * self._fps)):
            self._shown_at = now if due > MOST_SKIPPED else self._shown_at + due / self._fps
            self._state.show(span[(self._state.frame + min(due, MOST_SKIPPED)) % len(span)])

    def _to_keyframe(self, direction: int) -> None:
        state = self._state
        keyframes = [] if state.selected is None else state.project.keyframes(state.selected)
        if beyond := [frame for frame in keyframes if (frame - state.frame) * direction > 0]:
            state.go(beyond[0 if direction > 0 else -1])

    def _show_frame(self) -> None:
        with QSignalBlocker(self.number):
            self.number.setValue(self._state.frame - self._state.span.start)
