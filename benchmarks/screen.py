"""What the benchmarks of the windows share."""

import os
import sys


def need_display() -> None:
    """On a Linux machine without a display, start this script again under Xvfb."""
    if sys.platform == "linux" and not os.getenv("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "xcb"
        os.execvp("xvfb-run", ["xvfb-run", "-a", "-s", "-screen 0 1440x900x24", sys.executable, *sys.argv])


def wait(seconds: float) -> None:
    """Run Qt's event loop. Unlike `QTest.qWait`, this neither sleeps between events nor holds Python's lock."""
    from PySide6.QtCore import QEventLoop, QTimer

    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()
