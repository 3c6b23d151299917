"""A run of `phitrack track`, as something to export or to correct."""

from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from phitrack.errors import InputError
from phitrack.geometry.cropped import split
from phitrack.io import Source
from phitrack.io.exchange import Annotations, Instance
from phitrack.io.exchange.records import plain_object
from phitrack.io.keyframes import labels_in
from phitrack.io.medical import is_medical
from phitrack.io.run import Run
from phitrack.settings import Settings


class Verdict(NamedTuple):
    status: str = "tracked"
    confidence: float = 1.0
    hidden: float = 0.0


def finished_run(folder: Path) -> Run:
    run = Run(folder)
    if not run.complete:
        raise InputError(f"{run.folder}: this run is incomplete; finish it with `phitrack track --resume`")
    if missing := [frame for frame in range(run.start, run.stop) if frame not in run.masks]:
        raise InputError(f"{run.folder}: the mask of frame {missing[0]} is missing")
    return run


def settings_of(run: Run) -> Settings:
    try:
        return Settings.model_validate(run.settings)
    except ValidationError as error:
        raise InputError(f"{run.folder}: its settings are not those of this version of phitrack") from error


def verdicts(run: Run) -> dict[tuple[int, int], Verdict]:
    """By frame and object. A run without its table has none."""
    return {(row.frame, row.label): Verdict(row.status, row.confidence, row.hidden) for row in run.rows()}


def keyframes_of(run: Run, known: dict[tuple[int, int], Verdict], id: int) -> list[int]:
    """Where the object was given, and where it begins or ceases to be absent. Without a table: the first frame."""
    if not known:
        return [run.start]
    status = [known.get((frame, id), Verdict("absent")).status for frame in range(run.start, run.stop)]
    threes = enumerate(zip(["", *status], status, [*status[1:], "absent"], strict=False), run.start)
    return [
        at for at, (last, here, next) in threes if here == "keyframe" or (here == "absent" and {last, next} != {here})
    ]


def run_annotations(run: Run, source: Source | None) -> Annotations:
    known = verdicts(run)

    def instances(frame: int) -> list[Instance]:
        found = [(id, patch, known.get((frame, id), Verdict())) for id, patch in split(run.masks[frame]).items()]
        if strays := [id for id, _, _ in found if id not in run.labels]:
            raise InputError(f"{run.masks.files[frame]}: it holds an object {strays[0]}, which the run does not have")
        return [Instance(id, patch, said.status == "keyframe", said.confidence) for id, patch, said in found]

    def missing(frame: int) -> dict[int, str]:
        said = {id: status(frame, id) for id in run.labels}
        if doubtful := {id: status for id, status in said.items() if status not in ("keyframe", "tracked")}:
            shown = labels_in(run.masks[frame])  # A person may have drawn the object into the mask since.
            return {id: status for id, status in doubtful.items() if id not in shown}
        return {}

    def status(frame: int, id: int) -> str:
        if known:
            return known.get((frame, id), Verdict("untracked")).status
        # Without a table, any gap may be a loss.
        return "lost" if str(id) in run.record.get("lost_frames", ()) else "absent"

    objects, frames = {id: plain_object(id) for id in run.labels}, range(run.start, run.stop)
    length = len(source) if source else run.stop
    return Annotations(
        clip_name(run.source),
        run.shape,
        frames,
        length,
        objects,
        instances,
        source,
        missing,
        [*run.masks.files.values()],
    )


def clip_name(source: Path) -> str:
    """What exports call the clip. A medical file is often named after its patient, so that name is not passed on."""
    return source.stem if source.exists() and not is_medical(source) else "clip"
