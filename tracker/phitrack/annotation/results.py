"""What tracking has found. It is never edited, and it can always be made again."""

import time

import numpy as np

from phitrack.io.database import Database
from phitrack.io.regions import Region

VERSIONS = 4
"""Results kept for each object and frame, so that undoing a correction brings back the outlines from before it."""
_SAVE_SECONDS = 1.0
_SUMMARY = np.dtype([("serial", "i8"), ("basis", "i8"), ("confidence", "f4"), ("area", "f4"), ("hidden", "f4")])


class Results:
    """Each result carries its basis: a digest of the keyframes and settings that it was tracked from.

    New results are seen at once, and saved about once a second.
    """

    def __init__(self, database: Database, count: int) -> None:
        self._database, self._count = database, count
        self._summaries: dict[int, np.ndarray] = {}
        self._unsaved: dict[tuple[int, int, int], tuple] = {}
        self._saved_at = time.monotonic()

    def summaries(self, id: int, basis: np.ndarray, frames: slice = np.s_[:]) -> np.ndarray:
        """Each frame's result with this basis, or else its newest. A serial of 0 means that it has none."""
        table = self._table(id)[frames]
        return np.take_along_axis(table, _slots(table, basis[frames, None])[:, None], axis=1)[:, 0]

    def region(self, id: int, frame: int, basis: int) -> Region:
        key = id, frame, int(_slots(self._table(id)[frame], basis))
        if key in self._unsaved:
            return Region(self._unsaved[key][-1])
        query = "SELECT region FROM results WHERE (object, frame, slot) = (?, ?, ?)"
        return Region(self._database.value(query, *key) or b"")

    def add(self, id: int, frame: int, basis: int, region: Region, confidence: float, hidden: float) -> None:
        versions = self._table(id)[frame]
        slot = int(versions["serial"].argmin())
        summary = int(versions["serial"].max()) + 1, int(basis), float(confidence), region.area, float(hidden)
        versions[slot], self._unsaved[id, frame, slot] = summary, (*summary, region.packed)
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        with self._database.lock:
            with self._database.transaction():
                for key, row in self._unsaved.items():
                    self._database.run("REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *key, *row)
            self._unsaved, self._saved_at = {}, time.monotonic()

    def forget(self, id: int) -> None:
        self._database.run("DELETE FROM results WHERE object = ?", id)
        self._unsaved = {key: row for key, row in self._unsaved.items() if key[0] != id}
        self._summaries.pop(id, None)

    def reload(self) -> None:
        """After a rollback, which may have taken results with it."""
        with self._database.lock:
            self._summaries.clear()

    def _table(self, id: int) -> np.ndarray:
        if id not in self._summaries:
            table = np.zeros((self._count, VERSIONS), _SUMMARY)
            query = f"SELECT frame, slot, {', '.join(_SUMMARY.names or ())} FROM results WHERE object = ?"
            for frame, slot, *summary in self._database.run(query, id):
                table[frame, slot] = tuple(summary)
            for (owner, frame, slot), row in self._unsaved.items():
                if owner == id:
                    table[frame, slot] = row[:-1]
            self._summaries[id] = table
        return self._summaries[id]


def _slots(versions: np.ndarray, basis: np.ndarray | int) -> np.ndarray:
    return (versions["serial"] + (versions["basis"] == basis) * 2**40).argmax(axis=-1)
