"""How a project finds its source again, and knows it from any other."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pydantic import BaseModel

from phitrack.errors import InputError
from phitrack.io import Source
from phitrack.pipeline.job import fingerprint

_SAMPLED_FRAMES = 5


class MissingSource(InputError):
    """The project's source is not where it was. Pass its place to `Project.open`."""


class SourceRecord(BaseModel):
    """A source is the same if its bytes are, which is quick to tell, or else if its frames are."""

    path: str
    relative: str
    size: int
    bytes_digest: str
    frames_digest: str
    count: int
    shape: tuple[int, int]
    fps: float | None = None
    """The rate that the user gave."""
    study: bool = False
    series: str | None = None

    @classmethod
    def of(cls, project: Path, path: Path, source: Source, **options: Any) -> "SourceRecord":
        place = _place(project, path)
        return cls(**place, frames_digest=_frames_digest(source), count=len(source), shape=source.shape, **options)

    def moved(self, project: Path, path: Path) -> "SourceRecord":
        return self.model_copy(update=_place(project, path))

    def find(self, project: Path, opener: Callable[[Path], Source], given: Path | None) -> tuple[Path, Source]:
        if given:
            if source := self._opened(given, opener):
                return given, source
            raise InputError(f"{given}: not the source that {project.name} was made for, which was {self.path}")
        other = None
        for path in dict.fromkeys(filter(Path.exists, self._candidates(project.absolute().parent))):
            with suppress(InputError):
                if source := self._opened(path, opener):
                    return path, source
            other = other or path
        found = f"{other} is a different one" if other else "it is not there"
        raise MissingSource(f"{project}: its source was {self.path}, and {found}; say where it is now")

    def _candidates(self, folder: Path) -> Iterator[Path]:
        yield Path(os.path.normpath(folder / self.relative))
        yield Path(self.path)
        yield folder / PureWindowsPath(self.path).name
        yield from (path for path in folder.iterdir() if path.is_file() and path.stat().st_size == self.size > 0)

    def _opened(self, path: Path, opener: Callable[[Path], Source]) -> Source | None:
        source = opener(path)
        if source.shape == self.shape and len(source) == self.count:
            same_bytes = fingerprint(path) == self.bytes_digest
            if same_bytes or _frames_digest(source) == self.frames_digest:
                return source
        source.close()
        return None


def _place(project: Path, path: Path) -> dict[str, Any]:
    relative = absolute = os.path.abspath(path)  # noqa: PTH100  # A link is kept as the user named it.
    with suppress(ValueError):  # They are on different drives.
        relative = Path(os.path.relpath(absolute, project.absolute().parent)).as_posix()
    size = path.stat().st_size if path.is_file() else 0
    return {"path": absolute, "relative": relative, "size": size, "bytes_digest": fingerprint(path)}


def _frames_digest(source: Source) -> str:
    digest = hashlib.sha256()
    for index in np.linspace(0, len(source) - 1, _SAMPLED_FRAMES).astype(int).tolist():
        digest.update(source[index].image.tobytes())
    return digest.hexdigest()
