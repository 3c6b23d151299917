"""The editor's canvas: the present frame under the project's outlines."""

import cv2
import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMenu

from phitrack.annotation import Status, StudyProject
from phitrack.errors import InputError
from phitrack_apps.gui.editor.frames import FrameCache
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.canvas import Canvas
from phitrack_apps.gui.widgets.controls import add_action
from phitrack_apps.gui.widgets.overlays import Shape
from phitrack_apps.gui.widgets.theme import BAD, MUTED, TEXT, WARNING

ZOOM_STEP = 1.4
SETTLE_MS = 120  # after a jump, wait this long for the next one before reading ahead


class Stage(Canvas):
    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state, project = state, state.project
        # The project's tools then find their frame in the cache too, and the project closes it.
        self._frames = project.source = FrameCache(project.source, project.open_source)
        self._shown, self._damage = -1, ""
        self._settled = QTimer(self, singleShot=True)
        self._settled.timeout.connect(self._frames.read_ahead)
        add_action(menu, "Zoom in", lambda: self.zoom(ZOOM_STEP), "+", "=")
        add_action(menu, "Zoom out", lambda: self.zoom(1 / ZOOM_STEP), "-")
        add_action(menu, "Fit the picture", self.fit, "F")
        add_action(menu, "Zoom to the object", self.zoom_to_object, "Z")
        menu.addSeparator()
        self._outlines = add_action(menu, "Outlines", self._show_outlines, "G", checked=True)
        self._fill = add_action(menu, "Fill", self._show_outlines, "Shift+G", checked=project.phases is None)
        self._names = add_action(menu, "Names", self._show_outlines, checked=project.phases is None)
        state.moved.connect(self._show_frame)
        state.regreyed.connect(self._show_frame)
        state.changed.connect(self._show_outlines)

    def shut_down(self) -> None:
        self._settled.stop()

    def _show_frame(self) -> None:
        self.cancel_gesture()
        try:
            image, self._damage = self._frames[self._state.frame].image, ""
        except InputError as error:
            image, self._damage = np.zeros(self._state.project.shape, np.uint8), str(error)
        self.show_image(cv2.LUT(image, self._state.greys) if self._state.project.phases else image)
        self._show_outlines()
        if not self._state.following:  # the tracker needs the cores more
            self._settled.start(0 if abs(self._state.frame - self._shown) <= 4 else SETTLE_MS)
        self._shown = self._state.frame

    def _show_outlines(self) -> None:
        state, shapes = self._state, []
        for each in state.project.objects.values() if self._outlines.isChecked() else ():
            selected = each.id == state.selected
            shapes.append(
                Shape(
                    state.project.contours(each.id, state.frame),
                    each.colour,
                    line="dashed" if state.timeline(each.id).stale[state.frame] else "solid",
                    width=2 if selected else 1,
                    fill=(0.25 if selected else 0.12) * self._fill.isChecked(),
                    tag=each.name if self._names.isChecked() else "",
                )
            )
        self.show_overlays(shapes)
        self.show_notice(*self._notice())

    def _notice(self) -> tuple[str, str]:
        state, project = self._state, self._state.project
        if self._damage:
            return self._damage, BAD
        if isinstance(project, StudyProject) and project.excluded().flat[state.frame]:
            return "Excluded from the volumes", WARNING
        if state.selected is None:
            in_study = "Click in the heart" if state.starts_by_click else "Draw round the cavity"
            return f"{in_study if project.phases else 'Drag a box round an object'} to begin", TEXT
        name, status = project.objects[state.selected].name, state.timeline(state.selected).status
        if (
            not (status == Status.KEYFRAME).any()
            and not state.timeline(state.selected).stale.any()
            and not status.any()
        ):
            return f"Outline {name} on any frame", TEXT
        if not project.phases and set(np.unique(status)) == {Status.KEYFRAME, Status.UNTRACKED}:
            return f"Correct the outline of {name} if need be, then press T to track it", TEXT
        notices = {Status.LOST: (f"{name} is lost here", BAD), Status.ABSENT: (f"{name} is absent here", MUTED)}
        return notices.get(status[state.frame], ("", TEXT))

    def zoom_to_object(self) -> None:
        state = self._state
        if state.selected is not None and (contours := state.project.contours(state.selected, state.frame)):
            points = np.concatenate(contours)
            self.zoom_to(*points.min(axis=0), *np.ptp(points, axis=0))
