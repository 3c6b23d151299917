"""An object's shape model, and its pose and coefficients over time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phitrack.annotation.tracks import Status, Timeline
from phitrack.io.regions import Region
from phitrack.pipeline.basis import CONFIDENT, MOSTLY_SEEN, SAMPLE_SIZE
from phitrack.shape import ShapeModel
from phitrack.shape.series import SeriesProjector, learn_own_model


@dataclass(frozen=True)
class ShapeSeries:
    """An entry for each frame, NaN where the object does not show or was not measured."""

    model: ShapeModel | None
    x: np.ndarray
    y: np.ndarray
    scale: np.ndarray
    angle_deg: np.ndarray
    mirrored: np.ndarray
    coefficients: np.ndarray
    """λ, [frame, mode]."""


def own_model(timeline: Timeline, region: Callable[[int], Region]) -> ShapeModel | None:
    """From the keyframes, and the frames that are up to date and were tracked with confidence."""
    sure = (timeline.confidence >= CONFIDENT) & (timeline.hidden <= MOSTLY_SEEN) & ~timeline.stale
    keyframes = _spread(timeline.status == Status.KEYFRAME, SAMPLE_SIZE)
    frames = keyframes + _spread(sure & (timeline.status == Status.TRACKED), SAMPLE_SIZE - len(keyframes))
    outlines = [outline for frame in frames if not (outline := region(frame).outline()).is_empty]
    return learn_own_model(outlines) if outlines else None


def shape_series(
    timeline: Timeline, region: Callable[[int], Region], prior: ShapeModel | None, most: int | None
) -> ShapeSeries:
    """The series of the object with this `timeline`, whose `region` is asked for by frame.

    Its basis is the `prior`, or else the object's own model. At `most` so many frames are measured, evenly spread.
    """
    model, count = prior or own_model(timeline, region), len(timeline.status)
    values = np.full((count, 5 + (len(model.modes) if model else 0)), np.nan)
    projector = model and SeriesProjector(model, own=prior is None)
    for frame in _spread(timeline.area > 0, most or count):
        if projector and not (outline := region(frame).outline()).is_empty:
            pose, coefficients = projector.project(outline)
            values[frame] = *pose.array, *coefficients
    x, y, scale, angle, mirrored = values[:, :5].T
    return ShapeSeries(model, x, y, scale, angle, mirrored, values[:, 5:])


def _spread(eligible: np.ndarray, most: int) -> list[int]:
    frames = np.flatnonzero(eligible)
    return frames[np.linspace(0, len(frames) - 1, min(most, len(frames))).round().astype(int)].tolist()
