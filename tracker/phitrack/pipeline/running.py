"""`phitrack track`: check everything, then stream the frames through the tracker to the writer."""

import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.errors import InputError
from phitrack.io import Source, open_source
from phitrack.io import run as layout
from phitrack.io.destination import DISK_FULL, locked, remove_files, writing
from phitrack.io.fingerprint import comparable
from phitrack.io.folders import is_run
from phitrack.io.run import Run
from phitrack.pipeline.checkpoint import Checkpoint
from phitrack.pipeline.job import TrackJob
from phitrack.pipeline.overlap import ReadAhead, limit_thread_pools
from phitrack.pipeline.record import versions
from phitrack.pipeline.starts import read_starts
from phitrack.pipeline.writer import RunWriter, check_run_folder, pixel_aspect_of, sound_of
from phitrack.progress import Progress
from phitrack.settings import Config, load_settings
from phitrack.shape import ShapeModel
from phitrack.tracking import Result
from phitrack.tracking.clips import ClipFrame
from phitrack.tracking.keyframes import ClipTracker

_CHANGES = {
    "source": "it was started with another source, or its frames have changed",
    "prompts": "it was started with another `box` or `point`",
}


def track(
    source: str | Path,
    out: str | Path,
    *,
    init: str | Path | None = None,
    box: Sequence[float] | Sequence[Sequence[float]] | None = None,
    point: Sequence[float] | Sequence[Sequence[float]] | None = None,
    model: str | Path | None = None,
    config: Config = "default",
    overrides: Iterable[str] | None = None,
    start: int = 0,
    end: int | None = None,
    fps: float | None = None,
    force: bool = False,
    resume: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Follow objects through `source`, write the run into the folder `out`, and give it to be read.

    Say where the objects are with `init` (a mask, a folder of keyframe masks, annotations or a project), or with `box`
    (x, y, width, height) and `point` (x, y). Each of those is one object or a list of them; boxes are numbered first.
    `model` is a shape model's file. `config` and `overrides` are as for `load_settings`.

    `start` and `end` are the first and the last frame, and `fps` replaces the source's timing. `resume` finishes a
    stopped run, `force` replaces an earlier one, and `progress` is told the frames done and the frames in all.
    """
    init, model = (None if path is None else Path(path) for path in (init, model))
    given = (np.atleast_2d(np.asarray(each, float)) for each in (box, point) if each is not None and len(each))
    prompts = tuple(tuple(numbers) for rows in given for numbers in rows.tolist())
    job = TrackJob(Path(source), Path(out), init, prompts, model, load_settings(config, overrides), start, end, fps)
    return run_job(job, force=force, resume=resume, progress=progress)


def run_job(job: TrackJob, *, force: bool = False, resume: bool = False, progress: Progress | None = None) -> Run:
    """Run `job`, counting its frames to `progress`.

    With `resume`, go on with the same job's run. With `force`, replace any run that is not resumed.
    """
    identity = job.identity()
    with locked(job.out):
        checkpoint = None
        if is_run(job.out):
            earlier = Run(job.out)
            difference = _difference(earlier, job, identity)
            if resume and not difference:
                if earlier.complete:
                    remove_files(job.out, layout.work_files(job.out))  # Left by a kill at the very end.
                    return earlier
                checkpoint, force = _checkpoint_of(earlier, job), True
            elif resume and not force:
                raise InputError(f"{job.out}: cannot be resumed, as {difference}; `force=True` starts it again")
            elif not (force or earlier.complete or difference):
                raise InputError(
                    f"{job.out}: holds an unfinished run; add `resume=True` to finish it, or `force=True` to redo it"
                )
        if job.settings.outputs.masks and job.source.resolve() == (job.out / layout.MASKS).resolve():
            raise InputError(f"{job.source}: the masks would be written among these frames; choose another folder")
        check_run_folder(job.out, job.settings, force, job.inputs())
        with open_source(job.source, job.fps) as source, limit_thread_pools(), _disk_full_explained(job.out):
            _stream(job, source, identity, checkpoint, progress or (lambda done, total: None))
    return Run(job.out)


def _stream(
    job: TrackJob, source: Source, identity: dict[str, Any], checkpoint: Checkpoint | None, progress: Progress
) -> None:
    model = ShapeModel.load(job.model) if job.model else None
    frames = range(len(source))[job.start : None if job.end is None else job.end + 1]
    if not frames:
        raise InputError(f"`start` {job.start}: the last frame of {job.source} is {len(source) - 1}")
    starts = read_starts(job, source, frames)
    tracker = ClipTracker(ReadAhead(source), starts, model, job.settings, frames.start, frames.stop)
    if checkpoint:
        tracker.restore(checkpoint.tracker)
    progress(tracker.position - frames.start, len(frames))
    with closing(_tracked(tracker)) as tracked:
        first = list(islice(tracked, 1))  # A start that fails, fails here, before earlier results are replaced.
        with RunWriter(
            job.out,
            source.shape,
            source.fps,
            job.settings,
            source=job.source,
            model=model,
            force=True,
            frames=frames,
            labels=starts,
            details={
                "start": frames.start,
                "planned_stop": frames.stop,
                "job": identity,
                "notes": source.notes,
                "network": tracker.uses_network,
            },
            sound=sound_of(source, frames),
            pixel_aspect=pixel_aspect_of(source),
            resume=checkpoint,
        ) as writer:
            for frame, results in chain(first, tracked):
                writer.write(frame, results)
                done = frame.index + 1 - frames.start
                if done % job.settings.outputs.checkpoint_frames == 0:
                    writer.checkpoint(tracker.state())
                progress(done, len(frames))


def _tracked(tracker: ClipTracker) -> Generator[tuple[ClipFrame, dict[int, Result]], None, None]:
    """A backward pass waits in a temporary file, so a disk that fills up here is not that of the results."""
    with writing(Path(tempfile.gettempdir())):
        yield from tracker


def _checkpoint_of(run: Run, job: TrackJob) -> Checkpoint | None:
    """The last checkpoint, unless files from before it have been removed: then the run starts again."""
    if checkpoint := Checkpoint.load(run.folder / layout.UNFINISHED):
        frames = range(job.start, job.start + checkpoint.frames * job.settings.outputs.masks)
        masks = (layout.mask_path(run.folder, frame) for frame in frames)
        pieces = (run.folder / layout.UNFINISHED / name for name, _ in checkpoint.overlays)
        if all(path.is_file() for path in chain(masks, pieces)):
            return checkpoint
    return None


def _difference(earlier: Run, job: TrackJob, identity: dict[str, Any]) -> str | None:
    """Why an earlier run is not this job's, if it is not."""
    for name, value in identity.items():
        stored = earlier.record.get("job", {}).get(name)
        if stored != comparable(stored, value, job.files.get(name), name == "init"):
            return _CHANGES.get(name, f"it was started with another `{name}`")
    for section, values in job.settings.model_dump(mode="json").items():
        if any(values.get(key) != value for key, value in earlier.settings.get(section, {}).items()):
            return f"it was started with other {section} settings"
    if not earlier.complete and earlier.record["versions"]["phitrack"] != versions()["phitrack"]:
        return "it was started by another version of phitrack"
    return None


@contextmanager
def _disk_full_explained(out: Path) -> Iterator[None]:
    try:
        with writing(out):
            yield
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        advice = f"{error.strerror}; the finished frames are kept, so make room and add `resume=True`"
        raise OSError(error.errno, advice, error.filename) from error
