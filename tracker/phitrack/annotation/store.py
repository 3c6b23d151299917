"""Keyed values in the project's file, with the history that undoes any change to them."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from phitrack.io.database import Database

T = TypeVar("T")
MAX_STEPS = 1000


class Edit(NamedTuple):
    """A step of the history, with the object and the frame that it is about, if it is about one."""

    label: str
    object: int | None = None
    frame: int | None = None


def digest(content: bytes) -> int:
    """63 bits that stand for `content`: a positive integer that SQLite and numpy both hold."""
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest()) >> 1


class UndoableStore:
    """A fact has a kind, an object and a frame; the last two are 0 where they do not apply.

    A step keeps the other value of each fact that it changed, so undoing and redoing are the same swap.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._step: int | None = None
        self._editing: list[Edit] = []
        self._revision = 0
        self._derived: dict[object, Any] = {}
        self._load()

    def _load(self) -> None:
        self._digests: dict[tuple[str, int], dict[int, int]] = defaultdict(dict)
        for kind, object, frame, value in self._database.run("SELECT kind, object, frame, digest FROM facts"):
            self._digests[kind, object][frame] = value
        self._note_change()

    def _note_change(self) -> None:
        self._revision += 1
        self._derived = {}

    def cached(self, key: object, derive: Callable[[], T]) -> T:
        """What `derive` works out from the facts, kept under `key` until one of them changes."""
        with self._database.lock:
            if key not in self._derived:
                value = derive()
                self._derived[key] = value
            return self._derived[key]

    def digests(self, kind: str, object: int = 0) -> Mapping[int, int]:
        """A digest of each fact of this `kind` and `object`, by frame."""
        with self._database.lock:
            return dict(self._digests[kind, object])

    def get(self, kind: str, object: int = 0, frame: int = 0) -> bytes | None:
        """The fact of this `kind`, `object` and `frame`, if there is one."""
        return self._database.value(
            "SELECT value FROM facts WHERE (kind, object, frame) = (?, ?, ?)", kind, object, frame
        )

    def of_kind(self, kind: str) -> dict[int, bytes]:
        """Each object's fact of this `kind`."""
        return dict(self._database.run("SELECT object, value FROM facts WHERE kind = ? ORDER BY object", kind))

    @contextmanager
    def edit(self, edit: Edit) -> Iterator[None]:
        """One step of the history, which `edit` describes, and one transaction. Edits within it join it."""
        with self._database.lock:
            step, revision = self._step, self._revision
            self._editing.append(edit)
            try:
                with self._database.transaction():
                    yield
            except BaseException:
                self._step = step
                if revision != self._revision:
                    self._load()
                raise
            finally:
                self._editing.pop()
                self._step = self._step if self._editing else None

    def put(self, kind: str, object: int, frame: int, value: bytes | None) -> None:
        """Within an edit, give the fact of this `kind`, `object` and `frame` a `value`. None removes it."""
        if value == (before := self.get(kind, object, frame)):
            return
        self._step = self._step or self._new_step(self._editing[0].label)
        about = self._editing[-1]
        self._database.run(
            "UPDATE steps SET object = coalesce(object, ?), frame = coalesce(frame, ?) WHERE step = ?",
            *(about.object, about.frame, self._step),
        )
        self._database.run(
            "INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?)", self._step, kind, object, frame, before
        )
        self._write(kind, object, frame, value)

    def next(self, redo: bool) -> tuple[int, Edit] | None:
        """The number and description of the step that would be undone next, or with `redo` redone."""
        order = "ASC" if redo else "DESC"
        query = f"SELECT step, label, object, frame FROM steps WHERE undone = ? ORDER BY step {order} LIMIT 1"
        return next(((step, Edit(*about)) for step, *about in self._database.run(query, redo)), None)

    def swap(self, redo: bool) -> Edit | None:
        """Undo the last step, or with `redo` redo the last one undone."""
        run, row = self._database.run, "WHERE rowid = ?"
        with self.edit(Edit("")):
            if not (found := self.next(redo)):
                return None
            for number, kind, object, frame in run(
                "SELECT rowid, kind, object, frame FROM changes WHERE step = ?", found[0]
            ):
                other = self._database.value(f"SELECT other FROM changes {row}", number)
                run(f"UPDATE changes SET other = ? {row}", self.get(kind, object, frame), number)
                self._write(kind, object, frame, other)
            run("UPDATE steps SET undone = ? WHERE step = ?", not redo, found[0])
            return found[1]

    def forget_history(self) -> None:
        """Keep the facts, and leave nothing to undo."""
        self._forget("TRUE")

    def _new_step(self, label: str) -> int:
        self._forget(f"undone OR step <= (SELECT max(step) FROM steps WHERE NOT undone) - {MAX_STEPS}")
        self._database.run("INSERT INTO steps (label, undone) VALUES (?, FALSE)", label)
        return self._database.value("SELECT last_insert_rowid()")

    def _forget(self, condition: str) -> None:
        self._database.run(f"DELETE FROM changes WHERE step IN (SELECT step FROM steps WHERE {condition})")
        self._database.run(f"DELETE FROM steps WHERE {condition}")

    def _write(self, kind: str, object: int, frame: int, value: bytes | None) -> None:
        self._note_change()
        if value is None:
            self._digests[kind, object].pop(frame, None)
            self._database.run("DELETE FROM facts WHERE (kind, object, frame) = (?, ?, ?)", kind, object, frame)
        else:
            self._digests[kind, object][frame] = mark = digest(value)
            self._database.run("REPLACE INTO facts VALUES (?, ?, ?, ?, ?)", kind, object, frame, mark, value)
