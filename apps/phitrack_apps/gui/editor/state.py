"""What the editor is looking at. The panels listen to this and never to each other."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu

from phitrack.annotation import Project, ShapeSeries, StudyProject, Timeline
from phitrack.annotation.review import Assessment
from phitrack.errors import InputError
from phitrack.segmentation import Click
from phitrack_apps.gui.editor.network import NetworkLoader
from phitrack_apps.gui.widgets.background import Background
from phitrack_apps.gui.widgets.controls import add_action
from phitrack_apps.gui.widgets.theme import MUTED

SETTLE_MS = 400  # after an edit, wait this long for the next one before fitting the model again


class EditorState(QObject):
    """The frame, the selected object and the edits in progress in `project`."""

    moved = Signal()  # another frame
    changed = Signal()  # the project's content, or the selected object
    edited = Signal()  # by the user, as opposed to by tracking
    navigated = Signal()  # moved by the user
    reshaped = Signal()  # `shapes` is up to date again
    regreyed = Signal()  # another window or level
    noticed = Signal()  # another `refusal`, or other `pending_clicks`
    said = Signal(str)  # for the status bar

    def __init__(self, project: Project, parent: QObject) -> None:
        super().__init__(parent)
        self.project, layout = project, project.layout
        self.selected: int | None = next(iter(project.objects), None)
        if layout.get("selected") in project.objects:
            self.selected = layout["selected"]
        self.frame = 0 if self.selected is None else next(iter(project.keyframes(self.selected)), 0)
        if isinstance(project, StudyProject):
            self.frame = project.slices // 2 * project.phases
        self.frame = layout.get("frame", self.frame)
        self.selection: range | None = None  # frames marked on the timeline
        self.following = False  # whether the picture goes with the tracker
        self.decoding = False  # whether the picture has yet to catch up with `frame`
        self.refusal = ""  # why the last edit was not made
        self.pending_clicks: list[Click] = []
        self.shapes: ShapeSeries | None = None
        self.greys = np.arange(256, dtype=np.uint8)  # what is shown for each grey
        self.network = NetworkLoader(self)
        self._timelines: dict[int, Timeline] = {}
        self._assessments: dict[int, Assessment] = {}
        self._shaping, self._outlining = Background(self), Background(self)
        self._turns = deque[tuple[Callable[[], object], bool]]()
        self._reshape = QTimer(self, singleShot=True)
        self._reshape.timeout.connect(self._fit_shapes)
        self.network.changed.connect(self._take_turns)

    @property
    def span(self) -> range:
        """The frames on the timeline: the whole clip, or one slice of a cardiac study."""
        length = self.project.phases or self.project.count
        first = self.frame - self.frame % length
        return range(first, first + length)

    @property
    def finds_heart(self) -> bool:
        """Only in short-axis MR can the ventricle be found from a point."""
        return isinstance(self.project, StudyProject) and self.project.finds_heart

    @property
    def colour(self) -> str:
        """The selected object's."""
        return MUTED if self.selected is None else self.project.objects[self.selected].colour

    @property
    def listed(self) -> list[int]:
        """The objects' ids, from front to back if they have been ordered."""
        return self.project.order or list(self.project.objects)

    @property
    def drawing(self) -> bool:
        """Whether a click or a box is still being answered."""
        return self._outlining.busy or bool(self._turns)

    def timeline(self, object_id: int) -> Timeline:
        """Of `object_id`, as of the last `refresh`."""
        if object_id not in self._timelines:
            self._timelines[object_id] = self.project.timeline(object_id)
        return self._timelines[object_id]

    def assessment(self, object_id: int) -> Assessment:
        """Of `object_id`, as of the last `refresh`."""
        if object_id not in self._assessments:
            self._assessments[object_id] = self.project.assess(object_id)
        return self._assessments[object_id]

    def stale_count(self) -> int:
        """The number of outlines that need tracking."""
        return sum(int(self.timeline(object_id).stale.sum()) for object_id in self.project.objects)

    def show(self, frame: int) -> None:
        """Move to `frame`, if there is one."""
        if frame != self.frame and 0 <= frame < self.project.count:
            self.frame, self.refusal, self.pending_clicks = frame, "", []
            self.moved.emit()

    def set_greys(self, greys: np.ndarray) -> None:
        """Show each grey of a study as its entry in `greys`."""
        self.greys = greys
        self.regreyed.emit()

    def take_over(self) -> None:
        """Neither the tracker nor playback moves the picture any more."""
        self.following = False
        self.navigated.emit()

    def go(self, frame: int) -> None:
        """Move to `frame` at the user's wish."""
        self.take_over()
        self.show(frame)

    def step(self, frames: int) -> None:
        """Go on by so many `frames`. A heart cycle wraps round; a clip stops at its ends."""
        span, target = self.span, self.frame + frames
        self.go(span[target % len(span)] if self.project.phases else min(max(target, 0), span[-1]))

    def select(self, object_id: int | None) -> None:
        """Make `object_id` the one that the tools change."""
        if object_id != self.selected:
            self.selected, self.shapes, self.refusal = object_id, None, ""
            self.changed.emit()
            self.reshaped.emit()
            self.reshape()

    def in_turn(self, action: Callable[[], object], needs_network: bool = False) -> None:
        """Do `action` once the clicks before it are answered and, if it `needs_network`, that is loaded."""
        self._turns.append((action, needs_network))
        self._take_turns()

    def add_action(
        self, menu: QMenu, text: str, run: Callable[[], object], *keys: str, picture: str | None = None
    ) -> QAction:
        """An entry of `menu`, with this `text`, `keys` and `picture`, whose `run` is done `in_turn`."""
        return add_action(menu, text, partial(self.in_turn, run), *keys, picture=picture)

    def outline(self, work: Callable[[int | None], int], click: Click | None = None) -> None:
        """Do the network's `work` on the selected object, off the window's thread. Its `click` shows meanwhile."""

        def finish(done: Future[int]) -> None:
            self.pending_clicks = [each for each in self.pending_clicks if each is not click]
            self._turns.appendleft((partial(self._take_outline, done), False))
            self._take_turns()

        self.pending_clicks += [click] if click else []
        self.noticed.emit()
        self.in_turn(lambda: self._outlining.run(partial(work, self.selected), finish), needs_network=True)

    @contextmanager
    def edit(self, label: str) -> Iterator[Project]:
        """One step of undo called `label`, after which every panel is brought up to date."""
        try:
            with self.project.edit(label):
                yield self.project
        finally:
            self.refusal = ""
            self.refresh()
        self._note_edit()

    @contextmanager
    def edit_object(self, label: str) -> Iterator[int]:
        """As `edit` with this `label`, for the selected object; the first drawing in a project creates it."""
        with self.edit(label) as project:
            if self.selected is None:
                self.selected = project.add_object()
            yield self.selected

    def undo(self, redo: bool = False) -> None:
        """Undo a step, or `redo` one, and go to where it was made."""
        if not (edit := self.project.redo() if redo else self.project.undo()):
            return
        self.refusal = ""
        self.refresh()
        if edit.object in self.project.objects:
            self.select(edit.object)
        if edit.frame is not None:
            self.go(edit.frame)
        self.said.emit(f"{'Redid' if redo else 'Undid'}: {edit.label}")
        self._note_edit()

    def refresh(self) -> None:
        """Have every panel read the project again."""
        self._timelines.clear()
        self._assessments.clear()
        if self.selected not in self.project.objects:
            self.selected, self.shapes = next(reversed(self.project.objects), None), None
            self.reshaped.emit()
        if not self.project.phases:
            self.network.ensure(self.project.settings.network)
        self.changed.emit()

    def reshape(self) -> None:
        """Bring `shapes` up to date, on a thread of its own."""
        self._reshape.start(0)

    def shut_down(self) -> None:
        """Wait for the work in hand, and begin no more."""
        self._turns.clear()
        self._reshape.stop()
        self._shaping.close()
        self._outlining.close()

    def _take_turns(self) -> None:
        while self._turns and not self._outlining.busy and not (self._turns[0][1] and self.network.loading):
            try:
                self._turns.popleft()[0]()
            except InputError as error:
                self.refusal = str(error)
                self.noticed.emit()

    def _take_outline(self, done: Future[int]) -> None:
        self.selected, self.refusal = done.result(), ""
        self.refresh()
        self._note_edit()
        if not self._turns:
            self._outlining.run_quietly(partial(self.project.prepare_click, done.result(), self.frame))

    def _note_edit(self) -> None:
        self.following = False
        self._reshape.start(SETTLE_MS)
        self.edited.emit()

    def _fit_shapes(self) -> None:
        if self._shaping.busy or self.drawing:
            self._reshape.start(SETTLE_MS // 4)
        elif (object_id := self.selected) is not None:
            self._shaping.run(lambda: self.project.shapes(object_id), lambda done: self._take_shapes(object_id, done))

    def _take_shapes(self, object_id: int, done: Future[ShapeSeries]) -> None:
        if object_id == self.selected:
            self.shapes = done.result()
            self.reshaped.emit()
