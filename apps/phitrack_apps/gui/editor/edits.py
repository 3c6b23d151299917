"""The Edit menu: undo, and what can be said of a frame or a range without drawing."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu

from phitrack_apps.gui.editor.state import EditorState


class Edits(QObject):
    """Fills `menu` with edits of the selected object of `state`."""

    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__(menu)
        self._state, project, add = state, state.project, partial(state.add_action, menu)
        self.undo = add("Undo", state.undo, "Ctrl+Z", picture="undo")
        self.redo = add("Redo", lambda: state.undo(redo=True), "Ctrl+Shift+Z", "Ctrl+Y", picture="redo")
        menu.addSeparator()
        self._need_object = [
            add("Accept as a keyframe", self._accept, "K"),
            add("Remove the keyframe", self._remove_keyframe, "Del"),
        ]
        menu.addSeparator()
        for text, edit, key in (
            ("Remove specks", project.remove_specks, "U"),
            ("Fill holes", project.fill_holes, "Shift+U"),
            ("Mark absent", project.mark_absent, "X"),
            ("Mark present", project.mark_present, "Shift+X"),
        ):
            self._need_object.append(add(text, partial(self._edit_range, text, edit), key))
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
        if state.selected is not None and (region := state.project.region(state.selected, state.frame)):
            with state.edit_object("Accept") as object_id:
                state.project.set_keyframe(object_id, state.frame, region)
        else:
            state.said.emit("There is no outline here to accept. X marks the object absent.")

    def _remove_keyframe(self) -> None:
        state = self._state
        if state.selected is not None and state.frame in state.project.keyframes(state.selected):
            with state.edit_object("Remove keyframe") as object_id:
                state.project.remove_keyframe(object_id, state.frame)

    def _edit_range(self, label: str, edit: Callable[[int, int, int], object]) -> None:
        """The range marked on the timeline, if the present frame is in it, or else that frame."""
        state = self._state
        marked = state.selection
        frames = marked if marked and state.frame in marked else range(state.frame, state.frame + 1)
        with state.edit_object(label) as object_id:
            edit(object_id, frames[0], frames[-1])
        state.said.emit(f"{label}: frames {frames[0]} to {frames[-1]}" if len(frames) > 1 else f"{label}: this frame")
