"""How a project finds its source again, and knows it from any other."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pydantic import BaseModel

from phitrack.errors import InputError
from phitrack.io import Source
from phitrack.io.fingerprint import SAMPLED, fingerprint, is_unchanged

_SAMPLED_FRAMES = 5


class MissingSource(InputError):
    """The project's source is not where it was. Pass its place to `Project.open`."""


class MissingStudy(InputError):
    """Cardiac results without their images. Pass the study to `Project.create_from_results`."""


class ChangedSource(MissingSource):
    """`path` has the source's size and length, but other frames. Pass `changed=True` to use it all the same."""

    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message)
        self.path = path


class SourceRecord(BaseModel):
    """A source is the same if its bytes are, or else if its frames are."""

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
    def of(
        cls, project: Path, path: Path, source: Source, fps: float | None, study: bool, series: str | None
    ) -> "SourceRecord":
        """The record, for the file `project`, of the `source` at `path`, read with this `fps`, `study` and `series`."""
        place = _place(project, path) | _digests(path, source)
        return cls(**place, count=len(source), shape=source.shape, fps=fps, study=study, series=series)

    def find(
        self, project: Path, opener: Callable[[Path], Source], given: Path | None, changed: bool = False
    ) -> tuple["SourceRecord", Source]:
        """This record brought up to date, and the source of the file `project`, as `opener` reads it.

        `given` is where the user says it is; with `changed`, it may have other frames.
        """
        if given:
            return self._opened(project, given, opener, changed)
        refusals = []
        for path in dict.fromkeys(filter(Path.exists, self._candidates(project.absolute().parent))):
            try:
                return self._opened(project, path, opener, False)
            except InputError as refusal:
                refusals.append((path, refusal))
        was = f"{project}: its source was {self.path}"
        if not refusals:
            raise MissingSource(f"{was}, and it is not there; say where it is now")
        if isinstance(refusals[0][1], ChangedSource):
            raise ChangedSource(f"{was}, and {refusals[0][0]} has different frames", refusals[0][0])
        raise MissingSource(f"{was}, and {refusals[0][0]} is a different one; say where it is now")

    def _candidates(self, folder: Path) -> Iterator[Path]:
        yield Path(os.path.normpath(folder / self.relative))
        yield Path(self.path)
        yield folder / PureWindowsPath(self.path).name
        yield from (path for path in folder.iterdir() if path.is_file() and path.stat().st_size == self.size > 0)

    def _opened(
        self, project: Path, path: Path, opener: Callable[[Path], Source], changed: bool
    ) -> tuple["SourceRecord", Source]:
        refusal = f"{path}: not the source that {project.name} was made for, which was {self.path}"
        with ExitStack() as on_failure:
            source = on_failure.enter_context(opener(path))
            if source.shape != self.shape or len(source) != self.count:
                raise InputError(refusal)
            update, same_bytes = _place(project, path), is_unchanged(self.bytes_digest, path)
            if not (same_bytes or changed or self._has_frames_of(source)):
                raise ChangedSource(f"{refusal}: it has different frames", path)
            if not same_bytes or self.bytes_digest.startswith(SAMPLED):
                update |= _digests(path, source)
            on_failure.pop_all()
        return self.model_copy(update=update), source

    def _has_frames_of(self, source: Source) -> bool:
        if not self.frames_digest.startswith(SAMPLED):
            return source.digest() == self.frames_digest
        digest = hashlib.sha256()
        for index in np.linspace(0, len(source) - 1, _SAMPLED_FRAMES).astype(int).tolist():
            digest.update(source[index].image.tobytes())
        return SAMPLED + digest.hexdigest() == self.frames_digest


def _place(project: Path, path: Path) -> dict[str, Any]:
    relative = absolute = os.path.abspath(path)  # noqa: PTH100  # A link is kept as the user named it.
    with suppress(ValueError):  # They are on different drives.
        relative = Path(os.path.relpath(absolute, project.absolute().parent)).as_posix()
    return {"path": absolute, "relative": relative, "size": path.stat().st_size if path.is_file() else 0}


def _digests(path: Path, source: Source) -> dict[str, Any]:
    return {"bytes_digest": fingerprint(path), "frames_digest": source.digest()}
