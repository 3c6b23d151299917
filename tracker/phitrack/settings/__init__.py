"""Typed, validated settings. Each default is stated once, in its section."""

from phitrack.settings.loading import Config, load_settings, presets
from phitrack.settings.schema import Settings

__all__ = ["Config", "Settings", "load_settings", "presets"]
