"""A run's folder, as the annotations that exports and the analysis read."""

from pathlib import Path

from phitrack.errors import InputError
from phitrack.export.names import clip_name
from phitrack.geometry.cropped import split
from phitrack.io import Source
from phitrack.io.exchange.manifest import Manifest
from phitrack.io.exchange.records import Annotations, Instance, ShapeTable, plain_object
from phitrack.io.keyframes import labels_in
from phitrack.io.run import TABLE, Run
from phitrack.shape import ShapeModel


def finished_run(folder: Path) -> Run:
    """The run in `folder`, if it is complete and has all its masks."""
    run = Run(folder)
    if not run.complete:
        raise InputError(f"{run.folder}: this run is incomplete; finish it with `phitrack track --resume`")
    if missing := [frame for frame in range(run.start, run.stop) if frame not in run.masks]:
        raise InputError(f"{run.folder}: the mask of frame {missing[0]} is missing")
    return run


def run_annotations(run: Run, source: Source | None) -> Annotations:
    """What `run` found, with the frames of `source` if they are at hand."""
    said = {(row.frame, row.label): (row.status, row.confidence, row.hidden, row.reason) for row in run.rows()}

    def instances(frame: int) -> list[Instance]:
        found = []
        for id, mask in split(run.masks[frame]).items():
            if id not in run.labels:
                raise InputError(f"{run.masks.files[frame]}: it holds an object {id}, which the run does not have")
            status, confidence, hidden, reason = said.get((frame, id), ("tracked", 1.0, 0.0, ""))
            found.append(Instance(id, mask, status == "keyframe", confidence, hidden=hidden, reason=reason))
        return found

    def missing(frame: int) -> dict[int, str]:
        statuses = {id: status_of(frame, id) for id in run.labels}
        if gone := {id: status for id, status in statuses.items() if status not in ("keyframe", "tracked")}:
            shown = labels_in(run.masks[frame])  # A person may have drawn the object into the mask since.
            return {id: status for id, status in gone.items() if id not in shown}
        return {}

    def status_of(frame: int, id: int) -> str:
        if said:
            return said[frame, id][0] if (frame, id) in said else "untracked"
        # Without a table, any gap may be a loss.
        return "lost" if str(id) in run.record.get("lost_frames", ()) else "absent"

    manifest = Manifest.load(run.folder)  # A run that was exported from a project keeps the objects' names.
    named = {each.id: each for each in manifest.objects} if manifest and manifest.format == "run" else {}
    given = run.model_path(run.labels[0]) if run.labels and run.record.get("job", {}).get("model") else None
    return Annotations(
        name=clip_name(source.path if source and source.path else run.source),
        shape=run.shape,
        frames=range(run.start, run.stop),
        length=len(source) if source else run.stop,
        objects={id: named.get(id) or plain_object(id) for id in run.labels},
        instances=instances,
        source=source,
        missing=missing,
        inputs=run.files(),
        settings=run.checked_settings(),
        prior=ShapeModel.load(given) if given and given.is_file() else None,
        shapes=lambda: _stored_shapes(run),
        fps=run.fps,
    )


def _stored_shapes(run: Run) -> ShapeTable | None:
    """The run's own table and models, unless one of them was switched off or removed."""
    placed = {row.label for row in run.rows() if row.pose}
    if not all(path.is_file() for path in (run.folder / TABLE, *map(run.model_path, placed))):
        return None
    models = {label: ShapeModel.load(run.model_path(label)) for label in placed}
    modes = {label: len(model.modes) for label, model in models.items()}
    return ShapeTable(
        models, lambda: (row._replace(coefficients=row.coefficients[: modes.get(row.label)]) for row in run.rows())
    )
