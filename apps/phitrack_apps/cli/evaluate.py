"""`phitrack evaluate`"""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from phitrack_apps.cli.options import Force
from phitrack_apps.cli.progress import progress_bar

_HEADINGS = ("object", "frames", "J", "F", "Dice", "Hausdorff px", "misclassification")


def evaluate(
    masks: Annotated[Path, typer.Argument(help="A run, a project, a DAVIS export, a folder of masks, or one mask.")],
    truth: Annotated[Path, typer.Argument(help="The true masks, named the same way or by frame number.")],
    davis: Annotated[bool, typer.Option("--davis", help="Leave out the first and last frames, as DAVIS does.")] = False,
    merge: Annotated[bool, typer.Option("--merge", help="Score all objects together, as one.")] = False,
    table: Annotated[Path | None, typer.Option("--csv", help="Also write each frame's scores to this file.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the means as JSON.")] = False,
    force: Force = False,
) -> None:
    """Score masks against the truth: DAVIS J and F, Dice, Hausdorff distance and misclassification error."""
    from phitrack.evaluation import evaluate as score_masks
    from phitrack.io.destination import check_file
    from phitrack.io.tables import write_table
    from phitrack.metrics import Scores, mean_scores

    if table:
        check_file(table, force, (masks, truth))
    with progress_bar("Scoring") as progress:
        scores = score_masks(masks, truth, davis=davis, merge=merge, progress=progress)
    if table:
        rows = (
            (frame, label, *("" if math.isnan(value) else round(value, 5) for value in values))
            for label, frames in scores.items()
            for frame, values in frames.items()
        )
        write_table(table, ("frame", "object", *Scores._fields), rows)
    means = {str(label): mean_scores(frames.values()) for label, frames in scores.items()}
    means["mean"], count = mean_scores(means.values()), len(next(iter(scores.values())))
    if as_json:
        plain = {name: {k: None if math.isnan(v) else v for k, v in s._asdict().items()} for name, s in means.items()}
        typer.echo(json.dumps({"frames": count, "mean": plain.pop("mean"), "objects": plain}, indent=2))
        return
    lines = [_HEADINGS, *((name, str(count), *(f"{value:.3f}" for value in row)) for name, row in means.items())]
    for line in lines[:-1] if len(scores) == 1 else lines:
        typer.echo("  ".join(cell.rjust(max(len(top), 6)) for cell, top in zip(line, _HEADINGS, strict=True)))
