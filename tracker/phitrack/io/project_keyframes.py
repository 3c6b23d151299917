"""What a person has drawn in a project, read without its source and without changing the file."""

import json
import logging
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from phitrack.errors import InputError
from phitrack.io.database import Database
from phitrack.io.keyframes import LazyMasks
from phitrack.io.regions import ABSENT, Region


def read_project_keyframes(path: Path, shape: tuple[int, int], length: int) -> tuple[dict[int, LazyMasks], set[int]]:
    """Each object's keyframes in the project `path`, and the frames of those that show one.

    The project must be of `length` frames of `shape`. Both ends of an absence are empty keyframes.
    """
    with closing(Database(path, copy=True)) as database:
        record = json.loads(database.value("SELECT record FROM source"))
        drawn = database.run("SELECT object, frame, value FROM facts WHERE kind = 'keyframe' ORDER BY object, frame")
        absences = dict(database.run("SELECT object, value FROM facts WHERE kind = 'absences'"))
    (height, width), count = record["shape"], record["count"]
    if ((height, width), count) != (shape, length):
        sizes = f"{count} frames of {width}x{height}, but the source has {length} of {shape[1]}x{shape[0]}"
        raise InputError(f"{path}: the project is of {sizes}")
    objects: dict[int, dict[int, bytes]] = {}
    for id, frame, packed in drawn:
        objects.setdefault(id, {})[frame] = packed
    for id, frames in objects.items():
        for first, last in json.loads(absences.get(id, "[]")):
            frames = {frame: packed for frame, packed in frames.items() if not first <= frame <= last}
            if (first > 0 and min(frames, default=length) > first) or max(frames, default=-1) < last < length - 1:
                logging.getLogger("phitrack").warning(
                    f"{path}: object {id} is marked absent in frames {first} to {last}, "
                    "and stays absent on the side that has no keyframe"
                )
            objects[id] = frames = frames | {first: ABSENT, last: ABSENT}

    def mask(id: int, frame: int) -> np.ndarray:
        return Region(objects[id][frame]).mask.on(shape)

    keyframes = {id: LazyMasks(sorted(frames), partial(mask, id)) for id, frames in objects.items()}
    return keyframes, {frame for frames in objects.values() for frame, packed in frames.items() if packed}
