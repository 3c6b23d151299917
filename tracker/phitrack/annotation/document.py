"""The part of a project that a person edits: objects, keyframes, absences and settings. All of it can be undone."""

import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from phitrack.annotation import configuration
from phitrack.annotation.configuration import Configuration
from phitrack.annotation.facts import Edit, Facts
from phitrack.annotation.results import Results
from phitrack.depth import binary
from phitrack.errors import InputError
from phitrack.geometry import CroppedMask
from phitrack.io.database import Database
from phitrack.io.exchange import TrackedObject
from phitrack.io.exchange.records import plain_object
from phitrack.io.regions import Region
from phitrack.limits import MAX_OBJECTS
from phitrack.settings import Config, Settings
from phitrack.shape import ShapeModel

T = TypeVar("T")
MAX_NAME_LENGTH = 200


class Document:
    def __init__(self, database: Database, count: int, shape: tuple[int, int]) -> None:
        self.count, self.shape = count, shape
        self._database, self._facts, self._results = database, Facts(database), Results(database, count)
        self._derived: dict[object, Any] = {}

    def _current(self, key: object, derive: Callable[[], T]) -> T:
        """Something derived from the facts, worked out once after each change to them."""
        with self._database.lock:
            if self._derived.get("revision") != self._facts.revision:
                self._derived = {"revision": self._facts.revision}
            if key not in self._derived:
                self._derived[key] = derive()
            return self._derived[key]

    @contextmanager
    def edit(self, label: str, id: int | None = None, frame: int | None = None) -> Iterator[None]:
        """Make the changes within it one step of undo. If it ends in an exception, none of them is made."""
        with self._database.lock:
            try:
                with self._facts.edit(Edit(label, id, frame)):
                    yield
            except BaseException:
                self._results.reload()
                raise

    def undo(self) -> Edit | None:
        return self._facts.swap(redo=False)

    def redo(self) -> Edit | None:
        return self._facts.swap(redo=True)

    @property
    def next_undo(self) -> str | None:
        return step[1].label if (step := self._facts.next(redo=False)) else None

    @property
    def next_redo(self) -> str | None:
        return step[1].label if (step := self._facts.next(redo=True)) else None

    @property
    def objects(self) -> dict[int, TrackedObject]:
        def read() -> dict[int, TrackedObject]:
            return {id: TrackedObject(**json.loads(fact)) for id, fact in self._facts.of_kind("object").items()}

        return dict(self._current("objects", read))

    def add_object(
        self, name: str | None = None, category: str | None = None, colour: str | None = None, id: int | None = None
    ) -> int:
        """The new object's id, which is its label in masks: `id` if that is free."""
        with self._database.lock:
            taken = self.objects
            wishes = (id, max(taken, default=0) + 1, *range(1, MAX_OBJECTS + 1))
            free = next((wish for wish in wishes if wish and 0 < wish <= MAX_OBJECTS and wish not in taken), None)
            if free is None:
                raise InputError(f"a project may have at most {MAX_OBJECTS} objects")
            with self.edit("Add object", free):
                self._put_object(self._plain_object(free), name, category, colour)
            self._results.forget(free)  # Of an earlier object with this id.
            return free

    def update_object(
        self, id: int, name: str | None = None, category: str | None = None, colour: str | None = None
    ) -> None:
        with self.edit("Change object", id):
            self._put_object(self._object(id), name, category, colour)

    def remove_object(self, id: int) -> None:
        with self.edit("Remove object", self._object(id).id):
            for kind in ("keyframe", "absences", "object"):
                for frame in self._facts.digests(kind, id):
                    self._facts.put(kind, id, frame, None)

    def keyframes(self, id: int) -> list[int]:
        return sorted(self._facts.digests("keyframe", id))

    def keyframe(self, id: int, frame: int) -> Region:
        """What the person drew here: empty if nothing, or if they said that the object is absent."""
        return Region(self._facts.get("keyframe", id, frame) or b"")

    def set_keyframe(self, id: int, frame: int, mask: np.ndarray | CroppedMask) -> None:
        """An empty mask says that the object is absent here. Any other ends an absence that covers the frame."""
        id, frame = self._object(id).id, self._frame(frame)
        region = Region.of(
            mask.within(self.shape) if isinstance(mask, CroppedMask) else CroppedMask.of(self._of_frame_size(mask))
        )
        with self.edit("Set keyframe", id, frame):
            self._facts.put("keyframe", id, frame, region.packed)
            for first, last in self.absences(id):
                if region and first <= frame <= last:
                    self.mark_present(id, frame, last)

    def remove_keyframe(self, id: int, frame: int) -> None:
        with self.edit("Remove keyframe", self._object(id).id, frame := self._frame(frame)):
            self._facts.put("keyframe", id, frame, None)

    def absences(self, id: int) -> list[tuple[int, int]]:
        """The first and last frame of each range marked absent."""
        return [(first, last) for first, last in json.loads(self._facts.get("absences", id) or b"[]")]

    def mark_absent(self, id: int, first: int, last: int) -> None:
        """From `first` to `last`, both included. Keyframes there are set aside until it is marked present again."""
        self._mark(id, first, last, absent=True)

    def mark_present(self, id: int, first: int, last: int) -> None:
        self._mark(id, first, last, absent=False)

    @property
    def preset(self) -> str:
        return self._configuration.preset

    @property
    def overrides(self) -> dict[str, Any]:
        return dict(self._configuration.overrides)

    @property
    def settings(self) -> Settings:
        return self._current("settings", lambda: configuration.resolved(self.preset, self.overrides))

    def configure(self, preset: Config | None = None, overrides: configuration.Overrides | None = None) -> None:
        """`overrides` replace the earlier ones; without them, those are kept."""
        with self.edit("Change settings"):
            config, earlier = preset or self.preset, self._configuration
            new = configuration.described(config, earlier.carried_to(config) if overrides is None else overrides)
            if (new.preset, new.overrides) != (earlier.preset, earlier.overrides) or not self._facts.get("settings"):
                self._facts.put("settings", 0, 0, new.fact())

    @property
    def prior(self) -> ShapeModel | None:
        """The given shape model, of which the project keeps a copy."""

        def read() -> ShapeModel | None:
            if (fact := self._facts.get("prior")) is None:
                return None
            with np.load(io.BytesIO(fact), allow_pickle=False) as arrays:
                return ShapeModel(**arrays)

        return self._current("prior", read)

    def set_prior(self, model: ShapeModel | str | Path | None) -> None:
        content = io.BytesIO()
        if model is not None:
            arrays: dict[str, Any] = (model if isinstance(model, ShapeModel) else ShapeModel.load(model)).arrays()
            np.savez(content, **arrays)
        with self.edit("Change shape model"):
            self._facts.put("prior", 0, 0, content.getvalue() or None)

    @property
    def _configuration(self) -> Configuration:
        fact = self._facts.get("settings") or Configuration("default", {}).fact()
        return self._current("configuration", lambda: Configuration.read(fact, self._database.path))

    def _marked_absent(self, id: int) -> np.ndarray:
        marked = np.zeros(self.count, bool)
        for first, last in self.absences(id):
            marked[first : last + 1] = True
        return marked

    def _mark(self, id: int, first: int, last: int, absent: bool) -> None:
        first, last = sorted((self._frame(first), self._frame(last)))
        with self.edit("Mark absent" if absent else "Mark present", id := self._object(id).id, first):
            marked = self._marked_absent(id)
            marked[first : last + 1] = absent
            ranges = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2) - (0, 1)
            self._facts.put("absences", id, 0, json.dumps(ranges.tolist()).encode() if len(ranges) else None)

    def _plain_object(self, id: int) -> TrackedObject:
        return plain_object(id)

    def _object(self, id: int) -> TrackedObject:
        if (found := self.objects.get(id)) is None:
            raise InputError(f"there is no object {id}")
        return found

    def _frame(self, frame: int) -> int:
        if frame not in range(self.count):
            raise InputError(f"there is no frame {frame}; the frames are 0 to {self.count - 1}")
        return int(frame)

    def _of_frame_size(self, mask: np.ndarray) -> np.ndarray:
        if np.shape(mask) != self.shape:
            raise InputError(f"the mask has the shape {np.shape(mask)}, but the frames have {self.shape}")
        return binary(mask)

    def _put_object(self, base: TrackedObject, name: str | None, category: str | None, colour: str | None) -> None:
        if colour and not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
            raise InputError(f"the colour {colour!r} is not of the form #rrggbb")
        name, category = one_line(name) or base.name, one_line(category) or base.category
        changed = replace(base, name=name, category=category, colour=(colour or base.colour).lower())
        self._facts.put("object", base.id, 0, json.dumps(asdict(changed)).encode())


def one_line(text: str | None) -> str:
    """Without line breaks and control characters, which XML and lists of classes cannot hold."""
    line = " ".join("".join(" " if _is_unprintable(char) else char for char in text or "").split())
    if len(line) > MAX_NAME_LENGTH:
        raise InputError(f"a name may have at most {MAX_NAME_LENGTH} characters")
    return line


def _is_unprintable(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cs") or char in "\ufffe\uffff"
