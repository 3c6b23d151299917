"""Exporting whatever holds annotations: a run's folder or a project's file."""

import logging
from collections.abc import Collection
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from phitrack.annotation.project import Project
from phitrack.errors import InputError
from phitrack.export import FORMATS, default_folder, export, finished_run, format_name, run_annotations
from phitrack.io.folders import RECORD
from phitrack.progress import Progress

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
    objects: Collection[int | str] | None = None,
) -> Path:
    """Export the run or the project at `path` in `format`, as `phitrack export` does, and return the folder written.

    Args:
        out: The folder to write. By default it is beside `path`.
        force: Whether to replace an earlier export in it.
        images: Whether a data set gets its pictures.
        frames: The range to export, in the source's frame numbers.
        source: Where the video is now, if it has been moved.
        progress: Called after each frame. It may raise an exception to cancel.
        keep_lost: Whether a training set keeps the frames in which an object is lost or not tracked.
        objects: The ids or names of the objects to export. By default, all.
    """
    path, format = Path(path), format_name(format)
    if not path.exists():
        raise InputError(f"{path}: no such run or project")
    if path.is_file() and path.name != RECORD:
        with Project.open(path, source) as project:
            out = out or default_folder(path, project.source_path, format)
            return project.export(format, out, force, images, frames, progress, keep_lost, objects)
    run = finished_run(path)
    at_hand = source or run.source.exists()
    if not at_hand and images and FORMATS[format].picture:
        log.warning(f"{run.source} is not there, so the export has no pictures; name its place with `source`")
    with run.open_source(Path(source) if source else None) if at_hand else nullcontext() as pictures:
        out = out or default_folder(run.folder, Path(source or run.source), format)
        annotations = run_annotations(run, pictures).part(frames, objects)
        return export(annotations, format, out, force, images, progress, keep_lost)
