"""The hidden file that marks a folder as an export, and holds what its format has no place for."""

from pathlib import Path
from typing import ClassVar, Literal

from pydantic import BaseModel, ValidationError

from phitrack.errors import InputError
from phitrack.io.exchange.records import TrackedObject


class Manifest(BaseModel):
    FILE: ClassVar = ".phitrack-export"

    format_version: Literal[1] = 1
    format: str
    frames: tuple[int, int]
    objects: list[TrackedObject]
    files: list[str]

    def save(self, folder: Path) -> None:
        (folder / self.FILE).write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "Manifest | None":
        if not (path := folder / cls.FILE).is_file():
            return None
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise InputError(f"{path}: damaged, or written by a newer phitrack") from error
