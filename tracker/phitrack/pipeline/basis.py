"""A clip's own shape models, and every row fitted again in their basis."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from phitrack.geometry import Outline, Pose, redistance
from phitrack.io.rows import Row
from phitrack.pipeline.spool import Entry, read_spool
from phitrack.shape import ShapeModel
from phitrack.shape.alignment import Moments
from phitrack.shape.registration import Fit, samples_of

SAMPLE_SIZE = 150
CONFIDENT = 0.5
MOSTLY_SEEN = 0.2  # The largest hidden share of a shape that is learnt from.


class Basis:
    """An object's model, and the fitting of its outlines in turn."""

    def __init__(self, model: ShapeModel, frames: Sequence[int] = (), sampled: bool = False) -> None:
        """`frames` are those that the model was learnt from, and `sampled` says that they are only some of many."""
        self.model, self._sampled = model, sampled
        self._training = {frame: index for index, frame in enumerate(frames)}
        self._last: tuple[Fit, Moments] | None = None
        self._usual_error = 0.0

    def fit(self, frame: int, outline: Outline) -> Fit:
        """Start from the training set's pose or from the frame before, and search only where that does badly."""
        moments = Moments.of(outline)
        if (index := self._training.get(frame)) is not None:
            fit = Fit(Pose(*self.model.poses[index, :4].tolist()), self.model.scores[index].astype(float))
            if self._sampled:  # Fitted as its neighbours are, so that the curves do not jump at it.
                fit = self._refined(outline, fit.pose, fit.coefficients)
            self._usual_error = fit.error
        else:
            fit = self._followed(outline, moments)
            if not fit.error < 1.5 * self._usual_error + 0.2:
                fresh = self._refined(outline, *self.model.project(outline))
                # A turned or mirrored fit that is barely better would only make the pose jump.
                fit = fit if fit.error < 1.2 * fresh.error else fresh
                self._usual_error = fit.error
        self._last = fit, moments
        return fit

    def _followed(self, outline: Outline, now: Moments) -> Fit:
        if self._last is None:
            return Fit(Pose(), np.zeros(0), math.inf)
        (pose, coefficients, _), before = self._last
        moved = replace(pose, x=pose.x + now.x - before.x, y=pose.y + now.y - before.y)
        return self._refined(outline, moved, coefficients)

    def _refined(self, outline: Outline, pose: Pose, coefficients: np.ndarray) -> Fit:
        samples = samples_of(outline.window, redistance(outline.phi), pose.scale)
        return self.model.refit(samples, pose, coefficients, steps=3)


def find_bases(spool: Path, given: Mapping[int, ShapeModel]) -> dict[int, Basis]:
    """Each object's given model, or else one from an even sample of its keyframes and its confident frames."""
    counts: dict[int, list[int]] = defaultdict(lambda: [0, 0])  # Of the frames that are not usable, and that are.
    for row, packed in read_spool(spool):
        if packed and row.label not in given:
            counts[row.label][_usable(row)] += 1
    samples: dict[int, list[Entry]] = defaultdict(list)
    seen = dict.fromkeys(counts, 0)
    for entry in read_spool(spool) if counts else ():
        label = entry.row.label
        if entry.packed and label in counts and (_usable(entry.row) or not counts[label][True]):
            if seen[label] * SAMPLE_SIZE // (counts[label][True] or counts[label][False]) >= len(samples[label]):
                samples[label].append(entry)
            seen[label] += 1
    bases = {label: Basis(model) for label, model in given.items()}
    for label, entries in samples.items():
        model = ShapeModel.from_masks((entry.outline for entry in entries), mirror=False)
        frames = [entry.row.frame for entry in entries] if len(model.poses) == len(entries) else []
        bases[label] = Basis(model, frames, sampled=seen[label] > len(entries))
    return bases


def _usable(row: Row) -> bool:
    return row.status == "keyframe" or (row.confidence >= CONFIDENT and row.hidden <= MOSTLY_SEEN)


def final_rows(spool: Path, bases: Mapping[int, Basis]) -> Iterator[Row]:
    for entry in read_spool(spool):
        row = entry.row
        if entry.packed:
            pose, coefficients, _ = bases[row.label].fit(row.frame, entry.outline)
            row = row._replace(pose=pose, coefficients=coefficients)
        yield row
