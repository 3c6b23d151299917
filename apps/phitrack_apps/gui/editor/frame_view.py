"""The editor's canvas: the present frame under the project's outlines."""

from concurrent.futures import Future, wait

import cv2
import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QMenu

from phitrack.annotation import Status, StudyProject
from phitrack.errors import InputError
from phitrack_apps.gui.editor.frames import FrameCache
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.canvas import Canvas
from phitrack_apps.gui.widgets.controls import add_action
from phitrack_apps.gui.widgets.overlays import ClickMarker, Overlay, Shape
from phitrack_apps.gui.widgets.theme import BAD, MUTED, TEXT, WARNING

ZOOM_STEP = 1.4
MOST_TAGS = 6  # in a crowd, names would hide the objects, so only the selected one has its own
REST_MS = 150  # without a move for this long, the user is no longer scrubbing or holding a key
DECODING_S = 0.04  # how long the window waits for a frame before it goes on without it


class FrameView(Canvas):
    """Shows the frame of `state`, and adds its switches to `menu`."""

    _decoded = Signal(int, object)

    def __init__(self, state: EditorState, menu: QMenu) -> None:
        super().__init__()
        self._state, project = state, state.project
        # The project's tools then find their frame in the cache too, and the project closes it.
        self._frames = project.source = FrameCache(project.source, project.open_source)
        self._shown, self._is_preview, self._damage = state.frame, False, ""
        self._rest = QTimer(self, singleShot=True, interval=REST_MS)
        self._rest.timeout.connect(self._read_ahead)
        self._decoded.connect(self._take_frame, Qt.ConnectionType.QueuedConnection)
        add_action(menu, "Zoom in", lambda: self.zoom(ZOOM_STEP), "+", "=")
        add_action(menu, "Zoom out", lambda: self.zoom(1 / ZOOM_STEP), "-")
        add_action(menu, "Fit the picture", self.fit, "F")
        add_action(menu, "Zoom to the object", self.zoom_to_object, "Z")
        menu.addSeparator()
        self._outlines = add_action(menu, "Outlines", self._show_outlines, "G", checked=True)
        self._fill = add_action(menu, "Fill", self._show_outlines, "Shift+G", checked=project.phases is None)
        self._names = add_action(menu, "Names", self._show_outlines, checked=project.phases is None)
        for signal in (state.moved, state.regreyed):
            signal.connect(self._show_frame)
        for signal in (state.changed, state.noticed, state.network.changed):
            signal.connect(self._show_outlines)
        self.show_image(np.zeros((1, 1), np.uint8), project.shape)

    def zoom_to_object(self) -> None:
        """Fill the view with the selected object."""
        state = self._state
        if state.selected is not None and (region := state.project.region(state.selected, state.frame)):
            self.zoom_to(*region.box)

    def shut_down(self) -> None:
        """Ask for no more frames."""
        self._rest.stop()
        self._decoded.disconnect()
        self.blockSignals(True)

    def _show_frame(self) -> None:
        self.cancel_gesture()
        state, frame, last = self._state, self._state.frame, self._shown
        if (preview := self._frames.move_to(frame)) is not None:
            self._show(frame, preview, is_preview=True)
        elif wait([decoded := self._frames.fetch(frame)], 0 if state.decoding else DECODING_S).done:
            self._show_decoded(frame, decoded)
        else:
            state.decoding, self.accepts_gestures = True, False
            decoded.add_done_callback(lambda done: self._decoded.emit(frame, done))
            self._show_outlines()
        if not state.following and 0 < frame - last <= 4:  # While it is followed, the tracker needs the cores more.
            self._frames.read_ahead(resting=False)
        self._rest.start()

    def _read_ahead(self) -> None:
        frame = self._state.frame
        if self._is_preview:
            self._frames.fetch(frame).add_done_callback(lambda done: self._decoded.emit(frame, done))
        if not (self._state.following or self._state.decoding):
            self._frames.read_ahead(resting=True)

    def _take_frame(self, frame: int, decoded: Future[np.ndarray]) -> None:
        """While the user scrubs faster than frames decode, each is shown as it comes."""
        if not decoded.cancelled() and (self._state.decoding or frame == self._state.frame):
            self._show_decoded(frame, decoded)
            self._rest.start()

    def _show_decoded(self, frame: int, decoded: Future[np.ndarray]) -> None:
        try:
            self._show(frame, decoded.result())
        except InputError as error:
            self._show(frame, np.zeros((1, 1), np.uint8), damage=str(error))

    def _show(self, frame: int, image: np.ndarray, is_preview: bool = False, damage: str = "") -> None:
        state = self._state
        self._shown, self._is_preview, self._damage = frame, is_preview, damage
        state.decoding, self.accepts_gestures = frame != state.frame, frame == state.frame
        self.show_image(cv2.LUT(image, state.greys) if state.project.phases else image, state.project.shape)
        self._show_outlines()

    def _show_outlines(self) -> None:
        state, project, overlays = self._state, self._state.project, list[Overlay]()
        regions, objects = project.regions(self._shown) if self._outlines.isChecked() else {}, project.objects
        for object_id in sorted(regions.keys() & objects.keys(), key=lambda each: each == state.selected):
            selected = object_id == state.selected
            overlays.append(
                Shape(
                    regions[object_id].contours,
                    objects[object_id].colour,
                    line="dashed" if state.timeline(object_id).stale[self._shown] else "solid",
                    width=2 if selected else 1,
                    fill=(0.25 if selected else 0.12) * self._fill.isChecked(),
                    tag=objects[object_id].name
                    if self._names.isChecked() and (selected or len(regions) <= MOST_TAGS)
                    else "",
                )
            )
        clicks = project.clicks(state.selected, self._shown) if state.selected in regions else ()
        overlays += [ClickMarker(*click) for click in (*clicks, *state.pending_clicks)]
        self.show_overlays(overlays)
        self.show_notice(*self._notice())

    def _notice(self) -> tuple[str, str]:
        state, project = self._state, self._state.project
        if state.decoding:
            return f"Reading frame {state.frame}…", MUTED
        if problem := self._damage or state.refusal:
            return problem[0].upper() + problem[1:], BAD
        if state.network.loading and state.network.notice:
            return state.network.notice, TEXT
        if isinstance(project, StudyProject) and project.excluded().flat[state.frame]:
            return "Excluded from the volumes", WARNING
        if state.selected is None:
            in_study = "Click in the heart" if state.finds_heart else "Draw round the cavity"
            return f"{in_study if project.phases else 'Click an object, or drag a box round it,'} to begin", TEXT
        name, timeline = project.objects[state.selected].name, state.timeline(state.selected)
        status, assessment = timeline.status, state.assessment(state.selected)
        if not (status.any() or timeline.stale.any()):
            return f"Outline {name} on any frame", TEXT
        if not project.phases and status.max() == Status.KEYFRAME and status.min() == Status.UNTRACKED:
            return f"Correct the outline of {name} if need be, then press T to track it", TEXT
        if status[state.frame] == Status.ABSENT:
            return f"{name} is absent here", MUTED
        if status[state.frame] == Status.LOST or assessment.doubtful[state.frame]:
            reason = assessment.reason[state.frame] or "it was lost"
            return f"Check {name}: {reason}", BAD if status[state.frame] == Status.LOST else WARNING
        return "", TEXT
