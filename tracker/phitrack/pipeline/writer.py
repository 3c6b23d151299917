"""Writing a run's folder, a frame at a time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.io import Source, write_labels
from phitrack.io import run as layout
from phitrack.io.destination import check_replacement, remove_files, replacing, write_json, writing
from phitrack.io.folders import is_run
from phitrack.io.overlay import Style, draw_overlay, is_small
from phitrack.io.plot import ShapePlot
from phitrack.io.rows import Row, as_line
from phitrack.io.sound import Sound
from phitrack.io.video import VideoSource
from phitrack.io.video_writer import VideoWriter, join_videos
from phitrack.limits import MAX_OBJECTS
from phitrack.pipeline.checkpoint import Checkpoint
from phitrack.pipeline.overlap import WriteBehind, queue_length
from phitrack.pipeline.record import new_record
from phitrack.pipeline.shapes import open_table, write_shapes
from phitrack.pipeline.spool import pack, read_spool
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.spool import Spool
from phitrack.tracking import Result, label_map
from phitrack.tracking.clips import ClipFrame


class Fitted(NamedTuple):
    """One object in one frame: its `row`, its `outline`, and the `model` of the row's pose and λ, if it has one."""

    row: Row
    outline: Outline
    model: ShapeModel | None


def check_run_folder(
    out: Path,
    settings: Settings,
    force: bool,
    inputs: Iterable[Path | None] = (),
    frames: Iterable[int] | None = (),
    labels: Iterable[int] | None = (),
) -> list[Path]:
    """The files of the run in `out`, if a run of these `frames`, `labels` and `settings` may replace it.

    That needs `force`, and never costs one of the `inputs`. None stands for any frames or any labels.
    """
    if frames is None:
        frames = [int(path.stem) for path in (out / layout.MASKS).glob("*.png") if path.stem.isdecimal()]
    labels = range(1, MAX_OBJECTS + 1) if labels is None else labels
    planned = layout.planned_files(out, settings.outputs.model_dump(), frames, labels)
    earlier = layout.Run(out).files() if is_run(out) else []
    check_replacement(out, earlier, (*planned, *layout.work_files(out)), force, inputs)
    return earlier


def sound_of(source: Source | None, frames: range) -> Sound | None:
    """The stretch of the sound of `source` that goes with these `frames`, unless the frames were given other times."""
    if not isinstance(source, VideoSource) or source.retimed:
        return None
    start, stop = source.time(frames[0]), source.time(frames[-1]) + 1 / source.fps
    return Sound(source.path, source.start_time + start, source.start_time + stop)


def pixel_aspect_of(source: Source | None) -> Fraction:
    """The width of a pixel of `source` over its height."""
    return source.pixel_aspect if isinstance(source, VideoSource) else Fraction(1)


class RunWriter:
    """Writes what `phitrack track` writes into the folder `out`, on a thread of its own. Use it in a `with` block.

    Leaving the block normally completes the run. After an error or a kill, the frames written so far are kept and
    `run.json` says that the run is incomplete.

    Rows that were fitted with `model` or with `models[label]`, which the caller may set, keep their λ. The others are
    fitted again at the end: to that model if there is one, and otherwise to a model learnt from the run.

    Args:
        shape: The frames' rows and columns.
        fps: Their nominal rate.
        settings: They are recorded, and their `outputs` say what to write.
        source: The path of the frames, or a camera's name.
        force: Whether to replace an earlier run.
        frames: The run's frames, if known. No file of the user's may have the name of one of their masks.
        labels: The run's objects, if known; likewise for their models.
        details: More entries for `run.json`.
        sound: For the overlay.
        pixel_aspect: A pixel's width over its height.
        styles: The objects' names and colours in the overlay and the plot.
        resume: Where a stopped run goes on from.
    """

    def __init__(
        self,
        out: str | Path,
        shape: tuple[int, ...],
        fps: float,
        settings: Settings,
        *,
        source: str | Path,
        model: ShapeModel | None = None,
        force: bool = False,
        frames: Iterable[int] | None = None,
        labels: Iterable[int] | None = None,
        details: Mapping[str, Any] | None = None,
        sound: Sound | None = None,
        pixel_aspect: Fraction = Fraction(1),
        styles: Mapping[int, Style] | None = None,
        resume: Checkpoint | None = None,
    ) -> None:
        self.out, self.models = Path(out), dict[int, ShapeModel]()
        self._shape, self._fps, self._wanted = shape[:2], fps, settings.outputs
        self._model, self._sound, self._pixel_aspect, self._styles = model, sound, pixel_aspect, styles
        self._work = self.out / layout.UNFINISHED
        self._done = replace(resume, tracker={}) if resume else Checkpoint()
        self._video: VideoWriter | None = None
        self.record = new_record(self.out, source, shape, fps, settings) | dict(details or {})
        earlier = check_run_folder(self.out, settings, force or bool(resume), (), frames, labels)
        self._take_folder([] if resume else earlier)
        self._plot = ShapePlot() if self._wanted.plot else None
        with ExitStack() as files:
            spool = files.enter_context((self._work / layout.SPOOL).open("ab"))
            if spool.tell() < self._done.spool_bytes:
                raise InputError(f"{self._work}: files are missing from it; start again with `force=True`")
            spool.truncate(self._done.spool_bytes)
            self._spool = Spool(spool)
            self._modes = len(model.modes) if model else 0
            self._table = files.enter_context(open_table(self.out if self._wanted.table else None, self._modes))
            self._table.writelines(as_line(row, self._modes) for row, _ in read_spool(self._work / layout.SPOOL))
            files.callback(self._end_piece)
            self._queue = WriteBehind(queue_length(shape))
            files.callback(self._queue.close)
            self._files = files.pop_all()

    def write(self, frame: ClipFrame, results: Mapping[int, Result]) -> None:
        """Add the next `frame`, with the tracker's `results` by label. Its image must not change afterwards."""
        self._queue.submit(partial(self._write_results, frame, dict(results)))

    def write_fitted(self, frame: ClipFrame, objects: Sequence[Fitted], labels: Callable[[], np.ndarray]) -> None:
        """As `write`, for `objects` that were outlined before. `labels` gives the mask of the `frame`."""
        self._queue.submit(partial(self._write, frame, objects, labels))

    def checkpoint(self, tracker: dict[str, np.ndarray]) -> None:
        """Make it possible to resume after the last frame written, from this state of the `tracker`."""
        self._queue.submit(partial(self._checkpoint, tracker))

    def close(self) -> None:
        """Complete the run."""
        self._files.close()
        self._write_record(complete=False)  # It names the objects, so that their models are known to be the run's.
        self._join_overlay()
        given = dict.fromkeys(map(int, self._done.lost), self._model) if self._model else {}
        with writing(self.out):
            spool, models = self._work / layout.SPOOL, given | self.models
            events = write_shapes(self.out, spool, models, self._wanted, self._plot, self._styles)
        self.record["events"] = [event.stored() for event in events]
        self._write_record(complete=True)
        remove_files(self.out, layout.work_files(self.out))

    def abandon(self) -> None:
        """Keep what is finished, and leave the run incomplete."""
        with suppress(OSError, av.FFmpegError):  # The disk may be full, and the first error is the one to report.
            self._files.close()
            self._write_record(complete=False)
            self._join_overlay()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self.abandon() if error else self.close()

    def _take_folder(self, earlier: list[Path]) -> None:
        """In this order, a kill at any point leaves a folder that says it is incomplete, and that knows its files."""
        if earlier:
            record = self.out / layout.RECORD
            remove_files(self.out, layout.work_files(self.out))
            write_json(record, layout.Run(self.out).record | {"complete": False})
            remove_files(self.out, [path for path in earlier if path != record])
        self.out.mkdir(parents=True, exist_ok=True)
        self._write_record(complete=False)
        self._work.mkdir(exist_ok=True)
        if self._wanted.masks:
            (self.out / layout.MASKS).mkdir(exist_ok=True)

    def _write_results(self, frame: ClipFrame, results: dict[int, Result]) -> None:
        objects = [_fitted(frame, label, result) for label, result in sorted(results.items())]
        self._write(frame, objects, partial(label_map, results, self._shape))

    def _write(self, frame: ClipFrame, objects: Sequence[Fitted], labels: Callable[[], np.ndarray]) -> None:
        if self._wanted.masks:
            with replacing(layout.mask_path(self.out, frame.index)) as draft:
                write_labels(draft, labels())
        if self._wanted.overlay:
            (self._video or self._start_piece(frame)).write(draw_fitted(frame.image, objects, self._styles), frame.time)
        for row, outline, model in objects:
            final = model is not None and model is self.models.get(row.label, self._model)
            row = row if final else row._replace(coefficients=np.zeros(0))
            self._spool.append(*pack(row, None if final else outline))
            self._table.write(as_line(row, self._modes))
            self._done.lost[str(row.label)] = self._done.lost.get(str(row.label), 0) + (row.status == "lost")
        self._table.flush()
        if not self._done.frames:
            self.record["start"] = frame.index
        self._done.frames += 1

    def _start_piece(self, frame: ClipFrame) -> VideoWriter:
        """The overlay is written in pieces, one for each checkpoint, so that a resumed run only adds to it."""
        name = f"overlay-{frame.index:05}.mp4"
        self._video = VideoWriter(self._work / name, self._shape, self._fps, pixel_aspect=self._pixel_aspect)
        self._done.overlays.append((name, frame.time))
        return self._video

    def _end_piece(self) -> None:
        video, self._video = self._video, None
        if video:
            video.close()

    def _checkpoint(self, tracker: dict[str, np.ndarray]) -> None:
        self._end_piece()
        replace(self._done, spool_bytes=self._spool.size, tracker=tracker).save(self._work)
        self._write_record(complete=False)

    def _join_overlay(self) -> None:
        if pieces := [(self._work / name, time) for name, time in self._done.overlays]:
            sound = self._sound if self._wanted.sound else None
            with replacing(self.out / layout.OVERLAY) as draft:
                join_videos(pieces, draft, sound)

    def _write_record(self, complete: bool) -> None:
        self.record |= {"complete": complete, "frames": self._done.frames, "objects": sorted(map(int, self._done.lost))}
        self.record["lost_frames"] = {label: count for label, count in self._done.lost.items() if count}
        write_json(self.out / layout.RECORD, self.record)


def draw_fitted(image: np.ndarray, objects: Sequence[Fitted], styles: Mapping[int, Style] | None) -> np.ndarray:
    """A frame of the overlay: `image` with the outlines and the models of `objects`, in these `styles`."""
    projections = {
        row.label: [row.pose.to_image(line) for line in Outline(model.grid, model.field(row.coefficients)).contours()]
        for row, outline, model in objects
        if model and row.pose and not is_small(outline, image.shape)
    }
    return draw_overlay(image, {each.row.label: each.outline for each in objects}, projections, styles)


def _fitted(frame: ClipFrame, label: int, result: Result) -> Fitted:
    pose = None if result.outline.is_empty else result.pose
    coefficients = np.asarray(result.coefficients if pose else (), float)
    measures = result.confidence, result.hidden, result.area
    row = Row(frame.index, frame.time, label, result.status, *measures, pose, coefficients, result.reason)
    return Fitted(row, result.outline, result.model)
