"""`phitrack batch`: hand the jobs out, and sum them up in one table."""

import logging
import re
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain, count
from pathlib import Path

from phitrack.batch import cohort
from phitrack.batch.cluster import run_on_cluster
from phitrack.batch.jobs import FILE_OPTIONS, SUMMARY, BatchJob, read_jobs
from phitrack.batch.local import run_locally
from phitrack.batch.work import RECORD, Outcome, do_job
from phitrack.errors import InputError, with_options
from phitrack.io.destination import locked
from phitrack.io.tables import write_table

_COLUMNS = ("name", "command", "source", "status", "seconds", "error")
_SUMMARY_SECONDS = 5


def run_batch(
    jobs_file: str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    report: Callable[[BatchJob, Outcome, int, int], None] | None = None,
) -> list[tuple[BatchJob, Outcome]]:
    """Run the list in `jobs_file`, each job in its folder under `out`, and return every job with its outcome.

    `workers` jobs run at once, by default one for each core, unless a Dask `scheduler` is named by its address. `force`
    does finished jobs again. `report` is called as each job ends, with the numbers of jobs that have ended and in all.
    """
    if workers is not None and (workers < 1 or scheduler):
        raise InputError(f"`workers` {workers}: expected at least 1, and no `scheduler`, which has its own workers")
    jobs, out = read_jobs(Path(jobs_file)), Path(out).absolute()
    _check_summary(out / SUMMARY, Path(jobs_file))
    cohort.check_page(out, jobs)
    if force:
        _check_inputs(jobs, out)
    outcomes = [Outcome("unfinished")] * len(jobs)
    sound = {index: job for index, job in enumerate(jobs) if not job.fault}
    work = partial(do_job, out=out, batch=uuid.uuid4().hex, force=force)
    done = run_on_cluster(work, sound, scheduler) if scheduler else run_locally(work, sound, workers)
    faults = [(index, Outcome("failed", error=job.fault)) for index, job in enumerate(jobs) if job.fault]
    ended, written = 0, time.monotonic()
    with locked(out):
        try:
            for ended, (index, outcome) in enumerate(chain(faults, done), 1):
                outcomes[index] = outcome
                if report:
                    report(jobs[index], outcome, ended, len(jobs))
                if time.monotonic() > written + _SUMMARY_SECONDS:
                    with suppress(PermissionError):  # On Windows, a spreadsheet locks the file that it shows.
                        _write_summary(out / SUMMARY, jobs, outcomes)
                    written = time.monotonic()
        finally:
            done.close()
            if ended > len(faults) or not sound:
                _write_last_summary(out / SUMMARY, jobs, outcomes)
                cohort.write_page(out, list(zip(jobs, outcomes, strict=True)))
    return list(zip(jobs, outcomes, strict=True))


def _check_summary(path: Path, jobs_file: Path) -> None:
    if not path.is_file():
        return
    if path.samefile(jobs_file):
        raise InputError(f"{jobs_file}: the summary would replace this job list; rename it")
    with suppress(PermissionError), path.open(encoding="utf-8-sig", errors="replace") as file:
        if tuple(re.findall(r"\w+", file.readline(1000))[: len(_COLUMNS)]) != _COLUMNS:  # However it was saved again.
            raise InputError(f"{path}: this is not a batch's summary; move it away, or choose another folder")


def _check_inputs(jobs: list[BatchJob], out: Path) -> None:
    """Before every job is done again: none may read what another has written. Each guards its own folder."""
    done = {folder.resolve(): job for job in jobs if ((folder := out / job.name) / RECORD).is_file()}
    for job in jobs:
        for path in filter(None, map(job.path, FILE_OPTIONS)):
            links = [each for each in path.iterdir() if each.is_symlink()] if path.is_dir() else []
            for place in (place for each in (path, *links) for place in (each.resolve(), *each.resolve().parents)):
                if (other := done.get(place, job)) is not job:
                    raise InputError(
                        f"{path}: {job.name} reads this, and `force=True` would replace it as {other.name}'s"
                    )


def _write_last_summary(path: Path, jobs: list[BatchJob], outcomes: list[Outcome]) -> None:
    try:
        _write_summary(path, jobs, outcomes)
    except PermissionError:
        spare = next(each for number in count(2) if not (each := path.with_stem(f"{path.stem} ({number})")).exists())
        _write_summary(spare, jobs, outcomes)
        logging.getLogger("phitrack").warning(f"{path} is open in another program, so the summary is in {spare.name}")


def _write_summary(path: Path, jobs: list[BatchJob], outcomes: list[Outcome]) -> None:
    measures = list(dict.fromkeys(name for outcome in outcomes for name in outcome.measures))
    extras = list(dict.fromkeys(name for job in jobs for name in job.extras))
    rows = (
        (
            *(job.name, job.command, job.options.get("source"), outcome.status),
            *map(
                _rounded,
                (outcome.seconds, outcome.error and with_options(outcome.error), *map(outcome.measures.get, measures)),
            ),
            *map(job.extras.get, extras),
        )
        for job, outcome in zip(jobs, outcomes, strict=True)
    )
    own = [f"job_{name}" if name in (*_COLUMNS, *measures) else name for name in extras]
    write_table(path, (*_COLUMNS, *measures, *own), rows)


def _rounded(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else value
