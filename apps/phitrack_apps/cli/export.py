"""`phitrack export`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from phitrack_apps.cli.options import Force
from phitrack_apps.cli.progress import progress_bar

FORMAT_NAMES = (
    "davis, run, overlay, shapes, matte, matte-video, coco, coco-polygons, youtube-vis, mots, yolo, cvat, "
    "cvat-polygons, labelme, cutouts or csv"
)
Objects = Annotated[
    list[str] | None,
    typer.Option("--object", metavar="ID_OR_NAME", help="Only this object. Repeat it for more objects."),
]


def export(
    run: Annotated[Path, typer.Argument(metavar="RUN_OR_PROJECT", help="The folder of a run, or a project file.")],
    format: Annotated[str, typer.Option("--format", metavar="NAME", help=f"{FORMAT_NAMES}.")],
    out: Annotated[Path | None, typer.Option(help="The folder to write. By default, RUN-NAME beside the run.")] = None,
    images: Annotated[bool, typer.Option(help="Write the frames too, where the format is a data set.")] = True,
    start: Annotated[int, typer.Option(min=0, help="The first frame, counted from 0.")] = 0,
    end: Annotated[int | None, typer.Option(min=0, help="The last frame.")] = None,
    objects: Objects = None,
    source: Annotated[Path | None, typer.Option(help="Where the video is now, if it has been moved.")] = None,
    keep_lost: Annotated[
        bool, typer.Option("--keep-lost", help="Keep the frames in which an object is lost, even in a training set.")
    ] = False,
    force: Force = False,
) -> None:
    """Write a run or a project as results, as a matte, or in another tool's format.

    run is all that track writes. overlay is its video alone, and shapes its shape.csv, plot and models.
    matte is a PNG sequence with soft alpha, and matte-video the same as ProRes 4444.
    """
    from phitrack.annotation import export_saved

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So that the draft is removed.
    with progress_bar("Exporting") as progress:
        frames = slice(start, None if end is None else end + 1)
        folder = export_saved(run, format, out, force, images, frames, source, progress, keep_lost, objects or None)
    typer.echo(f"Wrote {folder}")
