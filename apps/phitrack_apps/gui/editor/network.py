"""Fetching the network's weights while the window stays in use."""

import threading

from PySide6.QtCore import QObject, Qt, Signal
from shiboken6 import isValid

from phitrack.networks import WeightsUnavailable, load_sam2, observe_downloads
from phitrack.settings.network import NetworkSettings

MEGABYTE = 10**6


class NetworkLoader(QObject):
    """`notice` is one line on the download or on why there is no network, and is empty when all is well."""

    changed = Signal()
    _progressed = Signal(int, int)  # megabytes
    _finished = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.notice, self.loading, self.progress = "", False, (0, 0)
        self._wanted: NetworkSettings | None = None
        self._progressed.connect(self._show_progress, Qt.ConnectionType.QueuedConnection)
        self._finished.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    def ensure(self, settings: NetworkSettings) -> None:
        """Load the network that these `settings` ask for, unless that has been tried."""
        if settings == self._wanted or self.loading:
            return
        self._wanted, self.notice, self.loading = settings, "", settings.enabled
        if self.loading:  # As a daemon, since a download cannot be cancelled and must not keep the program open.
            threading.Thread(target=self._load, args=[settings], daemon=True).start()
        self.changed.emit()

    def _load(self, settings: NetworkSettings) -> None:
        def report(received: int, total: int) -> None:
            if isValid(self):
                self._progressed.emit(received // MEGABYTE, total // MEGABYTE)

        notice = ""
        try:
            with observe_downloads(report):
                load_sam2(settings.weights)
        except WeightsUnavailable as error:
            notice = f"{'This preset needs' if settings.required else 'Going on without'} the network: {error}"
        finally:
            if isValid(self):
                self._finished.emit(notice)

    def _show_progress(self, received: int, total: int) -> None:
        self.notice, self.progress = f"Downloading the network, once: {received} of {total} MB", (received, total)
        self.changed.emit()

    def _finish(self, notice: str) -> None:
        self.notice, self.loading, self.progress = notice, False, (0, 0)
        self.changed.emit()
