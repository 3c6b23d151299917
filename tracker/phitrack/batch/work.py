"""One job, in whichever process it is given to. It can be killed at any moment and given again."""

import json
import re
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phitrack.batch.commands import COMMANDS, Summary, config_of
from phitrack.batch.jobs import FILE_OPTIONS, BatchJob
from phitrack.errors import InputError
from phitrack.io.destination import locked, write_json
from phitrack.io.fingerprint import SAMPLED, comparable, fingerprint
from phitrack.migration import Format

RECORD = "job.json"
_ANNOTATIONS = ("init", "epi")


def _mark_sampled_fingerprints(record: dict[str, Any]) -> dict[str, Any]:
    job = record["job"]
    files = [name for name in (*FILE_OPTIONS, "config") if re.fullmatch("[0-9a-f]{32}", job.get(name, ""))]
    return record | {"job": job | {name: SAMPLED + job[name] for name in files}}


FORMAT = Format("job", [_mark_sampled_fingerprints])


@dataclass(frozen=True)
class Outcome:
    """How a job ended. `measures` are its columns in the summary."""

    status: str  # "finished", "skipped" because it was finished before, or "failed".
    seconds: float | None = None
    error: str | None = None
    measures: Summary = field(default_factory=dict)


Ends = Generator[tuple[int, Outcome], None, None]
"""Jobs' places in the list with their outcomes, as they end."""


def failure(error: BaseException) -> Outcome:
    """The outcome of a job that raised `error`."""
    if isinstance(error, OSError) and error.filename:
        return Outcome("failed", error=f"{error.filename}: {error.strerror}")
    return Outcome("failed", error=str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")


def do_job(job: BatchJob, out: Path, batch: str, force: bool) -> Outcome:
    """Do a `job` in its folder under `out`, unless it is finished.

    `batch` names this run of the list: `force` starts a job again once, not each time that its worker dies.
    """
    try:
        identity = _identity(job)
        with locked(out / job.name, ".job.lock"):
            return _do(job, out / job.name, identity, batch, force)
    except Exception as error:  # Whatever goes wrong, the other jobs go on.
        return failure(error)


def _do(job: BatchJob, folder: Path, identity: dict[str, Any], batch: str, force: bool) -> Outcome:
    earlier = _read_record(folder)
    force = force and earlier.get("batch") != batch
    if earlier.get("complete") and not force:
        if not _is_same(earlier["job"], identity, job):
            raise InputError(f"{folder}: holds the results of a job that has changed; remove it, or add `force=True`")
        return Outcome(
            "finished" if earlier["batch"] == batch else "skipped", earlier["seconds"], None, earlier["measures"]
        )
    if not (earlier or force) and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder}: holds files that are not from this batch; add `force=True` to write there")
    record = {"format_version": FORMAT.version, "job": identity, "batch": batch, "complete": False}
    began = time.perf_counter()
    write_json(folder / RECORD, record)
    try:
        measures = COMMANDS[job.command](job, folder, force)
    except Exception:
        if not any(path.name != RECORD and path.name[0] != "." for path in folder.iterdir()):
            (folder / RECORD).unlink()  # A job that fails before writing anything leaves no folder.
        raise
    seconds = time.perf_counter() - began
    write_json(folder / RECORD, record | {"complete": True, "seconds": seconds, "measures": measures})
    return Outcome("finished", seconds, None, measures)


def _identity(job: BatchJob) -> dict[str, Any]:
    """Files count by their content, so a corrected mask makes another job, and a moved project does not."""
    files = {option: fingerprint(path, option in _ANNOTATIONS) for option in FILE_OPTIONS if (path := job.path(option))}
    if (config := config_of(job)) and Path(config).is_file():
        files["config"] = fingerprint(Path(config))
    return {"command": job.command, **job.options, **files}


def _is_same(stored: dict[str, Any], identity: dict[str, Any], job: BatchJob) -> bool:
    files = {
        name: comparable(stored.get(name), identity[name], job.path(name), name in _ANNOTATIONS)
        for name in identity.keys() & {*FILE_OPTIONS, "config"}
    }
    return stored == identity | files


def _read_record(folder: Path) -> dict[str, Any]:
    if not (path := folder / RECORD).exists():
        return {}
    try:
        record = json.loads(path.read_bytes())
        version, _ = record["format_version"], record["batch"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: not the record of a batch's job, or a damaged one; move it away") from None
    return FORMAT.upgrade(record, version, path)
