"""The part of a project that a person edits: objects, keyframes, ranges and settings. All of it can be undone."""

import io
import json
import re
import secrets
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from phitrack.annotation import configuration
from phitrack.annotation.configuration import Configuration, Overrides
from phitrack.annotation.dependencies import Dependencies, runs_of
from phitrack.annotation.results import ResultStore
from phitrack.annotation.store import Edit, UndoableStore, digest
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

MAX_NAME_LENGTH = 200

RangeKind = Literal["absences", "no specks", "no holes"]
"""What a person can say of a range of an object's frames."""


class Document:
    """The edits in a `database` of `count` frames of this `shape`. `Project` documents the calls that it passes on."""

    def __init__(self, database: Database, count: int, shape: tuple[int, int]) -> None:
        self.count, self.shape, self.database, self.lock = count, shape, database, database.lock
        self.store, self.results = UndoableStore(database), ResultStore(database, count)

    @contextmanager
    def edit(self, label: str, id: int | None = None, frame: int | None = None) -> Iterator[None]:
        """One step of undo, called `label`, about object `id` in `frame`."""
        with self.lock:
            try:
                with self.store.edit(Edit(label, id, frame)):
                    yield
            except BaseException:
                self.results.reload()
                raise

    @property
    def objects(self) -> dict[int, TrackedObject]:
        """By id."""

        def read() -> dict[int, TrackedObject]:
            return {id: TrackedObject(**json.loads(fact)) for id, fact in self.store.of_kind("object").items()}

        return dict(self.store.cached("objects", read))

    def add_object(
        self, name: str | None = None, category: str | None = None, colour: str | None = None, id: int | None = None
    ) -> int:
        """Add an object with this `name`, `category` and `colour`, and return its id: `id` if that is free."""
        with self.lock:
            taken = self.objects
            wishes = (id, max(taken, default=0) + 1, *range(1, MAX_OBJECTS + 1))
            free = next((wish for wish in wishes if wish and 0 < wish <= MAX_OBJECTS and wish not in taken), None)
            if free is None:
                raise InputError(f"a project may have at most {MAX_OBJECTS} objects")
            with self.edit("Add object", free):
                self._put_object(self._plain_object(free), name, category, colour)
            self.results.forget(free)  # Of an earlier object with this id.
            return free

    def update_object(self, id: int, name: str | None, category: str | None, colour: str | None = None) -> None:
        """Change the `name`, `category` or `colour` of object `id`."""
        with self.edit("Change object", id):
            self._put_object(self.object(id), name, category, colour)

    def remove_object(self, id: int) -> None:
        """Remove object `id` with all that was said of it."""
        with self.edit("Remove object", id := self.unlocked(id)):
            for kind in ("keyframe", *get_args(RangeKind), "identity", "object"):
                for frame in self.store.digests(kind, id):
                    self.store.put(kind, id, frame, None)
            if self.order:
                self.set_order(self.order)

    @property
    def exclusive(self) -> bool:
        """Whether a pixel belongs to one object at most."""
        return bool(self.store.digests("exclusive"))

    def set_exclusive(self, exclusive: bool) -> None:
        """Make objects `exclusive`, or let them overlap."""
        with self.edit("Exclude overlaps" if exclusive else "Allow overlaps"):
            self.store.put("exclusive", 0, 0, b"true" if exclusive else None)

    @property
    def order(self) -> list[int] | None:
        """The ids from front to back, if a person has ordered them. Objects added since are in front."""

        def read() -> list[int] | None:
            if (fact := self.store.get("order")) is None:
                return None
            objects, ordered = self.objects, json.loads(fact)
            return [id for id in reversed(objects) if id not in ordered] + [id for id in ordered if id in objects]

        return (order := self.store.cached("order", read)) and list(order)

    def set_order(self, ids: Sequence[int] | None) -> None:
        """Order all the objects as `ids`, from front to back."""
        with self.edit("Change order"):
            if ids is not None and sorted(ids) != list(self.objects):
                raise InputError(f"ids={list(ids)}: expected each of the objects {list(self.objects)} once")
            self.store.put("order", 0, 0, None if ids is None else json.dumps(list(map(int, ids))).encode())

    def is_locked(self, id: int) -> bool:
        """Whether object `id` is locked."""
        return bool(self.store.digests("lock", id))

    def set_locked(self, id: int, locked: bool) -> None:
        """Make object `id` `locked`, or not."""
        with self.edit("Lock" if locked else "Unlock", id := self.object(id).id):
            self.store.put("lock", id, 0, b"true" if locked else None)

    def keyframes(self, id: int) -> list[int]:
        """The frames in which object `id` has a keyframe."""
        return sorted(self.store.digests("keyframe", id))

    def keyframe(self, id: int, frame: int) -> Region:
        """What was drawn of object `id` in `frame`: empty if nothing, or if it was said to be absent."""
        return Region(self.store.get("keyframe", id, frame) or b"")

    def set_keyframe(self, id: int, frame: int, mask: np.ndarray | CroppedMask | Region) -> None:
        """Make `mask` the keyframe of object `id` in `frame`. Unless it is empty, it ends an absence there."""
        id, frame = self.unlocked(id), self.frame(frame)
        if not isinstance(mask, Region):
            cropped = mask.within(self.shape) if isinstance(mask, CroppedMask) else CroppedMask.of(self.mask(mask))
            mask = Region.of(cropped)
        with self.edit("Set keyframe", id, frame):
            self.store.put("keyframe", id, frame, mask.packed)
            for first, last in self.ranges("absences", id):
                if mask and first <= frame <= last:
                    self.mark("absences", id, frame, last, False)

    def remove_keyframe(self, id: int, frame: int) -> None:
        """Remove the keyframe of object `id` in `frame`."""
        with self.edit("Remove keyframe", id := self.unlocked(id), frame := self.frame(frame)):
            self.store.put("keyframe", id, frame, None)

    def ranges(self, kind: RangeKind, id: int) -> list[tuple[int, int]]:
        """The first and last frame of each range of this `kind` of object `id`."""
        return [(first, last) for first, last in json.loads(self.store.get(kind, id) or b"[]")]

    def flags(self, kind: RangeKind, id: int) -> np.ndarray:
        """Whether each frame lies in a range of this `kind` of object `id`. The array is shared, and read-only."""

        def read() -> np.ndarray:
            flags = np.zeros(self.count, bool)
            for first, last in self.ranges(kind, id):
                flags[first : last + 1] = True
            flags.setflags(write=False)
            return flags

        return self.store.cached((kind, id), read)

    def set_flags(self, kind: RangeKind, id: int, flags: np.ndarray) -> None:
        """Within an edit, replace the ranges of this `kind` of object `id` by the runs of `flags`."""
        ranges = [[first, stop - 1] for first, stop in runs_of(flags)]
        self.store.put(kind, self.unlocked(id), 0, json.dumps(ranges).encode() if ranges else None)

    def mark(self, kind: RangeKind, id: int, first: int, last: int, value: bool) -> None:
        """Within an edit, set the `flags` of this `kind` of object `id` to `value`, from `first` to `last`."""
        first, last = sorted((self.frame(first), self.frame(last)))
        flags = self.flags(kind, id).copy()
        flags[first : last + 1] = value
        self.set_flags(kind, id, flags)

    def renew_identity(self, id: int) -> None:
        """Within an edit, outdate all the results of object `id`. Undoing it brings them back."""
        self.store.put("identity", id, 0, secrets.token_hex(8).encode())

    @property
    def configuration(self) -> Configuration:
        """The preset, and the values that differ from it."""

        def read() -> Configuration:
            fact = self.store.get("settings") or Configuration("default", {}).fact()
            return Configuration.read(fact, self.database.path)

        return self.store.cached("configuration", read)

    @property
    def settings(self) -> Settings:
        """The configuration, resolved."""
        return self.store.cached("settings", lambda: configuration.resolved(*self.configuration[:2]))

    def configure(self, preset: Config | None, overrides: Overrides | None) -> None:
        """Change the `preset`, the `overrides` or both."""
        with self.edit("Change settings"):
            earlier = self.configuration
            config = preset or earlier.preset
            new = configuration.described(config, earlier.carried_to(config) if overrides is None else overrides)
            if (new.preset, new.overrides) != (earlier.preset, earlier.overrides) or not self.store.get("settings"):
                self.store.put("settings", 0, 0, new.fact())

    @property
    def prior(self) -> ShapeModel | None:
        """The given shape model."""

        def read() -> ShapeModel | None:
            if (fact := self.store.get("prior")) is None:
                return None
            with np.load(io.BytesIO(fact), allow_pickle=False) as arrays:
                return ShapeModel(**arrays)

        return self.store.cached("prior", read)

    def set_prior(self, model: ShapeModel | str | Path | None) -> None:
        """Keep a copy of `model`."""
        content = io.BytesIO()
        if model is not None:
            arrays: dict = (model if isinstance(model, ShapeModel) else ShapeModel.load(model)).arrays()
            np.savez(content, **arrays)
        with self.edit("Change shape model"):
            self.store.put("prior", 0, 0, content.getvalue() or None)

    def dependencies(self, id: int) -> Dependencies:
        """What each frame of object `id` is tracked from."""

        def derive() -> Dependencies:
            seed = digest(repr([self.store.digests(kind) for kind in ("settings", "prior")]).encode())
            return self._plan(id, seed ^ self.store.digests("identity", id).get(0, 0))

        return self.store.cached(("dependencies", id), derive)

    def object(self, id: int) -> TrackedObject:
        """Object `id`, which must exist."""
        if (found := self.objects.get(id)) is None:
            raise InputError(f"there is no object {id}")
        return found

    def unlocked(self, id: int) -> int:
        """`id`, which must be that of an object that may be changed."""
        if self.is_locked((found := self.object(id)).id):
            raise InputError(f"{found.name} is locked; unlock it to change it")
        return found.id

    def frame(self, frame: int) -> int:
        """`frame`, which must exist."""
        if frame not in range(self.count):
            raise InputError(f"there is no frame {frame}; the frames are 0 to {self.count - 1}")
        return int(frame)

    def mask(self, mask: np.ndarray) -> np.ndarray:
        """`mask` as booleans. It must have the frames' size."""
        if np.shape(mask) != self.shape:
            raise InputError(f"the mask has the shape {np.shape(mask)}, but the frames have {self.shape}")
        return binary(mask)

    def _plan(self, id: int, seed: int) -> Dependencies:
        return Dependencies.of(self.store.digests("keyframe", id), self.flags("absences", id), seed)

    def _plain_object(self, id: int) -> TrackedObject:
        return plain_object(id)

    def _put_object(self, base: TrackedObject, name: str | None, category: str | None, colour: str | None) -> None:
        if colour and not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
            raise InputError(f"the colour {colour!r} is not of the form #rrggbb")
        name, category = one_line(name) or base.name, one_line(category) or base.category
        changed = replace(base, name=name, category=category, colour=(colour or base.colour).lower())
        self.store.put("object", base.id, 0, json.dumps(asdict(changed)).encode())


def one_line(text: str | None) -> str:
    """`text` without line breaks and control characters, which XML and lists of classes cannot hold."""
    line = " ".join("".join(" " if _is_unprintable(char) else char for char in text or "").split())
    if len(line) > MAX_NAME_LENGTH:
        raise InputError(f"a name may have at most {MAX_NAME_LENGTH} characters")
    return line


def _is_unprintable(char: str) -> bool:
    return unicodedata.category(char) in ("Cc", "Cs") or char in "\ufffe\uffff"
