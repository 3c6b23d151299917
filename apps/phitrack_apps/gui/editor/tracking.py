"""Tracking from the editor: its settings, and the run on a worker thread."""

import threading
import time
from concurrent.futures import Future
from functools import cache

from PySide6.QtCore import QSignalBlocker, QTimer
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
    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state = state
        self._worker = Background(self)
        self._cancel = threading.Event()
        self._finished: list[int] = []  # frames, appended by the worker
        self._started, self._refreshes = 0.0, 0
        self._refresh = QTimer(self, interval=REFRESH_MS)
        self._refresh.timeout.connect(self._show_progress)

        self.action = add_action(menu, "Track, or stop tracking", self._toggle, "T", picture="track", short="Track")
        is_study = state.project.phases is not None
        self._automatic = add_action(menu, "Track after every edit", self._after_edit, checked=is_study)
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
                checkbox(self._automatic),
            )
        )
        self.preset.textActivated.connect(self._set_preset)
        self.strength.sliderMoved.connect(self._show_strength)
        self.strength.valueChanged.connect(self._set_strength)
        state.changed.connect(self._show_settings)
        state.edited.connect(self._after_edit)

    @property
    def running(self) -> bool:
        return self._worker.busy

    def start(self, follow: bool) -> None:
        if self.running or not (stale := self._state.stale_count()):
            return
        self._cancel.clear()
        self._state.following = follow
        self._finished, self._started, self._refreshes = [], time.monotonic(), 0
        self.progress.setRange(0, stale)
        self.progress.setValue(0)
        self._show_running(True)
        track = self._state.project.track
        self._worker.run(lambda: track(cancel=self._cancel, on_frame=self._note_frame), self._finish)

    def stop(self) -> None:
        self._cancel.set()

    def shut_down(self) -> None:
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
        if self._automatic.isChecked():
            self.start(follow=False)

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
            if self._automatic.isChecked() and count and not stopped:
                self.start(follow=False)  # whatever was edited meanwhile

    def _show_running(self, running: bool) -> None:
        self.action.setIconText("Stop" if running else "Track")
        self.action.setIcon(icon("stop" if running else "track"))
        self.progress.setVisible(running)
        if running:
            self._refresh.start()
        else:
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
            return _prior_weights("cardiac" if state.starts_by_click else "echo")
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
