"""A project's settings: a preset, and the values that differ from it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from phitrack.errors import InputError
from phitrack.settings import Config, Settings, load_settings, presets
from phitrack.settings.stored import current_name, settings_version, upgraded

Overrides = Mapping[str, Any] | Iterable[str]
"""Values by dotted key, or `key=value` texts as on the command line."""


class Configuration(NamedTuple):
    """The name of a preset, and the values that differ from it by dotted key."""

    preset: str
    overrides: dict[str, Any]
    inherited: frozenset[str] = frozenset()
    """The overrides that nobody chose: they keep the preset as it was in the release that stored it."""

    @classmethod
    def read(cls, fact: bytes, path: object) -> "Configuration":
        """From the `fact` stored in the project at `path`.

        The fact itself is never migrated, so the results tracked with it stay up to date, also after an undo.
        """
        stored = json.loads(fact)
        preset, chosen = stored["preset"], stored["overrides"]
        values = upgraded(chosen, stored.get("version", 0), path, preset)
        inherited = frozenset(values.keys() - map(current_name, chosen))
        usual = load_settings(preset).flat() if inherited else {}
        overrides = {key: value for key, value in values.items() if key not in inherited or value != usual[key]}
        return cls(preset, overrides, inherited)

    def fact(self) -> bytes:
        """What the project stores."""
        stored = {"preset": self.preset, "overrides": self.overrides, "version": settings_version()}
        return json.dumps(stored, sort_keys=True).encode()

    def carried_to(self, config: Config) -> dict[str, Any]:
        """The overrides that still apply with the preset `config`."""
        dropped = () if config == self.preset else self.inherited
        return {key: value for key, value in self.overrides.items() if key not in dropped}


def resolved(preset: str, overrides: Mapping[str, Any]) -> Settings:
    """The settings of `preset` with these `overrides`."""
    if preset not in presets():
        raise InputError(f"there is no preset {preset!r}; the presets are {', '.join(presets())}")
    return _changed(load_settings(preset), overrides)


def described(config: Config, overrides: Overrides) -> Configuration:
    """`config` with `overrides`. A file's values are copied in, so that the project does not depend on the file."""
    base = load_settings(config)
    settings = _changed(base, overrides) if isinstance(overrides, Mapping) else load_settings(base, overrides)
    named = str(config).lower()
    preset = (
        named
        if named in presets()
        else min(presets(), key=lambda name: (len(_differences(base, name)), name != "default"))
    )
    return Configuration(preset, _differences(settings, preset))


def _changed(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    return load_settings(settings, [f"{key}={value}" for key, value in overrides.items()])


def _differences(settings: Settings, preset: str) -> dict[str, Any]:
    usual = load_settings(preset).flat()
    return {key: value for key, value in settings.flat().items() if value != usual[key]}
