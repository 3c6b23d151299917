"""What tracking has found. It is never edited, and it can always be made again."""

import json
import time
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from phitrack.annotation.dependencies import Dependencies, Teachers
from phitrack.io.database import Database
from phitrack.io.regions import Region
from phitrack.tracking import Result

T = TypeVar("T")
VERSIONS = 4
"""Results kept for each object and frame, so that undoing a correction brings back the outlines from before it."""
PROVISIONAL = 0
"""The basis of a result that is shown until its frame is tracked, and is never up to date."""
_SAVE_SECONDS = 1.0
_MEASURES = [("confidence", "f4"), ("area", "f4"), ("hidden", "f4")]
_SUMMARY = np.dtype([("serial", "i8"), ("basis", "i8"), *_MEASURES, ("reason", "i4"), ("teachers", "i4")])
_COLUMNS = ", ".join(_SUMMARY.names or ())


class Finding(NamedTuple):
    """What a project keeps of one object in one frame."""

    region: Region
    confidence: float = 1.0
    hidden: float = 0.0
    reason: str = ""

    @classmethod
    def of(cls, result: Result) -> "Finding":
        """From a tracker's `result`."""
        region = Region.of_outline(result.outline, result.frame_shape)
        return cls(region, result.confidence, result.hidden, result.reason)


class _Numbering(Generic[T]):
    """Numbers for values that recur, so that an array can hold them."""

    def __init__(self, first: T) -> None:
        self.values, self._numbers = [first], {first: 0}

    def number(self, value: T) -> int:
        if value not in self._numbers:
            self._numbers[value] = len(self.values)
            self.values.append(value)
        return self._numbers[value]


class ResultStore:
    """The results in a `database` of `count` frames. New ones are seen at once, and saved about once a second.

    Each carries its basis, a digest of the keyframes and settings that it was tracked from, and its other teachers.
    """

    def __init__(self, database: Database, count: int) -> None:
        self._database, self._count = database, count
        self._summaries: dict[int, np.ndarray] = {}
        self._unsaved: dict[tuple[int, int, int], tuple] = {}
        self._saved_at = time.monotonic()
        self._reasons, self._teachers = _Numbering(""), _Numbering[Teachers](())

    def summaries(self, id: int, plan: Dependencies, frames: slice = np.s_[:]) -> tuple[np.ndarray, np.ndarray]:
        """The result of object `id` in each of `frames`, and whether it is up to date under `plan`.

        Without one that is, it is the newest. A serial of 0 means that there is none.
        """
        table, (slots, current) = self._table(id)[frames], self._choose(id, plan, frames)
        return table[np.arange(len(table)), slots], current

    def reasons(self, summaries: np.ndarray) -> np.ndarray:
        """The tracker's reason for each of the `summaries`, as text."""
        return np.array(self._reasons.values, object)[summaries["reason"]]

    def find(self, id: int, plan: Dependencies, frame: int) -> tuple[Finding | None, bool]:
        """As `summaries`, for the whole result of object `id` under `plan` in one `frame`."""
        (slot,), (current,) = (each.tolist() for each in self._choose(id, plan, np.s_[frame : frame + 1]))
        serial, _, confidence, _, hidden, reason, _ = self._table(id)[frame, slot].item()
        if not serial:
            return None, False
        query, key = "SELECT region FROM results WHERE (object, frame, slot) = (?, ?, ?)", (id, frame, slot)
        packed = self._unsaved[key][-1] if key in self._unsaved else self._database.value(query, *key)
        return Finding(Region(packed or b""), confidence, hidden, self._reasons.values[reason]), current

    def add(self, id: int, frame: int, basis: int, finding: Finding, teachers: Teachers = ()) -> None:
        """Keep the `finding` of object `id` in `frame`, which comes from this `basis` and these `teachers`."""
        versions, (region, confidence, hidden, reason) = self._table(id)[frame], finding
        provisional = (versions["serial"] > 0) & (versions["basis"] == PROVISIONAL)
        slot = int(np.where(provisional, -1, versions["serial"]).argmin())
        numbers = int(versions["serial"].max()) + 1, int(basis), float(confidence), region.area, float(hidden)
        versions[slot] = *numbers, self._reasons.number(reason), self._teachers.number(teachers)
        self._unsaved[id, frame, slot] = *numbers, reason, json.dumps(teachers), region.packed
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """Write the new results to the file."""
        statement = f"REPLACE INTO results (object, frame, slot, {_COLUMNS}, region) VALUES ({', '.join('?' * 11)})"
        with self._database.lock:
            with self._database.transaction():
                for key, row in self._unsaved.items():
                    self._database.run(statement, *key, *row)
            self._unsaved, self._saved_at = {}, time.monotonic()

    def forget(self, id: int) -> None:
        """Drop every result of object `id`."""
        self._database.run("DELETE FROM results WHERE object = ?", id)
        self._unsaved = {key: row for key, row in self._unsaved.items() if key[0] != id}
        self._summaries.pop(id, None)

    def reload(self) -> None:
        """After a rollback, which may have taken results with it."""
        with self._database.lock:
            self._summaries.clear()

    def _choose(self, id: int, plan: Dependencies, frames: slice) -> tuple[np.ndarray, np.ndarray]:
        table = self._table(id)[frames]
        current = (table["basis"] == plan.basis[frames, None]) & (table["basis"] != PROVISIONAL)
        taught = set(table["teachers"][current].tolist())
        if outdated := [number for number in taught if not plan.still_has(self._teachers.values[number])]:
            current &= ~np.isin(table["teachers"], outdated)
        return (table["serial"] + current * 2**40).argmax(axis=1), current.any(axis=1)

    def _table(self, id: int) -> np.ndarray:
        if id not in self._summaries:
            table, known = np.zeros((self._count, VERSIONS), _SUMMARY), dict[str, int]()
            rows = self._database.run(f"SELECT frame, slot, {_COLUMNS} FROM results WHERE object = ?", id)
            rows += [(*key[1:], *row[:-1]) for key, row in self._unsaved.items() if key[0] == id]
            for frame, slot, *numbers, reason, teachers in rows:
                if teachers not in known:
                    known[teachers] = self._teachers.number(tuple(map(tuple, json.loads(teachers))))
                table[frame, slot] = *numbers, self._reasons.number(reason), known[teachers]
            self._summaries[id] = table
        return self._summaries[id]
