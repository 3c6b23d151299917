"""Creating a project's file from a source, a run or cardiac results, and opening it again."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from pydantic import ValidationError

from phitrack.annotation import runs
from phitrack.annotation.configuration import Overrides
from phitrack.annotation.document import Document
from phitrack.annotation.location import MissingStudy, SourceRecord
from phitrack.annotation.study import StudyDocument, StudySource, is_study
from phitrack.cardiac import stored
from phitrack.errors import InputError
from phitrack.export import finished_run
from phitrack.io import Source, open_source
from phitrack.io.database import Database
from phitrack.io.destination import replacing
from phitrack.io.folders import RECORD, is_run
from phitrack.io.medical import archive
from phitrack.settings import Config
from phitrack.shape import ShapeModel


def create(
    path: Path,
    source: Path,
    config: Config,
    overrides: Overrides,
    model: ShapeModel | str | Path | None,
    fps: float | None,
) -> Path:
    """Write the file for `Project.create`, which takes the same arguments, and return where its frames are."""
    if stored.is_results(source):
        return create_from_results(path, source, None, None, config, overrides)
    run = finished_run(source) if is_run(source) or source.name == RECORD else None
    if run:
        source, job = run.checked_source(), run.record.get("job", {})
        config, fps = run.checked_settings() if config == "default" else config, fps or job.get("fps")
        given = run.model_path(run.labels[0]) if job.get("model") else None
        model = model or (given if given and given.is_file() else None)
    study = not run and fps is None and is_study(source)
    with _new_document(path, source, config, overrides, fps, study) as document:
        document.set_prior(model)
        if run:
            runs.adopt(document, run)
    return source


def create_study(path: Path, study: Path, series: str | None, config: Config, overrides: Overrides) -> Path:
    """Write the file for `Project.create_study`, which takes the same arguments, and return where its frames are."""
    with _new_document(path, study, config, overrides, study=True, series=series):
        return study


def create_from_results(
    path: Path, results: Path, study: Path | None, series: str | None, config: Config, overrides: Overrides
) -> Path:
    """As `create_study`, for `Project.create_from_results`, which takes the same arguments."""
    if study is None and not (results / archive.NAME).is_file():
        raise MissingStudy(f"{results}: these results hold no images; say where their study is")
    config = stored.read_settings(results) or config if config == "default" else config
    source = study or results / archive.NAME
    with _new_document(path, source, config, overrides, study=True, series=series) as document:
        assert isinstance(document, StudyDocument)
        with document.edit("Import"):
            document.adopt(stored.read_results(results, document.study))
    return source


def open_file(path: Path, source: Path | None, changed: bool) -> tuple[Document, SourceRecord, Source]:
    """The parts of the project at `path`. `source` and `changed` are as for `Project.open`."""
    with ExitStack() as on_failure:
        database = on_failure.enter_context(closing(Database(path)))
        try:
            record = SourceRecord.model_validate_json(database.value("SELECT record FROM source") or "")
        except ValidationError as error:
            raise InputError(f"{path}: the project is damaged") from error
        found, frames = record.find(
            path, lambda at: _read(at, record.fps, record.study, record.series), source, changed
        )
        on_failure.enter_context(frames)
        if found != record:
            with database.transaction():
                database.run("UPDATE source SET record = ?", found.model_dump_json())
                if changed and found.frames_digest != record.frames_digest:
                    database.run("DELETE FROM results")
                    database.run("DELETE FROM notes")
        document = _document(database, frames)
        on_failure.pop_all()
    return document, found, frames


@contextmanager
def _new_document(
    path: Path,
    source: Path,
    config: Config,
    overrides: Overrides,
    fps: float | None = None,
    study: bool = False,
    series: str | None = None,
) -> Iterator[Document]:
    """The file is filled as a draft, so that a project exists whole or not at all."""
    if path.exists():
        raise InputError(f"{path}: this file already exists; open it, or choose another name")
    with _read(source, fps, study, series) as frames, replacing(path) as draft:
        record = SourceRecord.of(path, source, frames, fps, study, series)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        with closing(Database(draft, new=True)) as database, database.transaction():
            database.run("INSERT INTO source VALUES (?)", record.model_dump_json())
            document = _document(database, frames)
            document.configure(config, overrides)
            document.set_exclusive(not study)  # A heart's epicardium holds its cavity.
            yield document
            document.store.forget_history()


def _read(path: Path, fps: float | None, study: bool, series: str | None) -> Source:
    return StudySource.read(path, series) if study else open_source(path, fps)


def _document(database: Database, frames: Source) -> Document:
    if isinstance(frames, StudySource):
        return StudyDocument(database, frames.study)
    return Document(database, len(frames), frames.shape)
