"""A run of `phitrack track`, as something to correct."""

from typing import NamedTuple

from pydantic import ValidationError

from phitrack.errors import InputError
from phitrack.io.run import Run
from phitrack.settings import Settings


class Verdict(NamedTuple):
    status: str = "tracked"
    confidence: float = 1.0
    hidden: float = 0.0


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
