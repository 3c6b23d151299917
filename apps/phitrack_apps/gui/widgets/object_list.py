"""The list of objects, each with its colour."""

from collections.abc import Collection, Mapping, Sequence

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from phitrack_apps.gui.widgets.icons import swatch
from phitrack_apps.gui.widgets.theme import MUTED

ROW_HEIGHT, MOST_ROWS = 20, 24


class ObjectList(QTreeWidget):
    """A row per object: its name and one detail. If `editable`, a double click changes either."""

    chosen = Signal(int)
    retyped = Signal(int, str, str)

    def __init__(self, editable: bool) -> None:
        super().__init__()
        self._editable = editable
        self._ids: list[int] = []
        self._marks: list[tuple[str, bool]] = []
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.currentItemChanged.connect(lambda item: self.chosen.emit(self._id_of(item)) if item else None)
        self.itemChanged.connect(lambda item: self.retyped.emit(self._id_of(item), item.text(0), item.text(1)))

    def show_objects(
        self, rows: Mapping[int, Sequence[str]], selected: int | None, locked: Collection[int] = ()
    ) -> None:
        """`rows` maps each id to (colour, name, detail). One is `selected`, and some may be `locked`."""
        with QSignalBlocker(self):
            marks = [(colour, object_id in locked) for object_id, (colour, *_) in rows.items()]
            if (list(rows), marks) != (self._ids, self._marks):
                self._ids, self._marks = list(rows), marks
                self.clear()
                self.addTopLevelItems([self._item(*mark) for mark in marks])
            for index, (object_id, (_, *texts)) in enumerate(rows.items()):
                item = self.topLevelItem(index)
                assert item is not None
                for column, text in enumerate(texts):
                    item.setText(column, text)
                if object_id == selected and item is not self.currentItem():
                    self.setCurrentItem(item)
        self.setFixedHeight(ROW_HEIGHT * min(max(len(rows), 2), MOST_ROWS) + 10)

    def _item(self, colour: str, locked: bool) -> QTreeWidgetItem:
        item = QTreeWidgetItem()
        item.setIcon(0, swatch(colour, locked))
        item.setForeground(1, QColor(MUTED))
        if self._editable:
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        return item

    def _id_of(self, item: QTreeWidgetItem) -> int:
        return self._ids[self.indexOfTopLevelItem(item)]
