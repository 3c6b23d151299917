"""Writing a run's folder, a frame at a time."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Self

import av
import numpy as np

from phitrack.errors import InputError
from phitrack.io import run as layout
from phitrack.io import write_labels
from phitrack.io.destination import check_replacement, remove_files, replacing, write_json, writing
from phitrack.io.folders import is_run
from phitrack.io.overlay import draw_overlay
from phitrack.io.rows import Row, as_line
from phitrack.io.sound import Sound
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


def check_run_folder(
    out: Path,
    settings: Settings,
    force: bool,
    inputs: Iterable[Path | None] = (),
    frames: Iterable[int] | None = (),
    labels: Iterable[int] | None = (),
) -> list[Path]:
    """The files of the run in `out`, if one of these frames and objects may replace it. None stands for any."""
    if frames is None:
        frames = [int(path.stem) for path in (out / layout.MASKS).glob("*.png") if path.stem.isdecimal()]
    labels = range(1, MAX_OBJECTS + 1) if labels is None else labels
    planned = layout.planned_files(out, settings.outputs.model_dump(), frames, labels)
    earlier = layout.Run(out).files() if is_run(out) else []
    check_replacement(out, earlier, (*planned, *layout.work_files(out)), force, inputs)
    return earlier


class RunWriter:
    """Writes what `phitrack track` writes, on a thread of its own. Use it in a `with` block.

    Leaving the block normally completes the run. After an error or a kill, the frames written so far are kept and
    `run.json` says that the run is incomplete.

    Rows that were tracked with `model` keep their λ. The others are fitted again at the end: to `models[label]` if
    the caller has set it, and otherwise to a model learnt from the run. `details` are added to `run.json`.
    No file of the user's may have the name of a mask or a model of the run: of `frames` and `labels`, if known.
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
        resume: Checkpoint | None = None,
    ) -> None:
        self.out, self.models = Path(out), dict[int, ShapeModel]()
        self._shape, self._fps, self._wanted = shape[:2], fps, settings.outputs
        self._model, self._sound, self._pixel_aspect = model, sound, pixel_aspect
        self._work = self.out / layout.UNFINISHED
        self._done = replace(resume, tracker={}) if resume else Checkpoint()
        self._video: VideoWriter | None = None
        self.record = new_record(self.out, source, shape, fps, settings) | dict(details or {})
        earlier = check_run_folder(self.out, settings, force or bool(resume), (), frames, labels)
        self._claim([] if resume else earlier)
        with ExitStack() as files:
            spool = files.enter_context((self._work / layout.SPOOL).open("ab"))
            if spool.tell() < self._done.spool_bytes:
                raise InputError(f"{self._work}: files are missing from it; start again with --force")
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
        """Add the next frame. Its image must not change afterwards."""
        self._queue.submit(partial(self._write, frame, dict(results)))

    def checkpoint(self, tracker: dict[str, np.ndarray]) -> None:
        """Make it possible to resume after the last frame written, from this state of the tracker."""
        self._queue.submit(partial(self._checkpoint, tracker))

    def close(self) -> None:
        """Complete the run."""
        self._files.close()
        self._write_record(complete=False)  # It names the objects, so that their models are known to be the run's.
        self._join_overlay()
        given = dict.fromkeys(map(int, self._done.lost), self._model) if self._model else {}
        with writing(self.out):
            write_shapes(self.out, self._work / layout.SPOOL, given | self.models, self._wanted)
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

    def _claim(self, earlier: list[Path]) -> None:
        """In this order, a kill at any point leaves a folder that says it is incomplete, and that knows its files."""
        if earlier:
            record = self.out / layout.RECORD
            remove_files(self.out, layout.work_files(self.out))
            write_json(
                record, layout.Run(self.out).record | {"complete": False}
            )  # It still tells which files to remove.
            remove_files(self.out, [path for path in earlier if path != record])
        self.out.mkdir(parents=True, exist_ok=True)
        self._write_record(complete=False)
        self._work.mkdir(exist_ok=True)
        if self._wanted.masks:
            (self.out / layout.MASKS).mkdir(exist_ok=True)

    def _write(self, frame: ClipFrame, results: dict[int, Result]) -> None:
        if self._wanted.masks:
            with replacing(layout.mask_path(self.out, frame.index)) as draft:
                write_labels(draft, label_map(results, self._shape))
        if self._wanted.overlay:
            outlines = {label: result.outline for label, result in results.items()}
            picture = draw_overlay(frame.image, outlines, [result.projection for result in results.values()])
            (self._video or self._start_piece(frame)).write(picture, frame.time)
        for label, result in sorted(results.items()):
            final = self._model is not None and result.model is self._model
            row = _row(frame, label, result, final)
            self._spool.append(*pack(row, None if final else result.outline))
            self._table.write(as_line(row, self._modes))
            self._done.lost[str(label)] = self._done.lost.get(str(label), 0) + (result.status == "lost")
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


def _row(frame: ClipFrame, label: int, result: Result, final: bool) -> Row:
    pose = None if result.outline.is_empty else result.pose
    coefficients = np.asarray(result.coefficients if final and pose else (), float)
    measures = result.confidence, result.hidden, result.area
    return Row(frame.index, frame.time, label, result.status, *measures, pose, coefficients)
