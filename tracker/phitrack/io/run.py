"""A run's folder: its layout, and a reader for it."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from phitrack.errors import InputError
from phitrack.io.folders import MASKS, RECORD, frame_numbers, list_images
from phitrack.io.mask_folders import MaskFiles
from phitrack.io.opening import open_source
from phitrack.io.rows import Row, read_rows
from phitrack.io.source import Source
from phitrack.migration import Format
from phitrack.settings.stored import flattened, nested, settings_version, upgraded

SIGNATURE = "phitrack run"
FORMAT = Format[dict[str, Any]]("run")
TABLE, PLOT, OVERLAY = "shape.csv", "shape.png", "overlay.mp4"
MODELS, UNFINISHED = "models", "unfinished"
RESULTS = (f"{UNFINISHED}/*", f"{MASKS}/[0-9]*.png", f"{MODELS}/[0-9]*.npz", OVERLAY, TABLE, PLOT, RECORD)


def mask_path(folder: Path, frame: int) -> Path:
    return folder / MASKS / f"{frame:05}.png"


class Run:
    """What `track` or a live recording wrote. `record` is its `run.json`."""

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
        except InputError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path}: not the record of a phitrack run, or a damaged one") from None

    @property
    def source(self) -> Path:
        """Where the source is: where it was, or where it is now if it was moved together with the run."""
        places = [self.folder / place for key in ("source", "source_from_run") if (place := self.record.get(key))]
        return next((place for place in places if place.exists()), Path(self.record["source"]))

    def open_source(self) -> Source:
        return open_source(self.source, self.record.get("job", {}).get("fps"))

    @cached_property
    def masks(self) -> MaskFiles:
        """Label masks by frame number, read when asked for."""
        if not (self.folder / MASKS).is_dir():
            raise InputError(f"{self.folder}: this run has no masks")
        return MaskFiles(frame_numbers(list_images(self.folder / MASKS)), self.shape)

    def rows(self) -> Iterator[Row]:
        """The rows of `shape.csv` in order; none if it was switched off."""
        return read_rows(self.folder / TABLE) if (self.folder / TABLE).is_file() else iter(())

    def model_path(self, label: int) -> Path:
        return self.folder / MODELS / f"{label}.npz"
