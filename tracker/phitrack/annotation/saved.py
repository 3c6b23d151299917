"""Exporting whatever holds annotations: a run's folder or a project's file."""

import logging
import os
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from phitrack.annotation import runs
from phitrack.annotation.project import Project
from phitrack.errors import InputError
from phitrack.io.exchange import FORMATS, export
from phitrack.io.exchange.exporting import Progress, format_name
from phitrack.io.run import RECORD

log = logging.getLogger("phitrack")


def export_saved(
    path: str | Path,
    format: str,
    out: str | Path | None = None,
    force: bool = False,
    images: bool = True,
    frames: slice = np.s_[:],
    source: str | Path | None = None,
    progress: Progress | None = None,
    keep_lost: bool = False,
) -> Path:
    """As `phitrack export`. It returns the folder written, by default one beside `path`."""
    path, format = Path(path), format_name(format)
    if not path.exists():
        raise InputError(f"{path}: no such run or project")
    if path.is_file() and path.name != RECORD:
        with Project.open(path, source) as project:
            return project.export(
                format, out or path.with_name(f"{path.stem}-{format}"), force, images, frames, progress, keep_lost
            )
    run = runs.finished_run(path)
    at_hand = source or run.source.exists()
    if not at_hand and images and FORMATS[format].picture:
        log.warning(f"{run.source} is not there, so the export has no pictures; name its place with --source")
    with run.open_source(Path(source) if source else None) if at_hand else nullcontext() as pictures:
        out = out or f"{os.path.abspath(run.folder)}-{format}"  # noqa: PTH100  # "." and ".." have no name.
        return export(runs.run_annotations(run, pictures).part(frames), format, out, force, images, progress, keep_lost)
