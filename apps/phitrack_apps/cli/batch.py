"""`phitrack batch`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from phitrack.errors import with_options
from phitrack_apps.cli.options import Out

if TYPE_CHECKING:
    from phitrack.batch import BatchJob, Outcome


def batch(
    jobs: Annotated[Path, typer.Argument(metavar="JOBS.csv", help="A row per job, and a column per option.")],
    out: Out,
    workers: Annotated[int | None, typer.Option(help="How many jobs run at once (else one per core).")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Do finished jobs again too.")] = False,
) -> None:
    """Run many track, segment or cardiac jobs. A rerun skips what is finished and resumes the rest.

    The columns are source, and as needed name, command (else track) and options: init, box, model, set, ...
    """
    from phitrack.batch import run_batch
    from phitrack.batch.cohort import PAGE
    from phitrack.batch.jobs import SUMMARY

    try:
        ended = run_batch(jobs, out, workers=workers, scheduler=scheduler, force=force, report=_report)
    except KeyboardInterrupt:
        typer.echo("Stopped. What is finished is kept; run the batch again, without --force, to go on.", err=True)
        raise typer.Exit(130) from None
    counts = Counter(outcome.status for _, outcome in ended)
    typer.echo(f"{out / SUMMARY}: {', '.join(f'{count} {status}' for status, count in sorted(counts.items()))}")
    if judged := [outcome.measures["needs_review"] for _, outcome in ended if "needs_review" in outcome.measures]:
        typer.echo(f"{out / PAGE}: {sum(judged)} of {len(judged)} cardiac studies need review")
    raise typer.Exit(bool(counts["failed"]))


def _report(job: "BatchJob", outcome: "Outcome", ended: int, total: int) -> None:
    detail = {"failed": f": {with_options(outcome.error)}", "finished": f" in {outcome.seconds or 0:.1f} s"}.get(
        outcome.status, ""
    )
    typer.echo(f"[{ended}/{total}] {job.name} {outcome.status}{detail}", err=True)
