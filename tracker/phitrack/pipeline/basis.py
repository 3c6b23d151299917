"""A clip's own shape models, and every row fitted again in their basis."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from phitrack.io.rows import Row
from phitrack.pipeline.spool import Entry, read_spool
from phitrack.sampling import EvenSample
from phitrack.shape import Projector, ShapeModel

SAMPLE_SIZE = 160
CONFIDENT = 0.5
MOSTLY_SEEN = 0.2  # The largest hidden share of a shape that is learnt from.


def learn_models(spool: Path, given: Mapping[int, ShapeModel]) -> dict[int, ShapeModel]:
    """Each object's given model, or else one from an even sample of its keyframes and its confident frames."""
    sure: dict[int, EvenSample[Entry]] = defaultdict(lambda: EvenSample(SAMPLE_SIZE))
    doubtful: dict[int, EvenSample[Entry]] = defaultdict(lambda: EvenSample(SAMPLE_SIZE))
    for entry in read_spool(spool):
        row = entry.row
        if entry.packed and row.label not in given:
            usable = row.status == "keyframe" or (row.confidence >= CONFIDENT and row.hidden <= MOSTLY_SEEN)
            (sure if usable else doubtful)[row.label].add(entry)

    def learn(sample: EvenSample[Entry]) -> ShapeModel:
        return ShapeModel.from_masks((entry.outline for entry in sample.items), mirror=False)

    samples = doubtful | sure
    with ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), 4)) as workers:
        return dict(given) | dict(zip(samples, workers.map(learn, samples.values()), strict=True))


def final_rows(spool: Path, models: Mapping[int, ShapeModel]) -> Iterator[Row]:
    projectors = {label: Projector(model) for label, model in models.items()}
    for entry in read_spool(spool):
        row = entry.row
        if entry.packed:
            pose, coefficients, _ = projectors[row.label].project(entry.outline)
            row = row._replace(pose=pose, coefficients=coefficients)
        yield row
