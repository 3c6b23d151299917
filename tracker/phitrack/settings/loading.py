"""Settings from a preset, a TOML file and `key=value` overrides."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from phitrack.errors import InputError
from phitrack.settings.schema import Settings
from phitrack.settings.stored import current_name, flattened, nested, was_removed

# A wheel holds the presets beside this file; a checkout has them at its top.
_INSTALLED = Path(__file__).with_name("presets")
PRESET_FOLDER = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parents[3] / "configs"

Config = str | Path | Settings


def presets() -> list[str]:
    """The presets' names."""
    return sorted(path.stem for path in PRESET_FOLDER.glob("*.toml"))


def load_settings(config: Config = "default", overrides: Iterable[str] | None = None) -> Settings:
    """The settings of `config`, a preset's name, a TOML file or settings, with `overrides` as `section.key=value`."""
    settings = config if isinstance(config, Settings) else _from_file(config)
    for override in overrides or ():
        key, equals, text = (part.strip() for part in override.partition("="))
        if not equals:
            raise InputError(f"`overrides` {override}: expected key=value")
        settings = _changed(settings, {key: text.strip("\"'")}, f"`overrides` {override}")
    return settings


def _from_file(config: str | Path) -> Settings:
    name = str(config).lower()
    path = PRESET_FOLDER / f"{name}.toml" if name in presets() else Path(config)
    if not path.is_file():
        raise InputError(f"{config}: neither a file nor a preset ({', '.join(presets())})")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{config}: not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{config}: not valid TOML: {error}") from error
    values = {key.lower(): value for key, value in values.items()}
    if (base := values.pop("preset", None)) is not None and str(base).lower() not in presets():
        raise InputError(f"{config}: preset = {base!r} is not one of {', '.join(presets())}")
    return _changed(_from_file(base) if base else Settings(), values, str(config))


def _changed(settings: Settings, changes: dict[str, Any], origin: str) -> Settings:
    values = settings.flat()
    for typed, value in flattened(changes).items():
        name = typed.lower().replace("-", "_")
        if (key := name if name in values else current_name(name)) not in values:
            raise InputError(f"{origin}: {_why_unknown(key, list(values))}")
        values[key] = value
    try:
        return Settings.model_validate(nested(values))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{origin}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}") from error


def _why_unknown(key: str, known: list[str]) -> str:
    if was_removed(key):
        return f"the setting {key} no longer exists; leave it out"
    close = [name for name in known if name.endswith(f".{key}")] or difflib.get_close_matches(key, known, 1)
    return f"unknown setting {key}" + (f"; did you mean {close[0]}?" if close else "")
