"""What each command of a job list runs, and what it reports to the summary."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from phitrack.batch.jobs import BatchJob
from phitrack.errors import InputError
from phitrack.settings import load_settings, presets
from phitrack.typed import check_overrides, number_groups, numbers

Summary = dict[str, Any]


def config_of(job: BatchJob) -> str | None:
    """A `job`'s preset, the path of its settings file, or None."""
    name = job.options.get("config")
    return name if name is None or name.lower() in presets() else str(job.path("config"))


def _overrides(job: BatchJob) -> list[str]:
    """`key=value` pairs, apart by spaces, commas or semicolons."""
    pairs = [pair for pair in re.split(r"[\s;,]+(?=[\w.-]+\s*=)", job.options.get("set", "")) if pair]
    check_overrides(pairs)
    return pairs


def _numbers(job: BatchJob, option: str, form: str) -> Any:
    return numbers(job.options[option], option, form) if option in job.options else None


def _groups(job: BatchJob, option: str, form: str) -> tuple[tuple[float, ...], ...]:
    return number_groups(job.options[option], option, form) if option in job.options else ()


def _whole(job: BatchJob, option: str) -> int | None:
    if (text := job.options.get(option)) is None:
        return None
    if not (digits := re.fullmatch(r"\+?([0-9]+)([.,]0{1,2})?", text)):  # 1.000 could be a thousand.
        raise InputError(f"{option} {text}: expected a whole number, without separators")
    return int(digits[1])


def _decimal(job: BatchJob, option: str) -> float | None:
    text = job.options.get(option)
    if text and re.fullmatch(r"[0-9]+,[0-9]{3}", text):
        raise InputError(f"{option} {text}: the comma is ambiguous; use a decimal point and no separator of thousands")
    return numbers(text.replace(",", "."), option, "N")[0] if text else None


def _track(job: BatchJob, out: Path, force: bool) -> Summary:
    from phitrack.pipeline import TrackJob, run_job

    settings = load_settings(config_of(job) or "default", _overrides(job))
    prompts = _groups(job, "box", "X,Y,W,H") + _groups(job, "point", "X,Y")
    start = job.path("init"), prompts, job.path("model")
    frames = _whole(job, "start") or 0, _whole(job, "end"), _decimal(job, "fps")
    run = run_job(TrackJob(job.source, out, *start, settings, *frames), force=True, resume=not force)
    confidence, tracked = 0.0, Counter[str]()
    for row in run.rows():
        tracked[row.status] += 1
        confidence += row.confidence * (row.status == "tracked")
    return {
        "frames": run.stop - run.start,
        "objects": len(run.labels),
        "lost_frames": sum(run.record["lost_frames"].values()),
        "mean_confidence": confidence / tracked["tracked"] if tracked["tracked"] else None,
        "notes": " ".join(run.record["notes"]) or None,
    }


def _segment(job: BatchJob, out: Path, force: bool) -> Summary:
    from phitrack.pipeline.still import segment_file
    from phitrack.segmentation import Prompt

    prompt = Prompt.of(_numbers(job, "box", "X,Y,W,H"), _groups(job, "point", "X,Y"), _groups(job, "outside", "X,Y"))
    config, model = config_of(job) or "default", job.path("model")
    result = segment_file(job.source, out, prompt, model=model, config=config, overrides=_overrides(job), force=True)
    return {"area_px": result.outline.area, **asdict(result.pose), "mirrored": int(result.pose.mirrored)}


def _cardiac(job: BatchJob, out: Path, force: bool) -> Summary:
    from phitrack.cardiac import run_study

    if (view := job.options.get("view", "").lower()) not in ("", "short-axis", "long-axis"):
        raise InputError(f"view {view}: expected short-axis or long-axis")
    options: dict[str, Any] = {
        **{option: job.path(option) for option in ("init", "epi", "weights")},
        **{option: _whole(job, option) for option in ("slice", "phase")},
        **{option: _decimal(job, option) for option in ("fps", "height_cm", "weight_kg")},
        **{"point": _numbers(job, "point", "X,Y"), "series": job.options.get("series"), "view": view or None},
    }
    return run_study(job.source, out, **options, config=config_of(job), overrides=_overrides(job), force=True)


COMMANDS: dict[str, Callable[[BatchJob, Path, bool], Summary]] = {
    "track": _track,
    "segment": _segment,
    "cardiac": _cardiac,
}
