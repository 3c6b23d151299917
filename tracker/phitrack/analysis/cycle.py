"""An object's cyclic motion: its period, each frame's phase, and the mean cycle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from phitrack.analysis.rhythm import CLEAR, Rhythm, find_rhythm, running_mean
from phitrack.analysis.silhouettes import Silhouettes
from phitrack.geometry import Outline
from phitrack.io.rows import Row

PHASES = 12
NOISE_PX, NOISE_RADII = 0.5, 0.01
"""A contour that moves less than either is at rest: sampling and compression alone make it tremble so, in rhythm."""
PATH_NOISE_RADII = 0.25
"""As much for the whole object, whose centre is pulled about by what the outline gains and loses."""
HIDDEN = 0.05
"""An obstacle changes a shape more than a step does, so frames that are more hidden are left out on a second try."""


@dataclass(frozen=True)
class Cycle:
    """A motion that repeats."""

    of: Literal["shape", "position"]
    """What repeats: the outline's shape, size or angle, or failing that its place, as for a bouncing ball."""
    period_s: float
    strength: float
    """The correlation between the changes in one period and those in the next: 1 if they repeat exactly."""
    phase: np.ndarray
    """For each frame, from 0 up to 1, or NaN. It is 0 where the area is largest or, for a position, at the top."""
    number: np.ndarray
    """The cycle that each frame belongs to, counted from 0, or NaN."""
    outlines: list[Outline]
    """The mean cycle at `PHASES` even steps from phase 0, in pixels from the object's centre."""


def find_cycle(
    times: np.ndarray, shown: np.ndarray, rows: Sequence[Row], shapes: Silhouettes, path: np.ndarray | None
) -> Cycle | str:
    """An object's cycle, or else the reason that it has none.

    Args:
        times: Of every frame.
        shown: Whether the object shows in each. The other arguments are only for the frames in which it does.
        rows: Its rows of `shape.csv`.
        shapes: Their outlines.
        path: Its centre over the ground in pixels, [frame, (x, y)], if that is known.
    """
    radius = float(np.median(shapes.radii))
    noise = max(NOISE_PX / radius, NOISE_RADII)
    signals, areas = shapes.signals(), np.log([max(row.area, 1) for row in rows])
    found = find_rhythm(times[shown], signals, areas, noise)
    clear = np.array([row.hidden <= HIDDEN for row in rows])
    if isinstance(found, str) and not clear.all():
        part = find_rhythm(times[shown][clear], signals[clear], areas[clear], noise)
        if isinstance(part, Rhythm):
            found = replace(part, cycles=np.full(len(rows), np.nan))
            found.cycles[clear] = part.cycles
    if isinstance(found, Rhythm):
        return _cycle("shape", found, times, shown, shapes)
    if path is not None:
        moved = find_rhythm(times[shown], path / radius, -path[:, 1], PATH_NOISE_RADII)
        # Two smooth channels repeat by chance far more often than the many of a shape.
        if isinstance(moved, Rhythm) and moved.strength >= CLEAR and np.ptp(times[shown]) >= 2.5 * moved.period:
            return _cycle("position", moved, times, shown, shapes)
    return found


def _cycle(
    of: Literal["shape", "position"], rhythm: Rhythm, times: np.ndarray, shown: np.ndarray, shapes: Silhouettes
) -> Cycle:
    cycles = np.full(len(times), np.nan)
    cycles[shown] = rhythm.cycles
    frames_a_cycle = rhythm.period / np.median(np.diff(times))
    # Coming closer is no part of the cycle, but swelling and shrinking within it is.
    radius = float(np.median(shapes.radii))
    radii = radius * shapes.radii / running_mean(shapes.radii, frames_a_cycle)
    outlines = []
    for phase in np.arange(PHASES) / PHASES:
        apart = np.nan_to_num(np.square((rhythm.cycles - phase + 0.5) % 1 - 0.5), nan=np.inf)
        outlines.append(shapes.mean_outline(np.exp((apart.min() - apart) * 2 * (1.5 * PHASES) ** 2), radii, radius))
    return Cycle(of, rhythm.period, rhythm.strength, cycles % 1, np.floor(cycles), outlines)
