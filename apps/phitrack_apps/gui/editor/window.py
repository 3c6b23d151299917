"""The editor's window: its menus and layout."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu, QStackedWidget

from phitrack.annotation import Project, Status, StudyProject
from phitrack.cardiac.driver import NoHeart
from phitrack.cardiac.structures import CAVITY
from phitrack.errors import InputError
from phitrack_apps.gui.editor.cardiac import CardiacPanel
from phitrack_apps.gui.editor.curves import CurvesPanel
from phitrack_apps.gui.editor.edits import Edits
from phitrack_apps.gui.editor.exporting import ExportDialog
from phitrack_apps.gui.editor.frame_view import FrameView
from phitrack_apps.gui.editor.layout import Workspace
from phitrack_apps.gui.editor.memory import return_freed_frames
from phitrack_apps.gui.editor.model import ModelPanel
from phitrack_apps.gui.editor.objects import ObjectsPanel
from phitrack_apps.gui.editor.opening import Opener
from phitrack_apps.gui.editor.reviewing import Reviewer
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.editor.tools import Tools
from phitrack_apps.gui.editor.tracking import TrackingPanel
from phitrack_apps.gui.editor.transport import Transport
from phitrack_apps.gui.widgets.controls import add_action, add_toolbar, button, label, panel, row, sidebar
from phitrack_apps.gui.widgets.messages import busy
from phitrack_apps.gui.widgets.shortcuts import add_help_menu

MESSAGE_MS = 6000


class EditorWindow(QMainWindow):
    """Owns its `project`, and closes it. There is no Save: the project stores every edit as it is made."""

    opened = Signal(object)  # another project

    def __init__(self, project: Project) -> None:
        super().__init__()
        return_freed_frames()
        self._closed = False
        self.setWindowTitle(f"{project.path.name} – phitrack")
        self.resize(1360, 860)
        self.state = state = EditorState(project, self)
        titles = ("&File", "&Edit", "&Tools", "&Object", "&Go", "&View", "T&rack")
        file, edit, tools, objects, go, view, track = map(self.menuBar().addMenu, titles)

        if isinstance(project, StudyProject) and not project.objects and not project.next_redo:
            with busy(), suppress(NoHeart):
                project.find_ventricle()
                state.selected = project.structures[CAVITY]
        self.canvas = FrameView(state, view)
        self.views = QStackedWidget()
        self.views.addWidget(self.canvas)
        self.tools = Tools(state, self.canvas, tools)
        self.transport = Transport(state, go)
        self.objects = ObjectsPanel(state, objects)
        self.tracking = TrackingPanel(state, track)
        go.addSeparator()
        self.reviewer = Reviewer(state, go, self.tracking)
        track.addSeparator()
        self.model = ModelPanel(state, track)
        self.cardiac = None
        if isinstance(project, StudyProject):
            self.cardiac = CardiacPanel(state, project, self.menuBar().addMenu("&Study"), self.views)
            self.cardiac.opened.connect(self.opened)
        self.curves = CurvesPanel(state, view)
        self._switches = [*(each for each in view.actions() if each.isCheckable()), self.tracking.automatic]
        edits = Edits(state, edit)
        self._fill_file_menu(file)
        add_help_menu(self)

        history = (button(action, text=False) for action in (edits.undo, edits.redo))
        steps = button(self.reviewer.action), button(self._export), button(self.tracking.action, "primary")
        add_toolbar(self, self.tools, None, *history, *steps)
        panels = [each for each in (self.cardiac, self.objects, self.tracking, self.model, self.curves) if each]
        self.workspace = Workspace(state, self.views, self.transport)
        self.setCentralWidget(panel(row(self.workspace, sidebar(*panels), spacing=0)))
        self._frame_status, self.pointer = label(kind="muted"), label(kind="muted")
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setContentsMargins(8, 0, 8, 0)
        self.statusBar().addWidget(self.tools.hint, 1)
        for part in (self.tracking.progress, self._frame_status, self.pointer):
            self.statusBar().addPermanentWidget(part)
        self.pointer.setFixedSize(110, 16)  # so that a new text needs no new layout

        state.said.connect(lambda text: self.statusBar().showMessage(text, MESSAGE_MS))
        state.moved.connect(self._describe_frame)
        state.changed.connect(self._describe_frame)
        self.canvas.pressed.connect(state.take_over)  # the picture holds still under the pen
        self.canvas.pointed.connect(lambda x, y: self.pointer.setText(f" ·  x {x}, y {y}"))  # for --box and --point
        self.transport.number.editingFinished.connect(self.canvas.setFocus)
        self.canvas.setFocus()
        self.workspace.restore(self, self.canvas, self._switches)
        state.moved.emit()
        state.refresh()
        state.reshape()
        if self.cardiac:
            self.tracking.start(follow=False)
        if project.source.notes:
            state.said.emit(project.source.notes[0])

    def closeEvent(self, _event: QCloseEvent) -> None:
        if self._closed:
            return
        self._closed = True
        self.transport.pause()
        with suppress(InputError):  # A full disk must not keep the window open.
            self.workspace.remember(self, self.canvas, self._switches)
        for part in (self.reviewer, self.tracking, self.model, self.cardiac, self.canvas, self.state):
            if part:
                part.shut_down()
        self.state.project.close()

    def _fill_file_menu(self, menu: QMenu) -> None:
        Opener(self, menu, self.state.project.path).opened.connect(self.opened)
        menu.addSeparator()
        add_action(menu, "Import a mask or annotations…", self._import_file, "Ctrl+I")
        add_action(menu, "Import a folder of masks…", self._import_folder)
        self._export = self.state.add_action(menu, "Export…", self._ask_export, "Ctrl+E", picture="export")
        menu.addSeparator()
        add_action(
            menu,
            "Save",
            lambda: self.state.said.emit(f"Every edit is saved as you make it, in {self.state.project.path}"),
            "Ctrl+S",
        )
        add_action(menu, "Quit", self.close, "Ctrl+Q", "Ctrl+W")

    def _ask_export(self) -> None:
        self.transport.pause()
        self.tracking.stop()  # the export tracks what is left
        ExportDialog(self.state, self).show()

    def _import_file(self) -> None:
        kinds = "Masks, COCO, CVAT and LabelMe (*.png *.tif *.tiff *.bmp *.json *.xml *.zip);;All files (*)"
        self._import(QFileDialog.getOpenFileName(self, "Import", str(self.state.project.path.parent), kinds)[0])

    def _import_folder(self) -> None:
        self._import(QFileDialog.getExistingDirectory(self, "Import", str(self.state.project.path.parent)))

    def _import(self, name: str) -> None:
        if name:
            with busy(), self.state.edit("Import") as project:
                count = project.import_keyframes(Path(name), self.state.selected, self.state.frame)
            self.state.said.emit(f"Keyframes imported: {count:,}")

    def _describe_frame(self) -> None:
        state, parts = self.state, []
        if state.selected is not None:
            timeline = state.timeline(state.selected)
            status = Status(timeline.status[state.frame])
            parts = [status.name.lower()]
            if status == Status.TRACKED:
                parts += [
                    "stale" if timeline.stale[state.frame] else f"confidence {timeline.confidence[state.frame]:.2f}"
                ]
            if timeline.area[state.frame] > 0:
                parts += [f"{timeline.area[state.frame]:,.0f} px"]
        height, width = state.project.shape
        self._frame_status.setText("  ·  ".join([*parts, f"{width} × {height}"]))
