"""`phitrack track`"""

import time
from pathlib import Path
from typing import Annotated

import typer

from phitrack_apps.cli.options import Boxes, ConfigOption, Force, Fps, Model, Out, Points, SetOption, objects_in_order
from phitrack_apps.cli.progress import progress_bar


def track(
    context: typer.Context,
    source: Annotated[
        Path, typer.Argument(help="A video, a folder of frames, a TIFF stack, or a DICOM or NIfTI loop.")
    ],
    out: Out,
    init: Annotated[
        Path | None,
        typer.Option(
            metavar="MASK_OR_FOLDER",
            help="The first frame's mask, masks named by frame number, annotations or a project.",
        ),
    ] = None,
    box: Boxes = None,
    point: Points = None,
    model: Model = None,
    config: ConfigOption = "default",
    overrides: SetOption = None,
    start: Annotated[int, typer.Option(metavar="N", help="The first frame to track, counted from 0.")] = 0,
    end: Annotated[int | None, typer.Option(metavar="N", help="The last frame to track.")] = None,
    fps: Fps = None,
    force: Force = False,
    resume: Annotated[bool, typer.Option("--resume", help="Finish a run that was stopped.")] = False,
) -> None:
    """Track outlines through a video. Writes masks, an overlay, pose and shape for each frame, and shape models.

    Each box and each point is an object, numbered in the order given.
    Switch an output off with --set outputs.NAME=false: masks, overlay, sound, table, models or plot.
    """
    began = time.perf_counter()
    prompts = tuple(objects_in_order(context, box, point))
    try:
        from phitrack.io.events import describe
        from phitrack.pipeline import TrackJob, run_job
        from phitrack.settings import load_settings

        job = TrackJob(source, out, init, prompts, model, load_settings(config, overrides), start, end, fps)
        with progress_bar("Tracking") as progress:
            run = run_job(job, force=force, resume=resume, progress=progress)
    except KeyboardInterrupt:
        typer.echo("Stopped. The finished frames are kept; add --resume to the same command to go on.", err=True)
        raise typer.Exit(130) from None
    objects = f"{len(run.labels)} object{'s' * (len(run.labels) != 1)}"
    typer.echo(f"{out}: {objects} in frames {run.start} to {run.stop - 1} ({time.perf_counter() - began:.1f} s)")
    for sentence in describe(run.events):
        typer.echo(sentence)
