"""What an export and the clip in it are called."""

import os
import re
from pathlib import Path

from phitrack.io.medical import is_medical

_GENERIC = re.compile(r"(?i)((raw|rgb|jpe?g|png|video)[-_ ]?)?(frames?|images?|imgs?|pictures?|rgb|jpe?g|png|raw)[01]?")
"""Names that say what a folder holds, and not of which clip."""


def clip_name(source: Path) -> str:
    """The name of the file `source`, or of its folder of frames, or of the folder above one that is called `frames`.

    A medical source is often named after its patient, so it is only called `clip`.
    """
    if not source.exists() or is_medical(source):
        return "clip"
    if source.is_file():
        return source.stem
    folder = _absolute(source)
    return next(each.name for each in (folder, *folder.parents) if not _GENERIC.fullmatch(each.name)) or "clip"


def saved_name(saved: Path, source: Path) -> str:
    """The name of the run or project at `saved`, or that of its `source` if it only has the name of a folder."""
    name = saved.stem if saved.is_file() else _absolute(saved).name
    return clip_name(source) if _GENERIC.fullmatch(name) else name


def default_folder(saved: Path, source: Path, format: str) -> Path:
    """Where the run or project at `saved`, whose frames are at `source`, is exported to in `format`: beside it."""
    beside = saved.parent if saved.is_file() else _absolute(saved).parent
    return beside / f"{saved_name(saved, source)}-{format}"


def _absolute(path: Path) -> Path:
    """The folders "." and ".." have no name, and `resolve` would give a link the name of its target."""
    return Path(os.path.abspath(path))  # noqa: PTH100
