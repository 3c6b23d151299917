"""The start of a run's `run.json`."""

import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import av
import cv2
import numba
import numpy as np

from phitrack.io import run as layout
from phitrack.settings import Settings
from phitrack.settings.stored import settings_version


def versions() -> dict[str, str]:
    """The versions of phitrack and of the libraries that decide its results."""
    libraries = {module.__name__: module.__version__ for module in (np, numba, cv2, av)}
    return {"phitrack": version("phitrack"), "python": sys.version.split()[0], **libraries}


def new_record(out: Path, source: str | Path, shape: tuple[int, ...], fps: float, settings: Settings) -> dict[str, Any]:
    """The record of a run in `out` with these `settings`, on frames of `shape` at `fps`.

    A `source` that is not a `Path`, such as a camera's name, is only text.
    """
    places = layout.source_places(out, source) if isinstance(source, Path) else {"source": source}
    return {
        **{"format": layout.SIGNATURE, "format_version": layout.FORMAT.version, "complete": False, **places},
        **{"width": shape[1], "height": shape[0], "fps": fps, "start": 0, "frames": 0, "objects": []},
        **{
            "versions": versions(),
            "settings_version": settings_version(),
            "settings": settings.model_dump(mode="json"),
        },
    }
