import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog
from shiboken6 import isValid

from live.helpers import server  # noqa: F401
from phitrack_apps.gui.application import application

LEFT = Qt.MouseButton.LeftButton


class User:
    """Works a window with real mouse and key events. Points are in image coordinates."""

    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window
        window.show()
        self.focus()

    def focus(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)

    def on_screen(self, point):
        return self.window.canvas.to_screen().map(QPointF(*map(float, point))).toPoint()

    def drag(self, *points, button=LEFT, keys=Qt.KeyboardModifier.NoModifier):
        viewport, places = self.window.canvas.viewport(), [self.on_screen(point) for point in points]
        QTest.mousePress(viewport, button, keys, pos=places[0])
        for place in places[1:]:
            QTest.mouseMove(viewport, place)
        QTest.mouseRelease(viewport, button, pos=places[-1])

    def click(self, *points):
        for point in points:
            self.drag(point)

    def press(self, *keys):
        for key in keys:
            combination = QKeySequence(key)[0]
            QTest.keyClick(self.window.canvas, combination.key(), combination.keyboardModifiers())

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)


@pytest.fixture(scope="session", autouse=True)
def themed(qapp):
    application()


@pytest.fixture
def use(qtbot):
    windows = []

    def start(window):
        windows.append(window)
        return User(qtbot, window)

    yield start
    for window in filter(isValid, windows):
        window.close()
        window.deleteLater()


@pytest.fixture
def pick_file(monkeypatch):
    """Answer the system's file dialogs, which events cannot reach."""

    def pick(path):
        for name in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_, **__: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))

    return pick
