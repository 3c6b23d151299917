"""Choosing among the cine series of a DICOM study."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QListWidget, QPushButton, QWidget

from phitrack.io.medical import list_series
from phitrack_apps.gui.widgets.controls import column, label, row
from phitrack_apps.gui.widgets.messages import busy


class SeriesDialog(QDialog):
    """Lists the cine series of the DICOM folder `study`."""

    def __init__(self, study: Path, parent: QWidget | None) -> None:
        with busy():
            self._series = list_series(study)
        super().__init__(parent, modal=True)
        self.setWindowTitle("Choose the series")
        self.resize(520, 380)
        self.list = QListWidget()
        self.list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self.list.addItems([f"{number}:  {about}" for number, about in self._series.items()])
        self.list.setCurrentRow(0)
        self.list.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        cancel, choose = QPushButton("Cancel"), QPushButton("Open")
        choose.setDefault(True)
        hint = label("Choose one loop, or all the series of one stack.", "muted")
        self.setLayout(column(hint, self.list, row(None, cancel, choose), margin=18))
        cancel.clicked.connect(self.reject)
        choose.clicked.connect(self.accept)
        self.list.itemDoubleClicked.connect(self.accept)

    def ask(self) -> str | None:
        """The chosen numbers, as `read_study` takes them; None if the user cancels."""
        numbers, rows = list(self._series), sorted(i.row() for i in self.list.selectedIndexes()) if self.exec() else []
        return ",".join(numbers[each] for each in rows) or None
