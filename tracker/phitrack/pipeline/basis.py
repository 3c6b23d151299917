"""A clip's own shape models, and every row fitted again in their basis."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np

from phitrack.io.rows import Row
from phitrack.pipeline.spool import Entry, read_spool
from phitrack.shape import ShapeModel

SAMPLE_SIZE = 100
CONFIDENT = 0.5
MOSTLY_SEEN = 0.2  # The largest hidden share of a shape that is learnt from.


def learn_models(spool: Path, known: Collection[int]) -> dict[int, ShapeModel]:
    """A model of each other object, from an even sample of its keyframes and the frames tracked with confidence."""

    def usable(row: Row) -> bool:
        return row.status == "keyframe" or (row.confidence >= CONFIDENT and row.hidden <= MOSTLY_SEEN)

    counts: dict[int, list[int]] = defaultdict(lambda: [0, 0])
    for row, packed in read_spool(spool):
        if packed and row.label not in known:
            counts[row.label][usable(row)] += 1
    samples: dict[int, list[Entry]] = defaultdict(list)
    seen = dict.fromkeys(counts, 0)
    for entry in read_spool(spool) if counts else ():
        label = entry.row.label
        if entry.packed and label in counts and (usable(entry.row) or not counts[label][True]):
            if seen[label] * SAMPLE_SIZE // (counts[label][True] or counts[label][False]) >= len(samples[label]):
                samples[label].append(entry)
            seen[label] += 1
    return {
        label: ShapeModel.from_masks((entry.outline for entry in entries), mirror=False)
        for label, entries in sorted(samples.items())
    }


def final_rows(spool: Path, models: Mapping[int, ShapeModel]) -> Iterator[Row]:
    previous: dict[int, Row] = {}
    for entry in read_spool(spool):
        row = entry.row
        if entry.packed:
            near = previous[row.label].pose if row.label in previous else None
            pose, coefficients = models[row.label].project(entry.outline, near=near)
            row = previous[row.label] = row._replace(pose=pose, coefficients=np.asarray(coefficients))
        yield row
