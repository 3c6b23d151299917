"""The export dialog."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSpinBox,
    QWidget,
)

import phitrack
from phitrack.annotation import StudyProject
from phitrack.export import FORMATS, default_folder, what_is_missing
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.background import Background
from phitrack_apps.gui.widgets.controls import chooser, column, label, progress_bar, row
from phitrack_apps.gui.widgets.messages import confirm, describe
from phitrack_apps.gui.widgets.theme import WARNING

REPORT, ANALYSIS = "report", "analysis"
_LISTED_OBJECTS = 6  # More than these scroll.


class ExportDialog(QDialog):
    """Over the window `parent`, asks what to export from the project of `state`, and writes it in the background."""

    _progressed = Signal(int, int)

    def __init__(self, state: EditorState, parent: QWidget) -> None:
        super().__init__(parent, modal=True)
        self.setWindowTitle("Export")
        self.setMinimumWidth(560)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state, project = state, state.project
        self._worker, self._cancel = Background(self), threading.Event()
        self.format, self.path = chooser(), QLineEdit()
        self.format.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        if isinstance(project, StudyProject):
            self.format.addItem("Cardiac report, with masks and measures", REPORT)
        for name, entry in FORMATS.items():
            self.format.addItem(entry.title, name)
        if not isinstance(project, StudyProject):
            self.format.addItem("Analysis: cycle, speed and shape on one page", ANALYSIS)
        self.format.setMaxVisibleItems(self.format.count())
        frames = state.selection or range(project.count)
        self.first, self.last = (QSpinBox(maximum=project.count - 1, value=end) for end in (frames[0], frames[-1]))
        for field in (self.first, self.last):
            field.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.objects = self._object_list()
        every, none = QPushButton("All"), QPushButton("None")
        every.clicked.connect(partial(self._check_all, Qt.CheckState.Checked))
        none.clicked.connect(partial(self._check_all, Qt.CheckState.Unchecked))
        self.images = QCheckBox("Write the frames too")
        self.images.setChecked(True)
        self.keep_lost = QCheckBox("Keep the frames in which an object is lost")
        self.scale = QLineEdit(placeholderText="A known length, such as 240px=1.8m")
        self.fixed_camera = QCheckBox("The camera stood still")
        stale = state.stale_count()
        self.message = label(f"{stale:,} stale outlines will be tracked first." if stale else "", wrap=True)
        self.message.setStyleSheet(f"color: {WARNING}")
        self._progress = progress_bar()
        browse, cancel, self._export = QPushButton("Browse…"), QPushButton("Cancel"), QPushButton("Export")
        form = self._form = QFormLayout()
        form.addRow("Format", self.format)
        form.addRow("Frames", row(self.first, label("to"), self.last, label(f"of 0 to {project.count - 1}"), None))
        form.addRow(
            "Objects", row(self.objects, column(every, none, None)) if len(project.objects) > 2 else self.objects
        )
        form.addRow("Folder", row(self.path, browse))
        form.addRow("", self.images)
        form.addRow("", self.keep_lost)
        form.addRow("Scale", self.scale)
        form.addRow("", self.fixed_camera)
        self.setLayout(column(form, self.message, self._progress, None, row(None, cancel, self._export), margin=18))
        self._export.setDefault(True)
        self.format.currentIndexChanged.connect(self._suit_format)
        browse.clicked.connect(self._browse)
        cancel.clicked.connect(self.reject)
        self._export.clicked.connect(self._start)
        self._progressed.connect(self._show_progress)
        self._suit_format()

    def done(self, result: int) -> None:
        """Close with `result`, which cancels an export that is under way."""
        self._cancel.set()
        self._worker.close()
        self._state.refresh()
        self._state.reshape()
        super().done(result)

    def _object_list(self) -> QListWidget:
        objects = QListWidget(self)
        objects.setIconSize(QSize(12, 12))
        for each in self._state.project.objects.values():
            item = QListWidgetItem(each.name, objects)
            item.setData(Qt.ItemDataRole.UserRole, each.id)
            item.setData(Qt.ItemDataRole.DecorationRole, QColor(each.colour))
            item.setCheckState(Qt.CheckState.Checked)
        objects.ensurePolished()  # The theme sets the rows' height.
        objects.setFixedHeight(min(objects.count(), _LISTED_OBJECTS) * objects.sizeHintForRow(0) + 8)
        return objects

    def _check_all(self, state: Qt.CheckState) -> None:
        for index in range(self.objects.count()):
            self.objects.item(index).setCheckState(state)

    def _suit_format(self) -> None:
        name, project = self.format.currentData(), self._state.project
        self._form.setRowVisible(self.images, name in FORMATS and bool(FORMATS[name].picture))
        self._form.setRowVisible(self.keep_lost, name in FORMATS and FORMATS[name].trains)
        self._form.setRowVisible(self.scale, name == ANALYSIS)
        self._form.setRowVisible(self.fixed_camera, name == ANALYSIS)
        for part in (self.first, self.last, self.objects):
            part.setEnabled(name != REPORT)
        usual = default_folder(project.path, project.source_path, name)
        self.path.setText(str(Path(self.path.text()).parent / usual.name if self.path.text() else usual))

    def _browse(self) -> None:
        later = QFileDialog.Option.DontConfirmOverwrite
        self.path.setText(
            QFileDialog.getSaveFileName(self, "Export to", self.path.text(), options=later)[0] or self.path.text()
        )

    def _start(self) -> None:
        if not (typed := self.path.text().strip()):
            return
        out = self._state.project.path.parent / Path(typed).expanduser()
        taken = out.is_file() or (out.is_dir() and any(out.iterdir()))
        if taken and not confirm(self, f"{out} exists. Replace the earlier export?", "Replace"):
            return
        self._export.setEnabled(False)
        self._progress.setRange(0, 0)
        self._progress.show()
        self._worker.run(self._task(out, taken), partial(self._finish, out))

    def _task(self, out: Path, force: bool) -> Callable[[], object]:
        """The export that the fields ask for. They are read now, as another thread may not touch them."""
        name, project = self.format.currentData(), self._state.project
        if name == REPORT and isinstance(project, StudyProject):
            return partial(project.write_report, out, force=force)
        items = map(self.objects.item, range(self.objects.count()))
        objects = [item.data(Qt.ItemDataRole.UserRole) for item in items if item.checkState() == Qt.CheckState.Checked]
        frames = slice(self.first.value(), self.last.value() + 1)
        if name == ANALYSIS:
            scale, still, report = self.scale.text().strip() or None, self.fixed_camera.isChecked(), self._report
            return lambda: phitrack.analyse(  # Imported on first use, so the editor opens without it.
                project,
                out,
                objects=objects,
                frames=frames,
                scale=scale,
                fixed_camera=still,
                force=force,
                progress=report,
            )
        images, keep_lost = self.images.isChecked(), self.keep_lost.isChecked()
        return partial(project.export, name, out, force, images, frames, self._report, keep_lost, objects)

    def _report(self, done: int, total: int) -> None:
        if self._cancel.is_set():
            raise CancelledError
        self._progressed.emit(done, total)

    def _show_progress(self, done: int, total: int) -> None:
        self._progress.setRange(0, total)
        self._progress.setValue(done)

    def _finish(self, out: Path, done: Future[object]) -> None:
        self._export.setEnabled(True)
        self._progress.hide()
        if error := done.exception():
            self.message.setText(describe(error))
        else:
            self._state.said.emit("; ".join(filter(None, (f"Exported to {out}", what_is_missing(out)))))
            self.accept()
