"""Opening a run or a project for the analysis."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from phitrack.annotation import Project
from phitrack.errors import InputError
from phitrack.export import finished_run, run_annotations
from phitrack.export.names import saved_name
from phitrack.geometry import CroppedMask, Pose
from phitrack.io.exchange import Annotations, Instance
from phitrack.io.folders import RECORD
from phitrack.io.rows import Row
from phitrack.io.run import Run


class SavedClip(NamedTuple):
    """A run or a project: its `name`, its `path`, and its `annotations`. `project` is None for a run."""

    name: str
    path: Path
    annotations: Annotations
    project: Project | None


@contextmanager
def open_saved(given: str | Path | Run | Project) -> Iterator[SavedClip]:
    """The run or the project that is `given` or at that path, with its frames if they are at hand."""
    with ExitStack() as files:
        if isinstance(given, str | Path):
            if not (path := Path(given)).exists():
                raise InputError(f"{path}: no such run or project")
            given = files.enter_context(Project.open(path)) if path.is_file() and path.name != RECORD else Run(path)
        if isinstance(given, Project):
            if not any(map(given.keyframes, given.objects)):
                raise InputError(f"{given.path}: there is nothing to analyse: no object has a keyframe")
            annotations = given.annotations(files.enter_context(given.open_source()))
            yield SavedClip(saved_name(given.path, given.source_path), given.path, annotations, given)
        else:
            has_masks = given.settings["outputs"]["masks"]
            run = finished_run(given.folder) if has_masks or not given.complete else given
            annotations = run_annotations(run, files.enter_context(run.open_source()) if run.source.exists() else None)
            annotations = annotations if has_masks else _redrawn(run, annotations)
            yield SavedClip(saved_name(run.folder, run.source), run.folder, annotations, None)


def _redrawn(run: Run, annotations: Annotations) -> Annotations:
    """For a run whose masks were switched off: its rows and models draw them."""
    if not (table := annotations.shapes()) or not table.models:
        raise InputError(f"{run.folder}: this run has neither masks nor a table with models")
    by_frame: dict[int, list[Row]] = defaultdict(list)
    for row in filter(lambda row: row.pose, table.rows()):
        by_frame[row.frame].append(row)

    def instance(row: Row) -> Instance:
        (rows, columns), inside = table.models[row.label].outline(row.coefficients, row.pose or Pose()).patch(run.shape)
        return Instance(row.label, CroppedMask.of(inside, columns.start or 0, rows.start or 0))

    return replace(annotations, instances=lambda frame: [*map(instance, by_frame[frame])])
