"""A clip's own shape models, and every row fitted again in their basis."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2

from phitrack.geometry import Pose
from phitrack.io.rows import Row
from phitrack.pipeline.spool import SpooledRow, read_spool
from phitrack.sampling import EvenSample
from phitrack.shape import ShapeModel
from phitrack.shape.series import SeriesProjector, learn_own_model

SAMPLE_SIZE = 160
CONFIDENT = 0.5
MOSTLY_SEEN = 0.2  # The largest hidden share of a shape that is learnt from.


class Basis(NamedTuple):
    """The model that an object's λ refer to."""

    model: ShapeModel
    frames: Mapping[int, int] = {}
    """The training shape that each frame is, where the model was learnt from the whole clip."""


def find_bases(spool: Path, given: Mapping[int, ShapeModel]) -> dict[int, Basis]:
    """Each object's `given` model, or else one from an even sample of its confident rows in `spool`."""
    sure: dict[int, EvenSample[SpooledRow]] = defaultdict(lambda: EvenSample(SAMPLE_SIZE))
    doubtful: dict[int, EvenSample[SpooledRow]] = defaultdict(lambda: EvenSample(SAMPLE_SIZE))
    for entry in read_spool(spool):
        row = entry.row
        if entry.packed and row.label not in given:
            usable = row.status == "keyframe" or (row.confidence >= CONFIDENT and row.hidden <= MOSTLY_SEEN)
            (sure if usable else doubtful)[row.label].add(entry)

    def learn(sample: EvenSample[SpooledRow]) -> Basis:
        model = learn_own_model(entry.outline for entry in sample.items)
        # Among frames that are projected, the curves would jump a little at each one that is looked up.
        frames = [entry.row.frame for entry in sample.items] if sample.stride == 1 else []
        return Basis(model, {frame: index for index, frame in enumerate(frames)})

    samples = doubtful | sure
    with ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), 4)) as workers:
        learnt = dict(zip(samples, workers.map(learn, samples.values()), strict=True))
    return learnt | {label: Basis(model) for label, model in given.items()}


def final_rows(spool: Path, bases: Mapping[int, Basis]) -> Iterator[Row]:
    """The rows of `spool`, with their pose and λ in the `bases` of their objects."""
    projectors = {label: SeriesProjector(model, own=not model.poses[:, 4].any()) for label, (model, _) in bases.items()}
    for entry in read_spool(spool):
        row = entry.row
        if entry.packed:
            model, frames = bases[row.label]
            if (index := frames.get(row.frame)) is not None:
                pose, coefficients = Pose.from_array(model.poses[index]), model.scores[index]
                projectors[row.label].pose = pose
            else:
                pose, coefficients = projectors[row.label].project(entry.outline)
            row = row._replace(pose=pose, coefficients=coefficients)
        yield row
