"""One page for a batch's cardiac studies: a row of thumbnails for each, those that need review first."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from phitrack.batch.jobs import BatchJob
from phitrack.batch.work import Outcome
from phitrack.errors import InputError
from phitrack.io.destination import replacing

PAGE = "cohort.html"
MARK = '<meta name="generator" content="phitrack batch">'
COLUMNS = {"ef_percent": "EF %", "edv_ml": "EDV mL", "mass_g": "Mass g", "rv_ef_percent": "Right EF %"}


def check_page(out: Path, jobs: Sequence[BatchJob]) -> None:
    """Refuse to start `jobs` whose page would replace a file of the user's in `out`."""
    path = out / PAGE
    if any(job.command == "cardiac" for job in jobs) and path.is_file() and MARK.encode() not in path.read_bytes():
        raise InputError(f"{path}: this is not a batch's page; move it away, or choose another folder")


def write_page(out: Path, ended: Sequence[tuple[BatchJob, Outcome]]) -> None:
    """Write the page in `out`, if any of the `ended` jobs is a cardiac study."""
    if not (studies := [(job, outcome) for job, outcome in ended if job.command == "cardiac"]):
        return
    import jinja2

    from phitrack.cardiac import outputs, report

    rows = [
        {
            "name": job.name,
            "problem": outcome.error or outcome.measures.get("review_reasons") or _unknown(outcome),
            "finished": bool(outcome.measures),
            "values": [outcome.measures.get(name) for name in COLUMNS],
            "report": quote(f"{job.name}/{outputs.PAGE}"),
            "thumbnail": (out / job.name / outputs.THUMBNAIL).is_file() and quote(f"{job.name}/{outputs.THUMBNAIL}"),
        }
        for job, outcome in studies
    ]
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = environment.get_template("cohort.html.j2").render(
        mark=MARK,
        disclaimer=report.DISCLAIMER,
        columns=COLUMNS.values(),
        rows=sorted(rows, key=lambda row: (not row["problem"], row["finished"])),
    )
    with replacing(out / PAGE) as draft:
        draft.write_text(page, encoding="utf-8")


def _unknown(outcome: Outcome) -> str:
    if "needs_review" in outcome.measures:
        return ""
    return "An earlier release measured this study, and did not judge it." if outcome.measures else "Not finished."
