"""What the editor is looking at. The panels listen to this and never to each other."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from phitrack.annotation import Project, ShapeSeries, StudyProject, Timeline
from phitrack_apps.gui.widgets.background import Background
from phitrack_apps.gui.widgets.theme import MUTED

SETTLE_MS = 400  # after an edit, wait this long for the next one before fitting the model again


class EditorState(QObject):
    moved = Signal()  # another frame
    changed = Signal()  # the project's content, or the selected object
    edited = Signal()  # by the user, as opposed to by tracking
    navigated = Signal()  # moved by the user
    reshaped = Signal()  # `shapes` is up to date again
    regreyed = Signal()  # another window or level
    said = Signal(str)

    def __init__(self, project: Project, parent: QObject) -> None:
        super().__init__(parent)
        self.project = project
        self.selected: int | None = next(iter(project.objects), None)
        self.frame = 0 if self.selected is None else next(iter(project.keyframes(self.selected)), 0)
        if isinstance(project, StudyProject):
            self.frame = project.slices // 2 * project.phases
        self.selection: range | None = None  # frames marked on the timeline
        self.following = False  # whether the picture goes with the tracker
        self.shapes: ShapeSeries | None = None
        self.greys = np.arange(256, dtype=np.uint8)  # what is shown for each grey
        self._timelines: dict[int, Timeline] = {}
        self._shaping = Background(self)
        self._reshape = QTimer(self, singleShot=True)
        self._reshape.timeout.connect(self._fit_shapes)

    @property
    def span(self) -> range:
        """The frames on the timeline: the whole clip, or one slice of a cardiac study."""
        length = self.project.phases or self.project.count
        first = self.frame - self.frame % length
        return range(first, first + length)

    @property
    def starts_by_click(self) -> bool:
        """Only in short-axis MR can the ventricle be found from a point."""
        return isinstance(self.project, StudyProject) and self.project.finds_heart

    @property
    def colour(self) -> str:
        """The selected object's."""
        return MUTED if self.selected is None else self.project.objects[self.selected].colour

    def timeline(self, object_id: int) -> Timeline:
        if object_id not in self._timelines:
            self._timelines[object_id] = self.project.timeline(object_id)
        return self._timelines[object_id]

    def stale_count(self) -> int:
        return sum(int(self.timeline(object_id).stale.sum()) for object_id in self.project.objects)

    def show(self, frame: int) -> None:
        if frame != self.frame and 0 <= frame < self.project.count:
            self.frame = frame
            self.moved.emit()

    def set_greys(self, greys: np.ndarray) -> None:
        self.greys = greys
        self.regreyed.emit()

    def take_over(self) -> None:
        """Neither the tracker nor playback moves the picture any more."""
        self.following = False
        self.navigated.emit()

    def go(self, frame: int) -> None:
        self.take_over()
        self.show(frame)

    def step(self, frames: int) -> None:
        """A heart cycle wraps round; a clip stops at its ends."""
        span, target = self.span, self.frame + frames
        self.go(span[target % len(span)] if self.project.phases else min(max(target, 0), span[-1]))

    def select(self, object_id: int | None) -> None:
        if object_id != self.selected:
            self.selected, self.shapes = object_id, None
            self.changed.emit()
            self.reshaped.emit()
            self.reshape()

    @contextmanager
    def edit(self, label: str) -> Iterator[Project]:
        """One step of undo, after which every panel is brought up to date."""
        try:
            with self.project.edit(label):
                yield self.project
        finally:
            self.refresh()
        self._note_edit()

    @contextmanager
    def edit_object(self, label: str) -> Iterator[int]:
        """As `edit`, for the selected object; the first drawing in a project creates it."""
        with self.edit(label) as project:
            if self.selected is None:
                self.selected = project.add_object()
            yield self.selected

    def undo(self, redo: bool = False) -> None:
        if not (edit := self.project.redo() if redo else self.project.undo()):
            return
        self.refresh()
        if edit.object in self.project.objects:
            self.select(edit.object)
        if edit.frame is not None:
            self.go(edit.frame)
        self.said.emit(f"{'Redid' if redo else 'Undid'}: {edit.label}")
        self._note_edit()

    def refresh(self) -> None:
        self._timelines.clear()
        if self.selected not in self.project.objects:
            self.selected, self.shapes = next(reversed(self.project.objects), None), None
            self.reshaped.emit()
        self.changed.emit()

    def reshape(self) -> None:
        """Bring `shapes` up to date. Fitting a model to a whole clip takes a second or so, on a thread of its own."""
        self._reshape.start(0)

    def shut_down(self) -> None:
        self._reshape.stop()
        self._shaping.close()

    def _note_edit(self) -> None:
        self.following = False
        self._reshape.start(SETTLE_MS)
        self.edited.emit()

    def _fit_shapes(self) -> None:
        if self._shaping.busy:
            self._reshape.start(SETTLE_MS // 4)
        elif (object_id := self.selected) is not None:
            self._shaping.run(lambda: self.project.shapes(object_id), lambda done: self._take_shapes(object_id, done))

    def _take_shapes(self, object_id: int, done: Future[ShapeSeries]) -> None:
        if object_id == self.selected:
            self.shapes = done.result()
            self.reshaped.emit()
