"""A project's settings: a preset, and the values that differ from it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from phitrack.errors import InputError
from phitrack.settings import Config, Settings, load_settings, presets

Overrides = Mapping[str, Any] | Iterable[str]
"""Values by dotted key, or `key=value` texts as on the command line."""


def resolved(preset: str, overrides: Mapping[str, Any]) -> Settings:
    if preset not in presets():
        raise InputError(f"there is no preset {preset!r}; the presets are {', '.join(presets())}")
    return changed(load_settings(preset), overrides)


def described(config: Config, overrides: Overrides) -> bytes:
    """What is stored. A file's values are copied in, so that the project does not depend on the file."""
    base = load_settings(config)
    settings = changed(base, overrides) if isinstance(overrides, Mapping) else load_settings(base, overrides)
    named = str(config).lower()
    preset = (
        named
        if named in presets()
        else min(presets(), key=lambda name: (len(_differences(base, name)), name != "default"))
    )
    differing = _differences(settings, preset)
    return json.dumps({"preset": preset, "overrides": differing}, sort_keys=True).encode()


def changed(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    return load_settings(settings, [f"{key}={value}" for key, value in overrides.items()])


def _differences(settings: Settings, preset: str) -> dict[str, Any]:
    usual = load_settings(preset).flat()
    return {key: value for key, value in settings.flat().items() if value != usual[key]}
