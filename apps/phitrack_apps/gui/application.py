"""Starting Qt and running a window."""

import gc
import os
import signal
import sys
import traceback

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QWidget

from phitrack.errors import InputError
from phitrack.pipeline.overlap import limit_thread_pools
from phitrack_apps.gui.widgets.icons import icon
from phitrack_apps.gui.widgets.messages import show_error
from phitrack_apps.gui.widgets.theme import ACCENT, apply_theme


def application() -> QApplication:
    """The process's one application, in phitrack's theme."""
    app = QApplication.instance()
    if not isinstance(app, QApplication):
        # Qt aborts the process when it finds no display.
        if sys.platform == "linux" and not any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
            raise InputError("there is no display to open a window on (DISPLAY is not set)")
        app = QApplication(["phitrack"])
    app.setApplicationName("phitrack")
    app.setWindowIcon(icon("logo", ACCENT))
    apply_theme(app)
    limit_thread_pools()
    sys.setswitchinterval(0.0005)  # or each call back from Qt waits up to 5 ms for the tracking thread
    gc.freeze()  # a full collection over the loaded libraries would stop the window for 0.1 s
    return app


def run(window: QWidget) -> None:
    """Show `window` until it is closed. Ctrl+C closes it in good order too."""
    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda *_: QTimer.singleShot(0, QApplication.closeAllWindows))
    sys.excepthook = _report
    # Python handles a signal only while it runs, and an idle Qt never calls it.
    pulse = QTimer()
    pulse.timeout.connect(lambda: None)
    pulse.start(250)
    show(window)
    QApplication.exec()


def show(window: QWidget) -> None:
    """Show `window`, no larger than its screen."""
    window.resize(window.size().boundedTo(window.screen().availableSize()))
    window.show()


def _report(_kind: type[BaseException], error: BaseException, _trace: object) -> None:
    """Qt carries on after an error in an event, so without a message the action would just seem to do nothing."""
    traceback.print_exception(error)
    if QApplication.activeWindow() and not QApplication.activeModalWidget():
        show_error(QApplication.activeWindow(), error)
