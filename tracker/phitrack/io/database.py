"""The project's SQLite file. A finished edit is a committed transaction, so a kill at any moment loses none."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from phitrack.errors import InputError
from phitrack.io.fingerprint import SAMPLED
from phitrack.migration import Format

SUFFIX = ".phitrack"
APPLICATION_ID = int.from_bytes(b"PhiT")


def _mark_sampled_digests(database: "Database") -> "Database":
    """Version 2 knows its source by all of its bytes and frames."""
    try:
        record = json.loads(database.value("SELECT record FROM source"))
        record |= {name: SAMPLED + record[name] for name in ("bytes_digest", "frames_digest")}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{database.path}: the project is damaged") from error
    database.run("UPDATE source SET record = ?", json.dumps(record))
    return database


_NOTES = "CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB)"
_RESULT_DETAILS = "reason TEXT NOT NULL DEFAULT ''", "teachers TEXT NOT NULL DEFAULT '[]'"


def _add_notes_and_result_details(database: "Database") -> "Database":
    """Version 3 keeps the cuts and the editor's layout, and with each result its reason and what taught it."""
    database.run(_NOTES)
    for column in _RESULT_DETAILS:
        database.run(f"ALTER TABLE results ADD COLUMN {column}")
    return database


FORMAT = Format("project", [_mark_sampled_digests, _add_notes_and_result_details])
_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT.version};
CREATE TABLE source (record TEXT NOT NULL);
CREATE TABLE facts (kind TEXT, object INT, frame INT, digest INT, value BLOB, PRIMARY KEY (kind, object, frame));
CREATE TABLE steps (step INTEGER PRIMARY KEY, label TEXT, object INT, frame INT, undone INT);
CREATE TABLE changes (step INT, kind TEXT, object INT, frame INT, other BLOB, PRIMARY KEY (step, kind, object, frame));
CREATE TABLE results (
    object INT, frame INT, slot INT, serial INT, basis INT, confidence REAL, area REAL, hidden REAL, region BLOB,
    {", ".join(_RESULT_DETAILS)}, PRIMARY KEY (object, frame, slot)
);
{_NOTES};
"""
_CAUSES = {
    sqlite3.SQLITE_BUSY: "the project is open in another window or program; close it there first",
    sqlite3.SQLITE_NOTADB: "not a phitrack project",
    sqlite3.SQLITE_CORRUPT: "the project is damaged",
    sqlite3.SQLITE_FULL: "the disk is full, so the last change was not saved",
    sqlite3.SQLITE_IOERR: "the disk failed or is full, so the last change was not saved",
    sqlite3.SQLITE_READONLY: "the project or its folder is read-only, or it was moved while open",
}


def is_project(path: Path) -> bool:
    """By its name, or by the application id in SQLite's header, as a project may have any name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == SUFFIX or file.read(72)[68:] == APPLICATION_ID.to_bytes(4)


class Database:
    """One connection, shared by all threads under `lock`, and kept from other programs while it is open.

    It uses a rollback journal and not a write-ahead log, so that whatever is committed is in the one file.
    """

    def __init__(self, path: Path, new: bool = False, copy: bool = False) -> None:
        """With `copy`, a temporary copy is opened, and the file stays as it is."""
        self.path, self.lock = path, threading.RLock()
        if not new and not path.is_file():
            raise InputError(f"{path}: no such project")
        with self._plain_errors():
            self._connection = sqlite3.connect(path, timeout=1, isolation_level=None, check_same_thread=False)
        try:
            if copy:
                self._detach()
            self._prepare(new)
        except InputError:
            self._connection.close()
            raise

    def _detach(self) -> None:
        with closing(self._connection) as original, self._plain_errors():
            original.executescript("BEGIN; PRAGMA user_version")  # Fails if it is open elsewhere; `backup` would wait.
            self._connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            original.backup(self._connection)

    def _prepare(self, new: bool) -> None:
        self.run("PRAGMA locking_mode = EXCLUSIVE")
        if new:
            with self._plain_errors():
                self._connection.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path}: not a phitrack project")
        if (version := self.value("PRAGMA user_version")) != FORMAT.version:
            with self.transaction():
                FORMAT.upgrade(self, version, self.path)
                self.run(f"PRAGMA user_version = {FORMAT.version}")
        self.run("BEGIN EXCLUSIVE")
        self.run("COMMIT")

    def run(self, statement: str, *values: object) -> list[tuple]:
        """The rows of an SQL `statement`, with `values` for its question marks."""
        with self.lock, self._plain_errors():
            return self._connection.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def note(self, name: str) -> bytes | None:
        """The value kept under `name`. Notes are no part of the history."""
        return self.value("SELECT value FROM notes WHERE name = ?", name)

    def set_note(self, name: str, value: bytes) -> None:
        """Keep `value` under `name`."""
        self.run("REPLACE INTO notes VALUES (?, ?)", name, value)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. Transactions nest, and the outermost commits."""
        with self.lock:
            self.run("SAVEPOINT work")
            try:
                yield
                self.run("RELEASE work")
            except BaseException:
                if self._connection.in_transaction:  # After a full disk, SQLite has rolled back by itself.
                    self.run("ROLLBACK TO work")
                    self.run("RELEASE work")
                raise

    def close(self) -> None:
        """Close the file, so that another program may open it."""
        with self.lock:
            self._connection.close()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: {_CAUSES.get(error.sqlite_errorcode & 0xFF, error)}") from error
