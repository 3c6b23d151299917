"""The window shown before a project is open, and the change from one project's window to the next."""

import threading

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow

from phitrack.annotation import Project
from phitrack.tracking import warm_up
from phitrack_apps.gui.application import show
from phitrack_apps.gui.editor.opening import Opener
from phitrack_apps.gui.editor.window import EditorWindow
from phitrack_apps.gui.widgets.controls import add_action, button, column, label, panel, row
from phitrack_apps.gui.widgets.icons import icon
from phitrack_apps.gui.widgets.messages import reporting
from phitrack_apps.gui.widgets.theme import ACCENT


class WelcomeWindow(QMainWindow):
    """Asks for something to open."""

    opened = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("phitrack")
        self.setAcceptDrops(True)
        self.resize(720, 460)
        menu = self.menuBar().addMenu("&File")
        self.opener = Opener(self, menu)
        self.opener.opened.connect(self.opened)
        add_action(menu, "Quit", self.close, "Ctrl+Q")
        logo = label()
        logo.setPixmap(icon("logo", ACCENT).pixmap(72))
        lines = [
            logo,
            label("phitrack", "title"),
            label("Click an object, track, correct a few frames, export.", "muted"),
        ]
        hint = label("or drop one here", "muted")
        for line in (*lines, hint):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        lines[-1].setContentsMargins(0, 0, 0, 18)
        buttons = row(None, button(self.opener.file, "primary"), button(self.opener.folder, "button"), None, spacing=10)
        self.setCentralWidget(panel(column(None, *lines, buttons, hint, None, spacing=10)))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        with reporting(self):
            self.opener.open(event.mimeData().urls()[0].toLocalFile())


class Desk:
    """Holds the one open window, on `project` if there is one, and replaces it when it opens another project."""

    def __init__(self, project: Project | None) -> None:
        threading.Thread(target=warm_up).start()  # so that the first box does not wait for the compiler
        self.window = EditorWindow(project) if project else WelcomeWindow()
        self.window.opened.connect(self._replace, Qt.ConnectionType.QueuedConnection)

    def _replace(self, project: Project) -> None:
        previous, self.window = self.window, EditorWindow(project)
        self.window.opened.connect(self._replace, Qt.ConnectionType.QueuedConnection)
        show(self.window)
        previous.close()
        previous.deleteLater()
