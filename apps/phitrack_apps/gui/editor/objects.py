"""The project's objects: adding, naming, ordering, locking, swapping, splitting, merging and removing them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog, QMenu, QToolButton, QWidget

from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.controls import add_action, button, checkbox, column, heading, row
from phitrack_apps.gui.widgets.icons import swatch
from phitrack_apps.gui.widgets.object_list import ObjectList


class ObjectsPanel(QWidget):
    """Lists the objects of `state`, and fills `menu` with what can be done to the selected one."""

    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state, add = state, partial(state.add_action, menu)
        self.list = ObjectList(editable=True)
        self.list.setToolTip("Double-click a name or a class to change it")
        self.list.chosen.connect(lambda object_id: state.in_turn(partial(state.select, object_id)))
        # Queued, because the edit may rebuild the list whose item is still sending the signal.
        self.list.retyped.connect(self._rename, Qt.ConnectionType.QueuedConnection)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(lambda place: menu.popup(self.list.mapToGlobal(place)))

        new = add("New object", self._add, "N", picture="add")
        following = add("Next object", self._select_next, "C")
        rename = add_action(menu, "Rename", lambda: self.list.edit(self.list.currentIndex()), "F2")
        colour = add_action(menu, "Colour…", self._recolour, picture="colour")
        remove = add("Remove object", self._remove, "Ctrl+Del", picture="remove")
        menu.addSeparator()
        self._lock = add("Lock", self._toggle_lock, "Ctrl+L", picture="lock")
        forward = add("Bring forward", partial(self._move, -1), "Ctrl+Up", picture="up")
        back = add("Send back", partial(self._move, 1), "Ctrl+Down", picture="down")
        self._unorder = add("Forget the order", self._forget_order)
        self._exclusive = add("Objects exclude each other", self._toggle_exclusive)
        for switch in (self._lock, self._exclusive):
            switch.setCheckable(True)
        menu.addSeparator()
        self.swap = self._add_partner_menu(menu, "Swap from this frame on with", "Swap", self._swap)
        self.split = add("Split the track at this frame", self._split)
        self.split.setIconText("Split")
        self.merge = self._add_partner_menu(menu, "Merge with", "Merge", self._merge)
        self._need_object = [following, rename, colour, remove, self._lock, self.split]
        self._need_two = [forward, back, self.swap.menuAction(), self.merge.menuAction()]

        icons = (button(action, text=False) for action in (new, self._lock, forward, back, colour, remove))
        layout = column(row(heading("Objects"), None, *icons, spacing=0), self.list, spacing=4)
        actions = self.swap.menuAction(), self.split, self.merge.menuAction()
        if state.project.phases:  # A heart's structures have fixed identities, and lie within each other.
            for action in (*actions, self._exclusive):
                action.setVisible(False)
        else:
            identities = [button(action, "button") for action in actions]
            for each in identities:
                each.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
            layout.addLayout(column(row(*identities, None), checkbox(self._exclusive), spacing=8))
        self.setLayout(layout)
        state.changed.connect(self._show)

    def _add_partner_menu(self, parent: QMenu, title: str, short: str, edit: Callable[[int], None]) -> QMenu:
        menu, state = parent.addMenu(title), self._state
        menu.menuAction().setIconText(short)
        menu.menuAction().setToolTip(f"{title} another object")

        def fill() -> None:
            menu.clear()
            for other in (state.project.objects[each] for each in state.listed if each != state.selected):
                action = state.add_action(menu, other.name.replace("&", "&&"), partial(edit, other.id))
                action.setIcon(swatch(other.colour))
                action.setIconVisibleInMenu(True)

        menu.aboutToShow.connect(fill)
        return menu

    def _show(self) -> None:
        state, project = self._state, self._state.project
        objects, locked = project.objects, set(filter(project.is_locked, state.listed))
        rows = {each: (objects[each].colour, objects[each].name, objects[each].category) for each in state.listed}
        self.list.show_objects(rows, state.selected, locked)
        for least, actions in enumerate((self._need_object, self._need_two), 1):
            for action in actions:
                action.setEnabled(len(objects) >= least)
        self._lock.setChecked(state.selected in locked)
        self._exclusive.setChecked(project.exclusive)
        self._unorder.setEnabled(project.order is not None)

    def _add(self) -> None:
        with self._state.edit("New object") as project:
            self._state.select(project.add_object())

    def _rename(self, object_id: int, name: str, category: str) -> None:
        def rename() -> None:
            with self._state.edit("Rename") as project:
                project.update_object(object_id, name=name, category=category)

        self._state.in_turn(rename)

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
        ids = self._state.listed
        self._state.select(ids[(ids.index(self._state.selected or ids[0]) + 1) % len(ids)])

    def _toggle_lock(self) -> None:
        project = self._state.project
        locked = project.is_locked(self._state.selected or 0)
        with self._state.edit_object("Unlock" if locked else "Lock") as object_id:
            project.lock(object_id, not locked)

    def _toggle_exclusive(self) -> None:
        with self._state.edit("Allow overlaps" if self._state.project.exclusive else "Exclude overlaps") as project:
            project.set_exclusive(not project.exclusive)

    def _move(self, places: int) -> None:
        ids = self._state.listed
        with self._state.edit_object("Change order") as object_id:
            place = ids.index(object_id)
            ids.insert(max(place + places, 0), ids.pop(place))
            self._state.project.set_order(ids)
        self._state.said.emit("Objects higher in the list are in front.")

    def _forget_order(self) -> None:
        with self._state.edit("Change order") as project:
            project.set_order(None)

    def _swap(self, other: int) -> None:
        with self._state.edit_object("Swap") as object_id:
            self._state.project.swap(object_id, other, self._state.frame)

    def _split(self) -> None:
        with self._state.edit_object("Split") as object_id:
            self._state.select(self._state.project.split(object_id, self._state.frame))

    def _merge(self, other: int) -> None:
        with self._state.edit_object("Merge") as object_id:
            self._state.project.merge(object_id, other)
