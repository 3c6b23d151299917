"""`phitrack analyse`."""

from pathlib import Path
from typing import Annotated

import typer

from phitrack.errors import with_options
from phitrack_apps.cli.export import Objects
from phitrack_apps.cli.options import Force, Out
from phitrack_apps.cli.progress import progress_bar


def analyse(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN_OR_PROJECT...", help="The folders of runs, or project files.")
    ],
    out: Out,
    objects: Objects = None,
    start: Annotated[int, typer.Option(min=0, metavar="N", help="The first frame, counted from 0.")] = 0,
    end: Annotated[int | None, typer.Option(min=0, metavar="N", help="The last frame.")] = None,
    scale: Annotated[
        list[str] | None,
        typer.Option(metavar="240px=1.8m", help="A known length in the first frame: once, or once for each run."),
    ] = None,
    fixed_camera: Annotated[
        bool, typer.Option("--fixed-camera", help="The camera stood still, so do not measure its motion.")
    ] = False,
    force: Force = False,
) -> None:
    """Find each object's cycle and speed, compare the shapes of several, and show it all on one page."""
    from phitrack import analysis
    from phitrack.analysis.outputs import PAGE
    from phitrack.analysis.result import cycle_sentence, motion_sentence

    with progress_bar("Analysing", "steps") as progress:
        found = analysis.analyse(
            runs,
            out,
            objects=objects or None,
            frames=slice(start, None if end is None else end + 1),
            scale=scale,
            fixed_camera=fixed_camera,
            force=force,
            progress=progress,
        )
    for subject in found.subjects:
        typer.echo(f"{subject.name}: {cycle_sentence(subject)} {with_options(motion_sentence(subject))}")
    typer.echo(f"Wrote {out / PAGE}")
