"""The project's objects: adding, naming, colouring and removing them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QMenu, QWidget

from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.controls import add_action, button, column, heading, row
from phitrack_apps.gui.widgets.messages import reporting
from phitrack_apps.gui.widgets.object_list import ObjectList


class ObjectsPanel(QWidget):
    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state = state
        self.list = ObjectList(editable=True)
        self.list.setToolTip("Double-click a name or a class to change it")
        self.list.chosen.connect(state.select)
        # Queued, because the edit may rebuild the list whose item is still sending the signal.
        self.list.retyped.connect(self._rename, Qt.ConnectionType.QueuedConnection)
        add = add_action(menu, "New object", self._add, "N", picture="add")
        colour = add_action(menu, "Colour…", self._recolour, picture="colour")
        remove = add_action(menu, "Remove object", self._remove, "Ctrl+Del", picture="remove")
        self._need_object = [
            add_action(menu, "Rename", lambda: self.list.edit(self.list.currentIndex()), "F2"),
            add_action(menu, "Next object", self._select_next, "C"),
            colour,
            remove,
        ]
        buttons = (button(action, text=False) for action in (add, colour, remove))
        self.setLayout(column(row(heading("Objects"), None, *buttons, spacing=0), self.list, spacing=2))
        state.changed.connect(self._show)

    def _show(self) -> None:
        objects = self._state.project.objects.values()
        self.list.show_objects({o.id: (o.colour, o.name, o.category) for o in objects}, self._state.selected)
        for action in self._need_object:
            action.setEnabled(bool(objects))

    def _add(self) -> None:
        with self._state.edit("New object") as project:
            self._state.select(project.add_object())

    def _rename(self, object_id: int, name: str, category: str) -> None:
        with reporting(self), self._state.edit("Rename") as project:
            project.update_object(object_id, name=name, category=category)

    def _recolour(self) -> None:
        state = self._state
        colour = QColorDialog.getColor(QColor(state.colour), self, "Object colour")
        if colour.isValid():
            with state.edit_object("Colour") as object_id:
                state.project.update_object(object_id, colour=colour.name())

    def _remove(self) -> None:
        with self._state.edit_object("Remove object") as object_id:
            self._state.project.remove_object(object_id)

    def _select_next(self) -> None:
        ids = list(self._state.project.objects)
        self._state.select(ids[(ids.index(self._state.selected or ids[0]) + 1) % len(ids)])
