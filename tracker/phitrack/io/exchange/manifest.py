"""The hidden file that marks a folder as an export, and holds what its format has no place for."""

import json
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel

from phitrack.errors import InputError
from phitrack.io.exchange.records import TrackedObject
from phitrack.io.folders import EXPORT_LIST
from phitrack.migration import Format

FORMAT = Format[dict[str, Any]]("list of exported files")


class Manifest(BaseModel):
    """An export's format, frames, objects and files."""

    FILE: ClassVar = EXPORT_LIST

    format_version: int = FORMAT.version
    format: str
    frames: tuple[int, int]
    objects: list[TrackedObject]
    files: list[str]
    unknown: list[int] = []
    """The frames in which an object was lost or not tracked: there, to have no outline is not to be absent."""
    left_out: list[int] = []
    """Those of them that the export does not hold."""

    def save(self, folder: Path) -> None:
        """Write it into the export `folder`."""
        (folder / self.FILE).write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Manifest | None":
        """The manifest of `folder`, if that is an export."""
        if not (path := folder / cls.FILE).is_file():
            return None
        try:
            stored = json.loads(path.read_bytes())
            return cls.model_validate(FORMAT.upgrade(stored, stored["format_version"], path))
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: this list of the exported files is damaged") from error
