"""Writing results without losing anything: not earlier results, not inputs, not half a file."""

import errno
import json
import os
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phitrack.errors import InputError

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Destination:
    """The `folder` of the results of `command`. A hidden file lists them, and `force` replaces only what it lists.

    Names are paths within the folder, with forward slashes. None of the `inputs` is ever replaced.
    """

    folder: Path
    command: str
    force: bool = False
    inputs: Collection[Path | None] = ()
    unlisted: Callable[[Path], Iterable[str]] = lambda folder: ()
    """The names of the results in a folder without a list, which release 0.1.0 did not write."""

    def check(self, names: Iterable[str] = ()) -> list[Path]:
        """The earlier results, if results with these `names` may replace them. Nothing is changed."""
        listed = self._listed() if self._list.is_file() else self.unlisted(self.folder)
        earlier = files_within(self.folder, listed)
        check_replacement(self.folder, earlier, (self.folder / name for name in names), self.force, self.inputs)
        return earlier

    def prepare(self, names: Collection[str]) -> None:
        """Check, remove the earlier results, and list the new `names` before any is written, in case of a kill."""
        remove_files(self.folder, self.check(names))
        self.folder.mkdir(parents=True, exist_ok=True)
        write_json(self._list, sorted(names))

    @property
    def _list(self) -> Path:
        return self.folder / f".phitrack-{self.command}"

    def _listed(self) -> list[str]:
        try:
            return [name for name in json.loads(self._list.read_bytes()) if isinstance(name, str)]
        except (ValueError, TypeError):
            raise InputError(f"{self._list}: this list of the earlier results is damaged") from None


def files_within(folder: Path, names: Iterable[str]) -> list[Path]:
    """Those of `names` that are files in `folder`. A list may be a stranger's, so no name may lead out of it."""
    inner = (Path(name) for name in names)
    return [folder / name for name in inner if not name.anchor and ".." not in name.parts and (folder / name).is_file()]


def check_replacement(
    folder: Path, earlier: Collection[Path], new: Iterable[Path], force: bool, inputs: Iterable[Path | None] = ()
) -> None:
    """Refuse to write the `new` files into `folder` if anything would be lost.

    The `earlier` results go only with `force`, and never if one is among the `inputs`. No other file may be in the way.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file; the results need a folder")
    known = set(earlier)
    if foreign := next((path for path in new if path not in known and os.path.lexists(path)), None):
        raise InputError(f"{foreign}: this file is in the way, and not from an earlier run; choose another folder")
    if earlier and not force:
        raise InputError(f"{folder}: holds earlier results; add `force=True` to replace them, or choose another folder")
    if earlier:
        check_inputs(earlier, inputs, folder)


def check_inputs(replaced: Iterable[Path], inputs: Iterable[Path | None], out: Path) -> None:
    """Refuse if one of the `inputs` is among the `replaced` files, whatever links lead to it.

    A folder stands for all that is in it, but for a subfolder `out`.
    """
    places = {path.resolve() for path in replaced}
    for given in filter(None, inputs):
        for path in _files_in(given, {out.resolve()}) if given.is_dir() else [given]:
            if path.resolve() in places:
                raise InputError(f"{path}: this input would be replaced by the results; put them somewhere else")


def _files_in(folder: Path, passed: set[Path]) -> Iterator[Path]:
    passed.add(folder.resolve())
    with suppress(PermissionError):
        for path in folder.iterdir():
            if not path.is_dir():
                yield path
            elif path.resolve() not in passed:
                yield from _files_in(path, passed)


def remove_files(folder: Path, files: Collection[Path]) -> None:
    """Remove `files`, and the subfolders of `folder` that this leaves empty."""
    for path in files:
        path.unlink(missing_ok=True)
    for inner in sorted({parent for path in files for parent in path.relative_to(folder).parents[:-1]}, reverse=True):
        with suppress(OSError):  # It holds something of the user's.
            (folder / inner).rmdir()


def check_file(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse to write the file `path` if it exists, unless `force` is set and it is none of the `inputs`."""
    if path.is_dir():
        raise InputError(f"{path}: this is a folder; name a file")
    if path.exists() and not force:
        raise InputError(f"{path}: exists already; add `force=True` to replace it")
    if path.exists() and path.suffix.lower() != ".csv":  # A folder's tables are never what is read from it.
        check_inputs([path], inputs, path)


@contextmanager
def locked(folder: Path, name: str = ".lock") -> Iterator[None]:
    """Keep other processes from writing results to `folder`, by a lock file `name`. It ends with its process."""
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
def writing(path: Path) -> Iterator[None]:
    """Name `path` in the error of a full disk, which names no file, and in any error that names only a draft."""
    try:
        yield
    except OSError as error:
        name = str(error.filename or "").removeprefix("file:")  # As FFmpeg is given it.
        if not (name or error.errno in DISK_FULL):
            raise
        named = name if name and not _is_draft(name, path) else str(path)
        raise OSError(error.errno, error.strerror, named) from error


def _is_draft(name: str, path: Path) -> bool:
    """Whether the name leads through a hidden file or folder that `path` does not."""
    return any(part.startswith(".") for part in set(Path(name).parts) - set(path.absolute().parts))


def draft_of(path: Path) -> Path:
    """The hidden file in which `path` is written until it is whole."""
    return path.with_name(f".{path.stem}.part{path.suffix}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only once it is whole."""
    draft = draft_of(path)
    try:
        with writing(path):
            yield draft
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    """Write `content` to `path`, whole or not at all."""
    with replacing(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
