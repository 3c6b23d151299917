"""The job list: a CSV table with a row per job and a column per option."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from phitrack.errors import InputError
from phitrack.io.tables import SURPLUS, read_table

_SHARED = ("source", "config", "set")
OPTIONS = {
    "track": (*_SHARED, "init", "box", "point", "model", "start", "end", "fps"),
    "segment": (*_SHARED, "box", "point", "outside", "model"),
    "cardiac": (
        *_SHARED,
        "init",
        "point",
        "slice",
        "phase",
        "epi",
        "series",
        "view",
        "fps",
        "height_cm",
        "weight_kg",
        "weights",
    ),
}
_COLUMNS = sorted({"name", "command", *(option for options in OPTIONS.values() for option in options)})
_SYNONYMS = {"video": "source", "image": "source", "study": "source", "mask": "init", "preset": "config"}
_UNSAFE = r'[<>:"/\\|?*\x00-\x1f]'  # In a folder's name, on some system.
SUMMARY = "summary.csv"
FILE_OPTIONS = ("source", "init", "epi", "model", "weights")


@dataclass(frozen=True)
class BatchJob:
    """One row of a job list."""

    name: str  # Of its folder.
    command: str
    options: dict[str, str]  # As typed.
    base: Path  # The folder that relative paths start from.
    extras: dict[str, str]  # The user's own columns, which go into the summary.
    fault: str | None = None  # What is wrong with the row.

    @property
    def source(self) -> Path:
        """The video, image or study."""
        return self.path("source") or self.base

    def path(self, option: str) -> Path | None:
        """The file that an `option` names, if the row gives it."""
        if (text := self.options.get(option)) is None:
            return None
        path = self.base / Path(text).expanduser()
        return path if path.exists() else self.base / text.replace("\\", "/")  # The list may be from Windows.


def read_jobs(path: Path) -> list[BatchJob]:
    """The jobs in the table at `path`. A fault in one row fails that job alone; one in the header fails them all."""
    rows = read_table(path, ("source", "video", "image", "study"))
    if not rows:
        raise InputError(f"{path}: there is no job under the header")
    for column in {column for row in rows.values() for column in row} - {*_COLUMNS, *_SYNONYMS}:
        if meant := difflib.get_close_matches(column, _COLUMNS, 1, 0.8):
            raise InputError(
                f"{path}: the column {column} is not an option; rename it to {meant[0]} or to another word"
            )
    jobs, taken = [], Counter([SUMMARY])
    for line, row in rows.items():
        surplus = row.pop(SURPLUS, None)
        cells = {_SYNONYMS.get(column, column): cell for column, cell in row.items()}
        extras = {column: cells.pop(column) for column in list(cells) if column not in _COLUMNS}
        command, given = cells.pop("command", "track").lower(), cells.pop("name", None)
        name = stem = given or _name_after(cells.get("source", f"line {line}"))
        while taken[name.casefold()] and not given:
            taken[stem.casefold()] += 1
            name = f"{stem}-{taken[stem.casefold()]}"
        fault = _fault(command, cells, name, bool(taken[name.casefold()]))
        if len({_SYNONYMS.get(column, column) for column in row}) < len(row):
            fault = "two of its columns mean the same option"
        if surplus:
            fault = f"there are more cells than columns; put a value that has '{surplus}' in quotes"
        taken[name.casefold()] += 1
        jobs.append(BatchJob(name, command, cells, path.absolute().parent, extras, fault and f"line {line}: {fault}"))
    return jobs


def _name_after(source: str) -> str:
    """The source's folder and name, as many studies and clips are all called `dicom` or `video.mp4`."""
    path = PureWindowsPath(source)
    parts = [part for part in (path.parent.name, re.sub(r"(\.nii)?\.[a-z]\w{1,3}$", "", path.name, flags=re.I)) if part]
    return re.sub(_UNSAFE, "_", "_".join(parts)).strip("._ ")[:80] or "job"


def _fault(command: str, options: dict[str, str], name: str, taken: bool) -> str | None:
    if command not in OPTIONS:
        return f"the command is {command}, which is not one of {', '.join(OPTIONS)}"
    if "source" not in options:
        return "there is no source"
    if unused := [option for option in options if option not in OPTIONS[command]]:
        return f"{command} takes no {unused[0]}"
    if re.search(_UNSAFE, name) or name.endswith("."):
        return f"{name} cannot be the name of a folder"
    return f"the name {name} is taken" if taken else None
