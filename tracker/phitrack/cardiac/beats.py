"""Where a curve of volumes or areas has its beats, and how fast it falls and rises."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

SWING = 0.4  # A turn of the curve counts when it is followed by this share of the curve's range.
WHOLE = 0.85  # A beat at either end of a loop counts when it has this share of the largest stroke.
TIE = 0.05  # of the stroke


def find_beats(curve: np.ndarray, cyclic: bool) -> list[tuple[int, int]]:
    """The (end-diastole, end-systole) phases of each whole beat of `curve`. A `cyclic` curve is one beat."""
    extremes = [(int(curve.argmax()), int(curve.argmin()))]
    if cyclic:
        return extremes
    falls = [(start, end) for start, end in pairwise(turns(curve)) if curve[start] > curve[end]]
    largest = max((curve[start] - curve[end] for start, end in falls), default=0)
    whole = [
        (start, end)
        for start, end in falls
        if (start > 0 and end < len(curve) - 1) or curve[start] - curve[end] >= WHOLE * largest
    ]
    return whole or extremes


def preferring(beat: tuple[int, int], curve: np.ndarray, drawn: Collection[int]) -> tuple[int, int]:
    """The `beat`, with a `drawn` phase in place of an end that it all but equals on `curve`."""

    def nearest(end: int) -> int:
        gap, phase = min(((abs(curve[phase] - curve[end]), phase) for phase in drawn), default=(0, end))
        return phase if gap <= TIE * (curve[beat[0]] - curve[beat[1]]) else end

    return nearest(beat[0]), nearest(beat[1])


def peak_rates(curve: np.ndarray, times: np.ndarray, cyclic: bool) -> tuple[float | None, float | None]:
    """The steepest fall and rise of `curve` per second of `times`; None for one that a loop, if not `cyclic`, lacks."""
    if cyclic:
        step = times[-1] / (len(times) - 1)
        slopes = np.gradient(np.r_[curve[-1], curve, curve[0]], np.r_[-step, times, times[-1] + step])[1:-1]
        return float(-slopes.min()), float(slopes.max())
    slopes = np.gradient(curve, times)
    falls: list[float] = []
    rises: list[float] = []
    for start, end in pairwise(turns(curve)):
        steepest = float(np.max(slopes[start : end + 1] * np.sign(curve[end] - curve[start])))
        (rises if curve[end] > curve[start] else falls).append(steepest)
    return (float(np.mean(falls)) if falls else None), (float(np.mean(rises)) if rises else None)


def turns(curve: np.ndarray) -> list[int]:
    """The alternating peaks and troughs of `curve`, ripples aside."""
    swing = SWING * np.ptp(curve)
    found: list[int] = []
    peak = trough = way = 0
    for index, value in enumerate(curve):
        peak, trough = (index if value > curve[peak] else peak), (index if value < curve[trough] else trough)
        if way >= 0 and curve[peak] - value > swing:
            found.append(peak)
            way, trough = -1, index
        elif way <= 0 and value - curve[trough] > swing:
            found.append(trough)
            way, peak = 1, index
    return [*found, peak if way > 0 else trough] if found else []
