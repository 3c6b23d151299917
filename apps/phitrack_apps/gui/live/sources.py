"""The Source menu: the cameras, a stream or a file."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QWidget

from phitrack.live import list_cameras, open_feed
from phitrack_apps.gui.widgets.controls import add_action


class SourceMenu(QMenu):
    """Lets the user of a `window` choose a feed. Cameras are asked for this `size`."""

    chosen = Signal(object)  # a feed

    def __init__(self, window: QWidget, size: tuple[int, int]) -> None:
        super().__init__("&Source", window)
        self._window, self._size = window, size
        self._cameras = self.addMenu("Camera")
        self._cameras.aboutToShow.connect(self._list_cameras)
        add_action(self, "Stream…", self._ask_stream, "Ctrl+U")
        add_action(self, "Video file…", self._ask_file, "Ctrl+O")
        self.addSeparator()
        add_action(self, "Quit", window.close, "Ctrl+Q", "Ctrl+W")

    def _list_cameras(self) -> None:
        self._cameras.clear()
        for index, name in list_cameras().items():
            add_action(self._cameras, f"{index}: {name.replace('&', '&&')}", partial(self._choose, str(index)))
        if self._cameras.isEmpty():
            self._cameras.addAction("No camera is connected").setEnabled(False)

    def _ask_stream(self) -> None:
        self._choose(QInputDialog.getText(self._window, "Open a stream", "Its URL (rtsp://…, http://…)" + " " * 50)[0])

    def _ask_file(self) -> None:
        self._choose(QFileDialog.getOpenFileName(self._window, "Play a video")[0])

    def _choose(self, source: str) -> None:
        if source.strip():
            self.chosen.emit(open_feed(source, self._size))
