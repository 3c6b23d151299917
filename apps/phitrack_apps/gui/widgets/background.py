"""Work off the window's thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal


class Background(QObject):
    """Runs one piece of work at a time, for as long as its `parent` lives."""

    _finished = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(max_workers=1)
        self._pending = 0
        self._closed = False
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        """Whether any work has yet to be handed back."""
        return self._pending > 0

    def run(self, work: Callable[[], object], then: Callable[[Future[Any]], object]) -> None:
        """Do `work`, and hand its finished future to `then` on the window's thread."""
        self._pending += 1
        self._pool.submit(work).add_done_callback(lambda future: self._finished.emit(then, future))

    def run_quietly(self, work: Callable[[], object]) -> None:
        """Do `work` that only saves time later. Nothing waits for it, and it does not count as `busy`."""
        self._pool.submit(work)

    def close(self) -> None:
        """Wait for the work in hand, and deliver nothing more."""
        self._closed = True
        self._pool.shutdown(cancel_futures=True)

    def _deliver(self, then: Callable[[Future[Any]], object], future: Future[Any]) -> None:
        self._pending -= 1
        if not self._closed:
            then(future)
