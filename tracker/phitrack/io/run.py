"""A run's folder: its layout, and a reader for it."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from phitrack.errors import InputError
from phitrack.io.destination import draft_of
from phitrack.io.events import AT_LIMIT, Event
from phitrack.io.fingerprint import SAMPLED, is_unchanged
from phitrack.io.folders import EXPORT_LIST, MASKS, PLOT, RECORD
from phitrack.io.mask_folders import MaskFiles
from phitrack.io.opening import open_source
from phitrack.io.rows import Row, read_rows
from phitrack.io.source import Source
from phitrack.migration import Format
from phitrack.settings import Settings
from phitrack.settings.stored import flattened, nested, settings_version, upgraded

SIGNATURE = "phitrack run"
TABLE, OVERLAY = "shape.csv", "overlay.mp4"
MODELS, UNFINISHED = "models", "unfinished"
CHECKPOINT, SPOOL = "checkpoint.npz", "rows.spool"  # In `UNFINISHED`, with the pieces of the overlay.
_WORK_FILE = re.compile(rf"\.?(checkpoint(\.part)?\.npz|{SPOOL}|{TABLE}|overlay-\d{{5,}}\.mp4)")


def _allow_several_boxes(record: dict[str, Any]) -> dict[str, Any]:
    """Version 2 also has fingerprints of whole files."""
    if job := record.get("job"):
        job["prompts"] = [box] if (box := job.pop("box")) else []
        job |= {name: SAMPLED + job[name] for name in ("source", "init", "model") if job[name]}
    return record


FORMAT = Format("run", [_allow_several_boxes])


def source_places(folder: Path, source: Path) -> dict[str, str]:
    """The entries of `run.json` by which the run in `folder` finds `source`, even after both are moved."""
    places = {"source": str(source.resolve())}
    with suppress(ValueError):  # On Windows, there is no way from one drive to another.
        places["source_from_run"] = Path(os.path.relpath(source.resolve(), folder.resolve())).as_posix()
    return places


def planned_files(
    folder: Path, outputs: Mapping[str, Any], frames: Iterable[int], labels: Iterable[int]
) -> Iterator[Path]:
    """What a run of these `frames` and `labels` leaves in `folder`, with these `outputs` settings."""
    yield from (mask_path(folder, frame) for frame in frames if outputs["masks"])
    yield from (model_path(folder, label) for label in labels if outputs["models"])
    yield from (folder / name for name, key in ((OVERLAY, "overlay"), (TABLE, "table"), (PLOT, "plot")) if outputs[key])
    yield folder / RECORD


def work_files(folder: Path) -> list[Path]:
    """The files that the run in `folder` keeps only until it is complete."""
    return sorted(path for path in (folder / UNFINISHED).glob("*") if _WORK_FILE.fullmatch(path.name))


def model_path(folder: Path, label: int) -> Path:
    """Where the run in `folder` keeps the model of the object `label`."""
    return folder / MODELS / f"{label}.npz"


def mask_path(folder: Path, frame: int) -> Path:
    """Where the run in `folder` keeps the mask of `frame`."""
    return folder / MASKS / f"{frame:05}.png"


class Run:
    """What `track`, a live recording or an export wrote into `folder`. `record` is its `run.json`.

    `events` say why its objects were lost or in doubt, and when a λ sat at its limit.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).parent if Path(folder).name == RECORD else Path(folder)
        path = self.folder / RECORD
        if not path.is_file():
            raise InputError(f"{folder}: not a run: there is no {RECORD} in it")
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != SIGNATURE:
                raise ValueError(stored["format"])
            self.record = FORMAT.upgrade(stored, stored["format_version"], path)
            values = upgraded(flattened(self.record["settings"]), self.record.get("settings_version", 0), path)
            self.record |= {"format_version": FORMAT.version, "settings_version": settings_version()}
            self.record["settings"] = nested(values)
            self.complete: bool = self.record["complete"]
            self.shape: tuple[int, int] = (self.record["height"], self.record["width"])
            self.fps: float = self.record["fps"]
            self.start: int = self.record["start"]
            self.stop: int = self.start + self.record["frames"]  # Of an incomplete run: as of its last checkpoint.
            self.labels: list[int] = self.record["objects"]
            self.settings: dict[str, Any] = self.record["settings"]
            self.events = [Event.from_stored(entry) for entry in self.record.get("events", ())]
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path}: not the record of a phitrack run, or a damaged one") from None

    def checked_settings(self) -> Settings:
        """Those that it was tracked with."""
        try:
            return Settings.model_validate(self.settings)
        except ValidationError as error:
            raise InputError(f"{self.folder}: its settings are not those of this version of phitrack") from error

    @property
    def source(self) -> Path:
        """Where the source is: where it was, or where it is now if it was moved together with the run."""
        places = [self.folder / place for key in ("source", "source_from_run") if (place := self.record.get(key))]
        return next((place for place in places if place.exists()), Path(self.record["source"]))

    def checked_source(self, given: Path | None = None) -> Path:
        """The source, or the place `given` for it, if its frames are still those that were tracked."""
        path = given or self.source
        if not path.exists():
            raise InputError(f"{self.folder}: its source, {path}, is not there")
        if (stored := self.record.get("job", {}).get("source")) and not is_unchanged(stored, path):
            raise InputError(f"{path}: not the source that {self.folder} was tracked in, or changed since")
        return path

    def open_source(self, given: Path | None = None) -> Source:
        """A reader of the `checked_source`, or of the place `given` for it. The caller closes it."""
        return open_source(self.checked_source(given), self.record.get("job", {}).get("fps"))

    def files(self) -> list[Path]:
        """What the run wrote and is still there, as its record tells. Any other file in the folder is the user's."""
        planned = list(planned_files(self.folder, self.settings["outputs"], self._written_frames(), self.labels))
        planned += [self.folder / EXPORT_LIST] * bool(self.record.get("exported"))
        drafts = [] if self.complete else map(draft_of, planned)
        return [*work_files(self.folder), *(path for path in (*drafts, *planned) if path.is_file())]

    def _written_frames(self) -> range:
        if self.complete:
            return range(self.start, self.stop)
        # The record is a checkpoint behind the masks, or in a live recording any number of frames.
        ahead = self.stop + self.settings["outputs"]["checkpoint_frames"]
        more = sum(1 for _ in takewhile(Path.is_file, (mask_path(self.folder, frame) for frame in count(ahead))))
        return range(self.start, min(ahead + more + 1, self.record.get("planned_stop", ahead + more + 1)))

    @cached_property
    def masks(self) -> MaskFiles:
        """Label masks by frame number, read when asked for."""
        if not (self.folder / MASKS).is_dir():
            raise InputError(f"{self.folder}: this run has no masks")
        paths = {frame: mask_path(self.folder, frame) for frame in self._written_frames()}
        return MaskFiles({frame: path for frame, path in paths.items() if path.is_file()}, self.shape)

    def rows(self) -> Iterator[Row]:
        """The rows of `shape.csv` in order, each with its reason; none if the table was switched off."""
        explained = (event for event in self.events if event.kind != AT_LIMIT)
        reasons = {(each.label, frame): each.reason for each in explained for span in each.frames for frame in span}
        for row in read_rows(self.folder / TABLE) if (self.folder / TABLE).is_file() else ():
            yield row._replace(reason=reasons.get((row.label, row.frame), ""))

    def model_path(self, label: int) -> Path:
        """Where the model of the object `label` is."""
        return model_path(self.folder, label)


def run_of(masks: Path) -> Run | None:
    """The run whose folder, or whose folder of masks, `masks` is."""
    folder = masks.absolute().parent if masks.name == MASKS else masks
    try:
        return Run(folder)
    except InputError:  # The masks can be read all the same.
        return None


def lost_in(masks: Path) -> set[tuple[int, int]]:
    """The objects and frames for which a run's `masks`, unlike other masks, do not say that an object is absent."""
    return {(row.label, row.frame) for row in run.rows() if row.status == "lost"} if (run := run_of(masks)) else set()
