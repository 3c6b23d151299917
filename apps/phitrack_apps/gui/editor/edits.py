"""The Edit menu: undo, and what can be said of a frame without drawing."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu

from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.controls import add_action


class Edits(QObject):
    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__(menu)
        self._state, project = state, state.project
        self.undo = add_action(menu, "Undo", state.undo, "Ctrl+Z", picture="undo")
        self.redo = add_action(menu, "Redo", lambda: state.undo(redo=True), "Ctrl+Shift+Z", "Ctrl+Y", picture="redo")
        menu.addSeparator()
        self._need_object = [
            add_action(menu, "Accept as a keyframe", self._accept, "K"),
            add_action(menu, "Remove the keyframe", self._remove_keyframe, "Del"),
            add_action(menu, "Mark absent", lambda: self._mark("Mark absent", project.mark_absent), "X"),
            add_action(menu, "Mark present", lambda: self._mark("Mark present", project.mark_present), "Shift+X"),
        ]
        state.changed.connect(self._update)

    def _update(self) -> None:
        project = self._state.project
        for action, verb, edit in ((self.undo, "Undo", project.next_undo), (self.redo, "Redo", project.next_redo)):
            action.setEnabled(edit is not None)
            action.setText(f"{verb} {edit.lower()}" if edit else verb)
        for action in self._need_object:
            action.setEnabled(self._state.selected is not None)

    def _accept(self) -> None:
        state = self._state
        if state.selected is not None and (mask := state.project.mask(state.selected, state.frame)).any():
            with state.edit_object("Accept") as object_id:
                state.project.set_keyframe(object_id, state.frame, mask)
        else:
            state.said.emit("There is no outline here to accept. X marks the object absent.")

    def _remove_keyframe(self) -> None:
        state = self._state
        if state.selected is not None and state.frame in state.project.keyframes(state.selected):
            with state.edit_object("Remove keyframe") as object_id:
                state.project.remove_keyframe(object_id, state.frame)

    def _mark(self, label: str, mark: Callable[[int, int, int], object]) -> None:
        """The range marked on the timeline, or else the present frame."""
        state = self._state
        frames, state.selection = state.selection or [state.frame], None
        with state.edit_object(label) as object_id:
            mark(object_id, frames[0], frames[-1])
