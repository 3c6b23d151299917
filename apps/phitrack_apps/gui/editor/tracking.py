"""Tracking from the editor: its settings, and the run on a worker thread."""

import threading
import time
from concurrent.futures import Future
from functools import cache

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QMenu, QWidget

from phitrack.settings import load_settings, presets
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.background import Background
from phitrack_apps.gui.widgets.controls import (
    add_action,
    checkbox,
    chooser,
    column,
    heading,
    label,
    progress_bar,
    row,
    slider,
)
from phitrack_apps.gui.widgets.icons import icon
from phitrack_apps.gui.widgets.messages import reporting

STRENGTH_STEPS = 10  # per multiple of the preset's strength
MOST_STRENGTH = 4
REFRESH_MS, SLOWEST_REFRESH_MS = 150, 1000
RESHAPE_AT = {10 * 3**power for power in range(12)}  # refreshes; ever more seldom, since a fit competes with tracking


class TrackingPanel(QWidget):
    """Tracks the project of `state`, and adds that to `menu`."""

    finished = Signal()

    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state = state
        self._worker = Background(self)
        self._cancel = threading.Event()
        self._finished: list[int] = []  # frames, appended by the worker
        self._started, self._refreshes = 0.0, 0
        self._refresh = QTimer(self, interval=REFRESH_MS)
        self._refresh.timeout.connect(self._show_progress)

        self._edited: int | None = None  # the frame of the last edit, until it is tracked from
        self._restart = self._waiting = False

        self.action = state.add_action(menu, "Track, or stop tracking", self._toggle, "T", picture="track")
        self.action.setIconText("Track")
        self.automatic = add_action(menu, "Track automatically", self._after_edit, checked=True)
        self.automatic.setToolTip("After every edit" if state.project.phases else "When you leave an edited frame")
        self.network_notice = label(kind="warning", wrap=True)
        self.network_notice.hide()
        self.progress = progress_bar()
        self.progress.setMaximumWidth(180)
        self.preset = chooser(*presets())
        self.strength, self._strength_text = slider(0, MOST_STRENGTH * STRENGTH_STEPS), label()
        self.strength.setTracking(False)
        self._strength_text.setFixedWidth(30)
        self.setLayout(
            column(
                heading("Tracking"),
                row(label("Preset"), None, self.preset),
                row(label("Prior strength"), self.strength, self._strength_text, spacing=10),
                checkbox(self.automatic),
                self.network_notice,
            )
        )
        self.preset.textActivated.connect(self._set_preset)
        self.strength.sliderMoved.connect(self._show_strength)
        self.strength.valueChanged.connect(self._set_strength)
        state.changed.connect(self._show_settings)
        state.edited.connect(self._after_edit)
        state.moved.connect(self._after_move)
        state.network.changed.connect(self._show_network)

    @property
    def running(self) -> bool:
        """Whether it is tracking, or will as soon as the network has been loaded."""
        return self._worker.busy or self._waiting

    def start(self, follow: bool) -> None:
        """Track what is stale. With `follow`, the picture goes with the tracker."""
        state = self._state
        if self._worker.busy or not (stale := state.stale_count()):
            return
        state.following, self._waiting = follow, state.network.loading
        self._show_running(True)
        if self._waiting:
            return
        self._cancel.clear()
        near, self._edited = None if follow or state.project.phases else self._edited, None
        self._finished, self._started, self._refreshes = [], time.monotonic(), 0
        self.progress.setRange(0, stale)
        self.progress.setValue(0)
        self._refresh.start()
        self._worker.run(lambda: state.project.track(None, self._cancel, self._note_frame, near), self._finish)

    def stop(self) -> None:
        """Keep what is finished."""
        self._cancel.set()
        self._restart = False
        if self._waiting:
            self._waiting = False
            self._show_running(False)

    def shut_down(self) -> None:
        """Stop, and wait for that."""
        self.stop()
        self._refresh.stop()
        self._worker.close()

    def _toggle(self) -> None:
        state = self._state
        if self.running:
            self.stop()
        elif state.stale_count():
            self.start(follow=True)
        elif any(state.timeline(object_id).status.any() for object_id in state.project.objects):
            state.said.emit("Everything is tracked.")
        else:
            state.said.emit("Outline an object on one frame first.")

    def _after_edit(self) -> None:
        """A clip waits until the user leaves the frame, as more clicks and more objects usually follow."""
        state = self._state
        self._edited = state.frame
        if self.automatic.isChecked() and state.project.phases:
            self.start(follow=False)

    def _after_move(self) -> None:
        state = self._state
        if self.automatic.isChecked() and self._edited not in (None, state.frame) and not state.project.phases:
            if self._worker.busy:  # Begun again, it shows the edit's neighbours first.
                self._restart = True
                self._cancel.set()
            else:
                self.start(follow=False)

    def _show_network(self) -> None:
        network = self._state.network
        self.network_notice.setText(network.notice)
        self.network_notice.setVisible(bool(network.notice) and not network.loading)
        if not self._worker.busy:
            self.progress.setVisible(bool(network.progress[1]))
            self.progress.setRange(0, network.progress[1])
            self.progress.setValue(network.progress[0])
        if self._waiting and not network.loading:
            self._waiting = False
            self._show_running(False)
            self.start(self._state.following)

    def _note_frame(self, _object_id: int, frame: int) -> None:
        self._finished.append(frame)

    def _show_progress(self) -> None:
        began = time.monotonic()
        self._refreshes += 1
        self._state.refresh()
        if self._refreshes in RESHAPE_AT:
            self._state.reshape()
        self.progress.setRange(0, len(self._finished) + self._state.stale_count())
        self.progress.setValue(len(self._finished))
        self._follow()
        # Many objects and large pictures are shown less often, so that showing takes a tenth of the time.
        self._refresh.setInterval(min(max(round(10_000 * (time.monotonic() - began)), REFRESH_MS), SLOWEST_REFRESH_MS))

    def _follow(self) -> None:
        if self._state.following and self._finished:
            self._state.show(self._finished[-1])

    def _finish(self, done: Future[int]) -> None:
        self._show_running(False)
        self._state.refresh()
        self._state.reshape()
        self._follow()
        self._state.following = False
        with reporting(self):
            count, seconds = done.result(), time.monotonic() - self._started
            stopped = self._cancel.is_set()
            self._state.said.emit(f"{'Stopped after' if stopped else 'Tracked'} {count:,} frames in {seconds:.1f} s.")
            after_edit = self.automatic.isChecked() and self._state.project.phases and count and not stopped
            if self._restart or after_edit:
                self._restart = False
                self.start(follow=False)
            if not self.running:
                self.finished.emit()

    def _show_running(self, running: bool) -> None:
        self.action.setIconText("Stop" if running else "Track")
        self.action.setIcon(icon("stop" if running else "track"))
        self.progress.setVisible(running)
        if not running:
            self._refresh.stop()

    def _show_settings(self) -> None:
        project = self._state.project
        self.preset.setCurrentText(project.preset)
        if not self.strength.isSliderDown():
            usual = self._usual
            chosen = sum(project.overrides.get(key, weight) for key, weight in usual.items())
            steps = round(STRENGTH_STEPS * chosen / (sum(usual.values()) or 1))
            with QSignalBlocker(self.strength):
                self.strength.setValue(steps)
            self._show_strength(steps)

    def _show_strength(self, steps: int) -> None:
        self._strength_text.setText(f"{steps / STRENGTH_STEPS:.1f}×")

    @property
    def _usual(self) -> dict[str, float]:
        state = self._state
        if state.project.phases and state.project.preset == "default":
            return _prior_weights("cardiac" if state.finds_heart else "echo")
        return _prior_weights(state.project.preset)

    def _set_preset(self, name: str) -> None:
        if name != self._state.project.preset:
            with reporting(self), self._state.edit("Preset") as project:
                project.configure(preset=name)

    def _set_strength(self, steps: int) -> None:
        scaled = {key: weight * steps / STRENGTH_STEPS for key, weight in self._usual.items()}
        with reporting(self), self._state.edit("Prior strength") as project:
            project.configure(overrides=project.overrides | scaled)


@cache
def _prior_weights(preset: str) -> dict[str, float]:
    """Those of both priors: a given model, and the object's own recent shape."""
    prior = load_settings(preset).prior
    return {"prior.weight": prior.weight, "prior.recent": prior.recent, "prior.leash": prior.leash}
