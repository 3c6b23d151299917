"""Writing results without losing anything: not earlier results, not inputs, not half a file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from phitrack.errors import InputError


def check_destination(
    out: Path, patterns: Iterable[str], force: bool, inputs: Iterable[Path | None] = (), marker: str | None = None
) -> list[Path]:
    """The earlier results in `out` that match these glob patterns, if they may be replaced. Nothing is changed.

    They may not without `force`, nor if one is an input, nor if the file `marker` is missing: then they are not ours.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file; the results need a folder")
    earlier = [path for pattern in patterns for path in sorted(out.glob(pattern))]
    if not earlier:
        return []
    if marker and not (out / marker).is_file():
        name = earlier[0].relative_to(out)
        raise InputError(f"{out}: holds {name}, which is not from an earlier run; choose another folder")
    if not force:
        raise InputError(f"{out}: holds earlier results; add --force to replace them, or choose another folder")
    replaced = {place for path in earlier for place in (path.resolve(), path.parent.resolve())}
    if not marker:  # Images beside the results may be frames; a run's folder stands for its masks.
        replaced.discard(out.resolve())
    for given in filter(None, inputs):
        if given.resolve() in replaced:
            raise InputError(f"{given}: this input would be replaced by the results; choose another folder")
    return earlier


def prepare_destination(
    out: Path, patterns: Iterable[str], force: bool, inputs: Iterable[Path | None] = (), marker: str | None = None
) -> None:
    """As `check_destination`, then remove those results and make the folder. Other files stay."""
    for path in check_destination(out, patterns, force, inputs, marker):
        path.unlink()
    out.mkdir(parents=True, exist_ok=True)


def check_file(path: Path, force: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; name a file")
    if path.exists() and not force:
        raise InputError(f"{path}: exists already; add --force to replace it")


@contextmanager
def locked(folder: Path, name: str = ".lock") -> Iterator[None]:
    """Keep other processes from writing results to a folder. The lock ends with its process, however that ends."""
    if folder.is_file():
        raise InputError(f"{folder}: this is a file; the results need a folder")
    existed = folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        (folder / name).touch(exist_ok=False)  # So that a read-only folder is reported as one.
    lock = sqlite3.connect(folder / name, timeout=0)  # The standard library's one portable file lock.
    try:
        lock.executescript("PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:  # Some network drives have no locks at all.
            lock.close()
            raise InputError(f"{folder}: another process is writing results to it") from None
    try:
        yield
    finally:
        lock.close()
        with suppress(OSError):
            (folder / name).unlink()
            if not existed:
                folder.rmdir()  # Only if nothing was written.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only once it is whole."""
    draft = path.with_name(f".{path.stem}.part{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
