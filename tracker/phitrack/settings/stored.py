"""How the settings have changed between releases, so that those in runs and projects keep their meaning."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from phitrack.errors import InputError


class Renamed(NamedTuple):
    """A `section.key` or a whole section. The old name also still works in a settings file and in `--set`."""

    name: str
    new: str


class Removed(NamedTuple):
    """A `section.key` or a whole section."""

    name: str


class Converted(NamedTuple):
    """A setting whose values have another unit or type now."""

    name: str
    convert: Callable[[Any], Any]


class Formerly(NamedTuple):
    """The value of a new setting, or of one with a new default, in the earlier files that do not state it.

    With `preset`, it is only for projects of that preset, and goes before the entry for all the others.
    """

    name: str
    value: Any
    preset: str | None = None


class Rewritten(NamedTuple):
    """A change to several settings at once: `rewrite` takes and gives all the stored values by `section.key`."""

    rewrite: Callable[[dict[str, Any]], dict[str, Any]]


def _one_edge_weight(values: dict[str, Any]) -> dict[str, Any]:
    """`solver.edge` was the edge term without smoothing or a balloon. Where both were on, `edges` is kept."""
    if values.get("edges.weight"):
        return {"edges.sigma": 1.0} | {key: value for key, value in values.items() if key != "solver.edge"}
    unused = dict.fromkeys(values.keys() & {"edges.sigma", "edges.balloon"}, 0.0)
    return {key: value for key, value in values.items() if key != "edges.weight"} | unused


CHANGES: list[Renamed | Removed | Converted | Formerly | Rewritten] = [
    Rewritten(_one_edge_weight),
    Renamed("solver.edge", "edges.weight"),
    Removed("features"),
]
"""Oldest first, and only ever added to: a file stores how many there were when it was written."""


def settings_version() -> int:
    """The version to store with settings."""
    return len(CHANGES)


def upgraded(values: Mapping[str, Any], version: int, path: object, preset: str | None = None) -> dict[str, Any]:
    """The `values` by `section.key` that the file `path` stored at `version`, in today's terms.

    A project stores only what differs from its `preset`.
    """
    if version > settings_version():
        raise InputError(f"{path}: its settings need a newer phitrack")
    values = dict(values)
    for change in CHANGES[version:]:
        match change:
            case Renamed():
                values = {_renamed(key, change): value for key, value in values.items()}
            case Removed(name):
                values = {key: value for key, value in values.items() if not _is_within(key, name)}
            case Converted(name, convert) if name in values:
                values[name] = convert(values[name])
            case Formerly(name, value, only) if only in (None, preset):
                values.setdefault(name, value)
            case Rewritten(rewrite):
                values = rewrite(values)
    return values


def current_name(key: str) -> str:
    """What the setting `key` is called today."""
    for change in CHANGES:
        if isinstance(change, Renamed):
            key = _renamed(key, change)
    return key


def was_removed(key: str) -> bool:
    """Whether `key` was a setting once."""
    return any(isinstance(change, Removed) and _is_within(key, change.name) for change in CHANGES)


def flattened(sections: Mapping[str, Any]) -> dict[str, Any]:
    """The values in `sections`, by `section.key`. What is not in a section stays as it is."""
    values: dict[str, Any] = {}
    for name, section in sections.items():
        inner = flattened(section) if isinstance(section, dict) else None
        values |= {name: section} if inner is None else {f"{name}.{key}": value for key, value in inner.items()}
    return values


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` by `section.key`, in their sections."""
    sections: dict[str, Any] = {}
    for key, value in values.items():
        section, dot, name = key.partition(".")
        sections[section] = {**sections.get(section, {}), name: value} if dot else value
    return sections


def _is_within(key: str, name: str) -> bool:
    return f"{key}.".startswith(f"{name}.")


def _renamed(key: str, change: Renamed) -> str:
    return change.new + key.removeprefix(change.name) if _is_within(key, change.name) else key
