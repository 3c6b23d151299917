"""A source and its annotations, in one file."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ValidationError

from phitrack.annotation import assist, runs, transfer
from phitrack.annotation.configuration import Overrides
from phitrack.annotation.location import MissingStudy, SourceRecord
from phitrack.annotation.propagation import Propagation
from phitrack.annotation.series import ShapeSeries, shape_series
from phitrack.annotation.suggestion import benefit
from phitrack.annotation.tracks import Status
from phitrack.errors import InputError
from phitrack.export import clip_name, export, finished_run, format_name, replaceable
from phitrack.geometry import CroppedMask
from phitrack.geometry.cropped import split
from phitrack.io import Source, open_source
from phitrack.io.database import Database
from phitrack.io.destination import replacing
from phitrack.io.exchange import Annotations
from phitrack.io.exchange.documents import is_annotation_file
from phitrack.io.folders import RECORD, is_run
from phitrack.io.medical.reading import is_nifti
from phitrack.io.opening import source_files
from phitrack.io.regions import Region
from phitrack.io.run import Run
from phitrack.progress import Progress
from phitrack.segmentation import segment
from phitrack.settings import Config
from phitrack.shape import ShapeModel

Prior = ShapeModel | str | Path | None


class Project(Propagation):
    """Make one with `create` or `open`. Every edit is saved as it is made, and any thread may use it."""

    phases: int | None = None
    """A cardiac study's frames are its slices end to end, each with this many phases."""

    def __init__(self, database: Database, record: SourceRecord, source: Source) -> None:
        super().__init__(database, record.count, record.shape)
        self.path, self.source_path, self._record = database.path, Path(record.path), record
        self.source, self.fps, self.series = source, source.fps, record.series

    @staticmethod
    def create(
        path: str | Path,
        source: str | Path,
        config: Config = "default",
        overrides: Overrides = (),
        model: Prior = None,
        fps: float | None = None,
    ) -> "Project":
        """`source` is anything that `track` reads, a cardiac study, or finished results, which bring their settings."""
        from phitrack.annotation.study import is_study
        from phitrack.cardiac.stored import is_results

        source, run = Path(source), None
        if is_results(source):
            return Project.create_from_results(path, source, config=config, overrides=overrides)
        if is_run(source) or source.name == RECORD:
            run = finished_run(source)
            source, job = run.checked_source(), run.record.get("job", {})
            config, fps = runs.settings_of(run) if config == "default" else config, fps or job.get("fps")
            given = run.model_path(run.labels[0]) if job.get("model") else None
            model = model or (given if given and given.is_file() else None)
        study = not run and fps is None and is_study(source)
        return _create(Path(path), source, config, overrides, model, run, fps=fps, study=study)

    @staticmethod
    def create_study(
        path: str | Path,
        study: str | Path,
        series: str | None = None,
        config: Config = "default",
        overrides: Overrides = (),
    ) -> "Project":
        """A `StudyProject`, whatever the files say that they show. `series` is as in `phitrack cardiac`."""
        return _create(Path(path), Path(study), config, overrides, None, None, study=True, series=series)

    @staticmethod
    def create_from_results(
        path: str | Path,
        results: str | Path,
        study: str | Path | None = None,
        series: str | None = None,
        config: Config = "default",
        overrides: Overrides = (),
    ) -> "Project":
        """A `StudyProject` with the contours of `phitrack cardiac`. Those of release 0.1.0 also need their `study`."""
        from phitrack.cardiac import stored
        from phitrack.io.medical import archive

        folder = Path(results)
        if study is None and not (folder / archive.NAME).is_file():
            raise MissingStudy(f"{folder}: these results hold no images; say where their study is")
        config = stored.read_settings(folder) or config if config == "default" else config

        def fill(project: Any) -> None:
            project._adopt_results(stored.read_results(folder, project.study))

        source = Path(study or folder / archive.NAME)
        return _create(Path(path), source, config, overrides, None, None, fill, study=True, series=series)

    @staticmethod
    def open(path: str | Path, source: str | Path | None = None, changed: bool = False) -> "Project":
        """`source` says where the source is now, if the project cannot find it by itself.

        With `changed`, its frames may differ from those annotated. The keyframes stay, and all else is tracked again.
        """
        path = Path(path).absolute()
        with ExitStack() as on_failure:
            database = on_failure.enter_context(closing(Database(path)))
            try:
                record = SourceRecord.model_validate_json(database.value("SELECT record FROM source") or "")
            except ValidationError as error:
                raise InputError(f"{path}: the project is damaged") from error
            kind = _kind(record.study)
            found, frames = record.find(
                path, lambda at: kind._read(at, record.fps, record.series), Path(source) if source else None, changed
            )
            on_failure.enter_context(frames)
            if found != record:
                with database.transaction():
                    database.run("UPDATE source SET record = ?", found.model_dump_json())
                    if changed and found.frames_digest != record.frames_digest:
                        database.run("DELETE FROM results")
            project = kind(database, found, frames)
            on_failure.pop_all()
        return project

    @staticmethod
    def _read(path: Path, fps: float | None, series: str | None) -> Source:
        return open_source(path, fps)

    def open_source(self) -> Source:
        return self._read(self.source_path, self._record.fps, self._record.series)

    def close(self) -> None:
        """Tracking on another thread is cancelled first."""
        self._closing.set()
        with self._tracking:
            self.source.close()
            self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def snap_box(self, id: int, frame: int, box: Sequence[float]) -> None:
        """Find the object in a loose box (x, y, width, height), and make that a keyframe."""
        image = self.source[self._frame(frame)].image
        following = self.source[frame + 1].image if frame + 1 < self.count and not self.phases else None
        mask = segment(image, box, self.prior, self.settings, following=following).mask
        if not mask.any():
            raise InputError("nothing stands out in this box; draw it closer round the object")
        with self.edit("Box"):
            self.set_keyframe(id, frame, mask)

    def refit(self, id: int, frame: int, inside: np.ndarray | None = None, outside: np.ndarray | None = None) -> None:
        """Fit the contour again round strokes, given as masks, and make that a keyframe. Elsewhere it stays put."""
        image, mask = self.source[self._frame(frame)].image, self.mask(id, frame)
        inside, outside = (None if stroke is None else self._of_frame_size(stroke) for stroke in (inside, outside))
        for stroke, side in ((inside, True), (outside, False)):
            if stroke is not None:
                mask = assist.refit(image, mask, stroke, side)
        with self.edit("Stroke"):
            self.set_keyframe(id, frame, mask if inside is None or outside is None else mask | (inside > outside))

    def import_keyframes(self, path: str | Path, id: int | None = None, frame: int | None = None) -> int:
        """Add DAVIS, COCO, CVAT, LabelMe or NIfTI labels, or one mask for `frame`, and return how many outlines."""
        path = Path(path)
        with self.edit("Import"):
            if is_nifti(path):
                return transfer.import_volume(self, path, self.source, id, frame or 0)
            if path.is_file() and not is_annotation_file(path):
                return transfer.import_mask(self, path, id, frame or 0)
            return transfer.import_tracks(self, path, self.source.names)

    def shapes(self, id: int, most: int | None = 400) -> ShapeSeries:
        """The object's model, and its pose and λ in at most this many frames, evenly spread: some 3 ms each."""
        return shape_series(self.timeline(id), lambda frame: self.region(id, frame), self.prior, most)

    def suggest(self, id: int | None = None) -> tuple[int, int] | None:
        """The object and the frame most in need of a correction, among those that are tracked."""
        gains = {}
        for each in self.objects if id is None else [id]:
            decided = self._marked_absent(each)
            decided[self.keyframes(each)] = True
            gains[each] = benefit(self.timeline(each), decided)
        best = max(gains, key=lambda each: gains[each].max(), default=None)
        return (best, int(gains[best].argmax())) if best is not None and gains[best].any() else None

    def export(
        self,
        format: str,
        out: str | Path,
        force: bool = False,
        images: bool = True,
        frames: slice = np.s_[:],
        progress: Progress | None = None,
        keep_lost: bool = False,
        objects: Collection[int | str] | None = None,
    ) -> Path:
        """Write the folder `out`. Stale frames are tracked first, or they would pass for frames without the object."""
        format = format_name(format)
        replaceable(Path(out), force, source_files(self.source_path))
        if not any(map(self.keyframes, self.objects)):
            raise InputError(f"{self.path}: there is nothing to export: no object has a keyframe")
        self.annotations().part(frames, objects)  # A wrong range or object is refused before the wait.
        stale, done = sum(int(self._stale(id).sum()) for id in self.objects), count(1)
        self.track(on_frame=lambda id, frame: progress and progress(next(done), stale + self.count))
        with self.open_source() as source:
            report = progress and (lambda done, total: progress(stale + done, stale + total))
            return export(self.annotations(source).part(frames, objects), format, out, force, images, report, keep_lost)

    def annotations(self, source: Source | None = None) -> Annotations:
        """The project as it stands, for the exchange formats. An object without any keyframe is in no frame."""
        timelines = {id: self.timeline(id) for id in self.objects if self.keyframes(id)}

        def missing(frame: int) -> dict[int, str]:
            said = {
                id: "stale" if each.stale[frame] else Status(each.status[frame]).name.lower()
                for id, each in timelines.items()
            }
            return {id: status for id, status in said.items() if status not in ("keyframe", "tracked")}

        name, frames = clip_name(self.source_path), range(self.count)
        found = name, self.shape, frames, self.count, self.objects, self._instances, source, missing
        return Annotations(*found, settings=self.settings, prior=self.prior, fps=self.fps)

    def _adopt(self, run: Run) -> None:
        """A run's keyframes become the person's, and its other masks results that are up to date."""
        verdicts = runs.verdicts(run)
        for id in run.labels:
            self.add_object(id=id)
            for frame in runs.keyframes_of(run, verdicts, id):
                self.set_keyframe(id, frame, run.masks[frame] == id)
        for frame in range(run.start, run.stop):
            patches = split(run.masks[frame])
            for id in run.labels:
                if basis := self._dependencies(id).basis[frame]:
                    _, confidence, hidden = verdicts.get((frame, id), runs.Verdict())
                    self._results.add(
                        id, frame, basis, Region.of(patches.get(id, CroppedMask.empty())), confidence, hidden
                    )
        self._results.save()


def _kind(study: bool) -> type[Project]:
    from phitrack.annotation.study import StudyProject

    return StudyProject if study else Project


def _create(
    path: Path,
    source: Path,
    config: Config,
    overrides: Overrides,
    model: Prior,
    run: Run | None,
    fill: Callable[[Project], None] | None = None,
    **options: Any,
) -> Project:
    """The file is filled as a draft, so that a project exists whole or not at all."""
    if path.exists():
        raise InputError(f"{path}: this file already exists; open it, or choose another name")
    kind = _kind(options["study"])
    with kind._read(source, options.get("fps"), options.get("series")) as frames, replacing(path) as draft:
        if run and (frames.shape != run.shape or len(frames) < run.stop):
            raise InputError(f"{source}: not the source that {run.folder} was tracked in")
        record = SourceRecord.of(path, source, frames, **options)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        with closing(Database(draft, new=True)) as database, database.transaction():
            database.run("INSERT INTO source VALUES (?)", record.model_dump_json())
            project = kind(database, record, frames)
            project.configure(config, overrides)
            project.set_prior(model)
            if run:
                project._adopt(run)
            if fill:
                fill(project)
            project._facts.forget_history()
    return Project.open(path, source)
