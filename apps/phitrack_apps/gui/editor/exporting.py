"""The export dialog."""

import threading
from concurrent.futures import CancelledError, Future
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QFileDialog, QFormLayout, QLineEdit, QPushButton, QWidget

from phitrack.annotation import StudyProject
from phitrack.io.exchange import FORMATS
from phitrack.io.exchange.exporting import what_was_left_out
from phitrack_apps.gui.editor.state import EditorState
from phitrack_apps.gui.widgets.background import Background
from phitrack_apps.gui.widgets.controls import chooser, column, label, progress_bar, row
from phitrack_apps.gui.widgets.messages import confirm, describe
from phitrack_apps.gui.widgets.theme import WARNING

REPORT = "report"


class ExportDialog(QDialog):
    _progressed = Signal(int, int)

    def __init__(self, state: EditorState, parent: QWidget) -> None:
        super().__init__(parent, modal=True)
        self.setWindowTitle("Export")
        self.setMinimumWidth(560)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state = state
        self._worker, self._cancel = Background(self), threading.Event()
        self.format, self.path = chooser(), QLineEdit()
        self.format.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        if isinstance(state.project, StudyProject):
            self.format.addItem("Cardiac report, with masks and measures", REPORT)
        for name, entry in FORMATS.items():
            self.format.addItem(entry.title, name)
        self.keep_lost = QCheckBox("Keep the frames in which an object is lost")
        stale = state.stale_count()
        self.message = label(f"{stale:,} stale outlines will be tracked first." if stale else "", wrap=True)
        self.message.setStyleSheet(f"color: {WARNING}")
        self._progress = progress_bar()
        browse, cancel, self._export = QPushButton("Browse…"), QPushButton("Cancel"), QPushButton("Export")
        form = QFormLayout()
        form.addRow("Format", self.format)
        form.addRow("Folder", row(self.path, browse))
        form.addRow("", self.keep_lost)
        self.setLayout(column(form, self.message, self._progress, row(None, cancel, self._export), margin=18))
        self._export.setDefault(True)
        self.format.currentIndexChanged.connect(self._suggest_path)
        browse.clicked.connect(self._browse)
        cancel.clicked.connect(self.reject)
        self._export.clicked.connect(self._start)
        self._progressed.connect(self._show_progress)
        self._suggest_path()

    def done(self, result: int) -> None:
        self._cancel.set()
        self._worker.close()
        self._state.refresh()
        self._state.reshape()
        super().done(result)

    def _suggest_path(self) -> None:
        name, project = self.format.currentData(), self._state.project.path
        self.keep_lost.setEnabled(name in FORMATS and FORMATS[name].trains)
        folder = Path(self.path.text()).parent if self.path.text() else project.parent
        self.path.setText(str(folder / f"{project.stem}-{name}"))

    def _browse(self) -> None:
        later = QFileDialog.Option.DontConfirmOverwrite
        self.path.setText(
            QFileDialog.getSaveFileName(self, "Export to", self.path.text(), options=later)[0] or self.path.text()
        )

    def _start(self) -> None:
        if not (typed := self.path.text().strip()):
            return
        name, project = self.format.currentData(), self._state.project
        out = project.path.parent / Path(typed).expanduser()
        taken = out.is_file() or (out.is_dir() and any(out.iterdir()))
        if taken and not confirm(self, f"{out} exists. Replace the earlier export?", "Replace"):
            return

        keep_lost = self.keep_lost.isChecked()

        def write() -> Path:
            if name == REPORT and isinstance(project, StudyProject):
                project.write_report(out, force=taken)
            else:
                project.export(name, out, force=taken, progress=self._report, keep_lost=keep_lost)
            return out

        self._export.setEnabled(False)
        self._progress.setRange(0, 0)
        self._progress.show()
        self._worker.run(write, self._finish)

    def _report(self, done: int, total: int) -> None:
        if self._cancel.is_set():
            raise CancelledError
        self._progressed.emit(done, total)

    def _show_progress(self, done: int, total: int) -> None:
        self._progress.setRange(0, total)
        self._progress.setValue(done)

    def _finish(self, done: Future[Path]) -> None:
        self._export.setEnabled(True)
        self._progress.hide()
        if error := done.exception():
            self.message.setText(describe(error))
        else:
            out = done.result()
            self._state.said.emit("; ".join(filter(None, (f"Exported to {out}", what_was_left_out(out)))))
            self.accept()
