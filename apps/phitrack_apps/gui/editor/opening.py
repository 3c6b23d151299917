"""Opening a video, a run, a study or a project: from the command line, the File menu or the welcome window."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from phitrack.annotation import SUFFIX, ChangedSource, MissingSource, MissingStudy, Project
from phitrack.cardiac.stored import is_results
from phitrack.errors import InputError
from phitrack.io.folders import is_run
from phitrack.io.medical import SeveralSeries
from phitrack.io.medical.reading import is_nifti
from phitrack_apps.gui.editor.series import SeriesDialog
from phitrack_apps.gui.widgets.controls import add_action
from phitrack_apps.gui.widgets.messages import busy, confirm


def project_file(source: Path, series: str | None = None) -> Path:
    """Where the project of `source`, or of one `series` of it, is kept by default: beside it, and named after it."""
    source = Path(os.path.abspath(source))  # noqa: PTH100  # resolve() would follow a link out of the user's folder
    chosen = f".series-{quote(series, safe='')}" if series else ""
    return source if source.suffix.lower() == SUFFIX else Path(f"{source}{chosen}{SUFFIX}")


def open_project(
    source: Path,
    file: Path | None = None,
    create: Callable[[Path, Path], Project] = Project.create,
    parent: QWidget | None = None,
) -> Project | None:
    """Reopen the project of `source` in `file`, or `create` it. None if the user cancels a question over `parent`."""
    if file is None:
        file = project_file(source)
        if source.exists() and not file.exists() and not os.access(file.parent, os.W_OK):
            title, suggestion = "This folder is read-only: keep the project in…", str(Path.home() / file.name)
            if not (name := QFileDialog.getSaveFileName(parent, title, suggestion, f"Projects (*{SUFFIX})")[0]):
                return None
            file = project_file(Path(name))
    try:
        with busy():
            if source.suffix.lower() == SUFFIX:
                return Project.open(file := source)
            if not file.exists():
                return create(file, source)
            return Project.open(file, None if is_run(source) or is_results(source) else source)
    except SeveralSeries:
        return open_series(source, parent, None if file == project_file(source) else file)
    except MissingStudy as error:
        return _with_study(file, source, parent) if confirm(parent, str(error), "Locate…") else None
    except ChangedSource as error:
        question = f"{error}.\n\nUse these frames all the same? The keyframes are kept, and the rest is tracked again."
        if confirm(parent, question, "Use these frames"):
            return Project.open(file, error.path, changed=True)
        if source != file:
            return None
    except MissingSource as error:
        if not confirm(parent, str(error), "Locate…"):
            return None
    name = QFileDialog.getOpenFileName(parent, "Locate the video, or any frame of its folder", str(source.parent))[0]
    return _relocated(source, Path(name)) if name else None


def open_series(
    study: Path, parent: QWidget | None, file: Path | None = None, current: Path | None = None
) -> Project | None:
    """Ask over `parent` which series of `study` to open in `file`. The `current` project is not opened twice."""
    if not (series := SeriesDialog(study, parent).ask()) or project_file(study, series) == current:
        return None
    with busy():
        file = file or project_file(study, series)
        return Project.open(file, study) if file.exists() else Project.create_study(file, study, series)


def _with_study(file: Path, results: Path, parent: QWidget | None) -> Project | None:
    title = "Locate the study: its NIfTI file, or any file of its DICOM folder"
    if not (name := QFileDialog.getOpenFileName(parent, title, str(results.parent))[0]):
        return None
    study = Path(name) if is_nifti(Path(name)) else Path(name).parent
    create = partial(Project.create_from_results, file, results, study)
    try:
        with busy():
            return create()
    except SeveralSeries:
        return create(series) if (series := SeriesDialog(study, parent).ask()) else None


def _relocated(file: Path, found: Path) -> Project:
    try:
        return Project.open(file, found)
    except InputError as refusal:
        try:
            return Project.open(file, found.parent)
        except InputError:
            raise refusal from None


class Opener(QObject):
    """The two Open entries of the File `menu` of `window`, whose project is `current`."""

    opened = Signal(object)

    def __init__(self, window: QWidget, menu: QMenu, current: Path | None = None) -> None:
        super().__init__(window)
        self._window, self._current = window, current
        start = str(current.parent) if current else ""
        self.file = add_action(
            menu,
            "Open a video or a project…",
            lambda: self.open(QFileDialog.getOpenFileName(window, "Open a video or a project", start)[0]),
            "Ctrl+O",
            picture="film",
        )
        self.folder = add_action(
            menu,
            "Open frames, a run or a study…",
            lambda: self.open(QFileDialog.getExistingDirectory(window, "Open frames, a run or a study", start)),
            "Ctrl+Shift+O",
            picture="open",
        )

    def open(self, name: str) -> None:
        """Open the file or folder `name`."""
        if not name or (self._current and project_file(Path(name)).resolve() == self._current.resolve()):
            return
        if project := open_project(Path(name), parent=self._window):
            self.opened.emit(project)
