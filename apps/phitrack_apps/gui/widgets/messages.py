"""Telling the user: errors, questions and the busy pointer."""

from collections.abc import Iterator
from contextlib import contextmanager

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMessageBox, QWidget

from phitrack.errors import InputError

EXPECTED_ERRORS = (InputError, OSError)


@contextmanager
def reporting(parent: QWidget | None) -> Iterator[None]:
    """Show bad input as a message over `parent`, and carry on."""
    try:
        yield
    except EXPECTED_ERRORS as error:
        show_error(parent, error)


@contextmanager
def busy() -> Iterator[None]:
    """Show the waiting pointer meanwhile."""
    QGuiApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
    try:
        yield
    finally:
        QGuiApplication.restoreOverrideCursor()


def describe(error: BaseException) -> str:
    """`error` in one line."""
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


def show_error(parent: QWidget | None, error: BaseException) -> None:
    """Show `error` in a box over `parent`, without waiting for an answer."""
    box = _message_box(parent, QMessageBox.Icon.Warning, describe(error))
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def confirm(parent: QWidget | None, question: str, verb: str) -> bool:
    """Ask `question` over `parent`. True if the user presses the button that says `verb`."""
    box = _message_box(parent, QMessageBox.Icon.Question, question)
    yes = box.addButton(verb, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    return box.clickedButton() is yes


def _message_box(parent: QWidget | None, kind: QMessageBox.Icon, text: str) -> QMessageBox:
    box = QMessageBox(kind, "phitrack", text, parent=parent.window() if parent else None)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box
