"""The Help menu, whose list of shortcuts is read from the other menus and so is never out of date."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QGridLayout, QMainWindow, QMenu

from phitrack_apps.gui.widgets.controls import add_action, column, heading, label, row

MOUSE = [("Zoom", "Wheel"), ("Pan", "Right or middle drag")]
ROWS_PER_COLUMN = 18


def add_help_menu(window: QMainWindow) -> None:
    """Give `window` its Help menu."""
    add_action(window.menuBar().addMenu("&Help"), "Keyboard shortcuts", lambda: _show_shortcuts(window), "F1", "?")


def _show_shortcuts(window: QMainWindow) -> None:
    groups = {menu.menuAction().iconText(): _shortcuts(menu) for menu in window.menuBar().findChildren(QMenu)}
    grids: list[QGridLayout] = []
    for title, entries in (groups | {"Mouse": MOUSE}).items():
        if not entries:
            continue
        if not grids or grids[-1].rowCount() + len(entries) > ROWS_PER_COLUMN:
            grids.append(QGridLayout())
            grids[-1].setSpacing(7)
        grid = grids[-1]
        grid.setRowMinimumHeight(grid.rowCount(), 30)
        grid.addWidget(heading(title), grid.rowCount() - 1, 0, Qt.AlignmentFlag.AlignBottom)
        for text, keys in entries:
            grid.addWidget(label(text), grid.rowCount(), 0)
            grid.addWidget(label(keys, "muted"), grid.rowCount() - 1, 1, Qt.AlignmentFlag.AlignRight)
    dialog = QDialog(window)
    dialog.setWindowTitle("Keyboard shortcuts")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(row(*(column(grid, None) for grid in grids), spacing=40, margin=24))
    dialog.show()


def _shortcuts(menu: QMenu) -> list[tuple[str, str]]:
    return [
        (action.text().rstrip("…"), action.shortcut().toString(QKeySequence.SequenceFormat.NativeText))
        for action in menu.actions()
        if action.shortcuts() and action.isVisible()
    ]
