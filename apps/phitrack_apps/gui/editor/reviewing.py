"""Review: going from one doubtful frame to the next, and looking for cuts while the user does nothing."""

import threading
from concurrent.futures import Future

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QMenu

from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.editor.tracking import TrackingPanel
from phitrack_apps.gui.widgets.background import Background

IDLE_MS = 1000


class Reviewer(QObject):
    """Adds Review to `menu`. It reads the project of `state`, and has `tracking` bring that up to date."""

    def __init__(self, state: EditorState, menu: QMenu, tracking: TrackingPanel) -> None:
        super().__init__(menu)
        self._state, self._tracking = state, tracking
        self._visited: set[tuple[int, int]] = set()
        self._waiting = False
        self.action = state.add_action(menu, "Review the next doubtful frame", self._review, "W", picture="review")
        self.action.setIconText("Review")
        tracking.finished.connect(self._after_tracking)
        state.navigated.connect(self._stop_waiting)
        state.edited.connect(self._visited.clear)

        self._search, self._interrupt = Background(self), threading.Event()
        self._idle = QTimer(self, interval=IDLE_MS)
        self._idle.timeout.connect(self._find_cuts)
        for signal in (state.moved, state.navigated, state.edited):
            signal.connect(self._note_activity)
        self._searched = False

    def shut_down(self) -> None:
        """End the search for cuts."""
        self._idle.stop()
        self._interrupt.set()
        self._search.close()

    def _review(self, may_wait: bool = True) -> None:
        state = self._state
        doubt = next((each for each in state.project.review() if each[:2] not in self._visited), None)
        is_doubtful = doubt and state.assessment(doubt.id).doubtful[doubt.frame]
        if may_wait and not is_doubtful and state.stale_count():  # The worst frame may be among the stale ones.
            self._waiting = True
            self._tracking.start(follow=False)
            state.said.emit("Tracking first; the review follows.")
        elif doubt:
            self._visited.add(doubt[:2])
            state.select(doubt.id)
            state.go(doubt.frame)
            name = state.project.objects[doubt.id].name
            state.said.emit(f"Check {name}: {doubt.reason}. Correct it, accept it with K, or go on with W.")
        else:
            state.said.emit("Every tracked frame has been shown." if self._visited else "Nothing is tracked yet.")
            self._visited.clear()

    def _stop_waiting(self) -> None:
        self._waiting = False

    def _after_tracking(self) -> None:
        if self._waiting:
            self._waiting = False
            self._review(may_wait=False)

    def _note_activity(self) -> None:
        self._interrupt.set()
        if not self._searched:
            self._idle.start()

    def _find_cuts(self) -> None:
        if not (self._search.busy or self._tracking.running or self._state.drawing):
            self._interrupt.clear()
            known = self._state.project.cuts
            self._search.run(
                lambda: self._state.project.find_cuts(self._interrupt), lambda done: self._take_cuts(known, done)
            )

    def _take_cuts(self, known: list[int], done: Future[bool]) -> None:
        self._searched = bool(done.exception() or done.result())  # A damaged frame is reported when it is shown.
        if self._searched:
            self._idle.stop()
        if self._state.project.cuts != known:
            self._state.refresh()
