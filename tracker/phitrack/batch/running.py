"""`phitrack batch`: hand the jobs out, and sum them up in one table."""

import time
import uuid
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

from phitrack.batch.cluster import run_on_cluster
from phitrack.batch.jobs import SUMMARY, Job, read_jobs
from phitrack.batch.local import run_locally
from phitrack.batch.work import Outcome, do_job
from phitrack.errors import InputError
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
    report: Callable[[Job, Outcome, int, int], None] | None = None,
) -> list[tuple[Job, Outcome]]:
    """Run a job list. `report` is called as each job ends, with the numbers of jobs that have ended and in all."""
    if workers is not None and (workers < 1 or scheduler):
        raise InputError(f"--workers {workers}: expected at least 1, and no --scheduler, which has its own workers")
    jobs, out = read_jobs(Path(jobs_file)), Path(out).absolute()
    _check_summary(out / SUMMARY, Path(jobs_file), force)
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
                    _write_summary(out / SUMMARY, jobs, outcomes)
                    written = time.monotonic()
        finally:
            done.close()
            if ended > len(faults) or not sound:
                _write_summary(out / SUMMARY, jobs, outcomes)
    return list(zip(jobs, outcomes, strict=True))


def _check_summary(path: Path, jobs_file: Path, force: bool) -> None:
    if not path.is_file():
        return
    if path.samefile(jobs_file):
        raise InputError(f"{jobs_file}: the summary would replace this job list; rename it")
    with path.open("rb") as file:
        if not (force or file.readline().startswith(",".join(_COLUMNS).encode())):
            raise InputError(f"{path}: this is not a batch's summary; add --force to replace it")


def _write_summary(path: Path, jobs: list[Job], outcomes: list[Outcome]) -> None:
    measures = list(dict.fromkeys(name for outcome in outcomes for name in outcome.measures))
    extras = list(dict.fromkeys(name for job in jobs for name in job.extras))
    rows = (
        (
            *(job.name, job.command, job.options.get("source"), outcome.status),
            *map(_rounded, (outcome.seconds, outcome.error, *map(outcome.measures.get, measures))),
            *map(job.extras.get, extras),
        )
        for job, outcome in zip(jobs, outcomes, strict=True)
    )
    own = [f"job_{name}" if name in (*_COLUMNS, *measures) else name for name in extras]
    write_table(path, (*_COLUMNS, *measures, *own), rows)


def _rounded(value: object) -> object:
    return round(value, 3) if isinstance(value, float) else value
