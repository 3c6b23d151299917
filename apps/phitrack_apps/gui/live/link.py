"""Runs a live session on its own thread, and passes the newest update to the window's."""

import sys
import threading
from collections import deque

from PySide6.QtCore import QObject, Qt, Signal

from phitrack.live import LiveSession, Update
from phitrack_apps.gui.widgets.messages import EXPECTED_ERRORS, describe


class Link(QObject):
    """Turns what a `session` does into signals for its `parent`."""

    updated = Signal(object)
    said = Signal(str)
    failed = Signal(object)
    _arrived = Signal()

    def __init__(self, session: LiveSession, parent: QObject) -> None:
        super().__init__(parent)
        self.session = session
        session.say = self._say
        self._closed = False
        self._newest: deque[Update] = deque(maxlen=1)  # a busy window skips updates, as the tracker skips pictures
        self._arrived.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        self._thread = threading.Thread(target=self._run, name="tracking")

    def start(self) -> None:
        """Run the session."""
        self._thread.start()

    def close(self) -> None:
        """Returns once a recording is complete on disk."""
        self._closed = True
        self.session.stop()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        try:
            for update in self.session.updates(attended=True):
                self._newest.append(update)
                self._arrived.emit()
        except Exception as error:
            self._say(describe(error))
            self.failed.emit(error)
            if not isinstance(error, EXPECTED_ERRORS):
                raise

    def _say(self, text: str) -> None:
        print(f"phitrack: {text}", file=sys.stderr)  # where a recording went is said after the window has closed
        self.said.emit(text)

    def _deliver(self) -> None:
        if self._newest and not self._closed:
            self.updated.emit(self._newest.pop())
