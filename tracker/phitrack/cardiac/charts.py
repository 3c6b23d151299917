"""The geometry of the report's charts, which its template draws as SVG."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from phitrack.cardiac.record import Measures, Segment
from phitrack.cardiac.segments import RINGS
from phitrack.io.medical import Study

LEFT, RIGHT, TOP, BOTTOM = 56, 620, 24, 290  # a plot's edges
RING_RADII = (150, 110, 70, 28)


def curves(
    study: Study, measures: Measures, title: str, series: Mapping[str, Sequence[float | None]]
) -> dict[str, Any]:
    """A plot, called `title`, of each of the `series` over the phases of `study`.

    The first series carries the marks of end-diastole and end-systole, which `measures` gives.
    """
    across, x_label = (np.arange(study.phases), "Phase") if study.times is None else (1000 * study.times, "Time (ms)")
    values = np.array(list(series.values()), float)
    low, high = 1.25 * min(np.nanmin(values), 0), 1.12 * max(np.nanmax(values), 1)
    xs, ys = np.interp(across, (0, across[-1]), (LEFT, RIGHT)), np.interp(values, (low, high), (BOTTOM, TOP))
    lines = [
        {
            "name": name,
            "points": [
                (round(xs[phase], 1), round(heights[phase], 1), f"{name}, phase {phase}: {own[phase]:.1f}")
                for phase in np.flatnonzero(np.isfinite(own))
            ],
        }
        for name, own, heights in zip(series, values, ys, strict=True)
    ]
    return {
        "edges": (LEFT, RIGHT, TOP, BOTTOM),
        "labels": (x_label, title),
        "lines": lines,
        "marks": [
            (name, round(xs[phase], 1), round(ys[0, phase], 1))
            for beat in measures.beats
            for name, phase in (("ED", beat.ed_phase), ("ES", beat.es_phase))
            if np.isfinite(ys[0, phase])
        ],
        "x_ticks": [(f"{at:g}", np.interp(at, (0, across[-1]), (LEFT, RIGHT))) for at in ticks(0, across[-1], 7)],
        "y_ticks": [(f"{at:g}", np.interp(at, (low, high), (BOTTOM, TOP))) for at in ticks(low, high, 7)],
    }


def bulls_eye(segments: Sequence[Segment], measure: str, digits: int) -> list[dict[str, Any]]:
    """A sector for each of the `segments`, showing its field `measure` to `digits` decimals.

    As seen from the apex, the front wall is at the top and the septum on the left. A sector's shade rises with its
    value.
    """
    values = [getattr(segment, measure) for segment in segments]
    most = max((value for value in values if value and value > 0), default=1)
    places = [(ring, index, len(names)) for ring, names in enumerate(RINGS.values()) for index in range(len(names))]
    sectors = []
    for segment, value, (ring, index, count) in zip(segments, values, places, strict=True):
        outer, inner = RING_RADII[ring : ring + 2]
        start, middle, end = (np.exp(-1j * (np.pi / 2 + 2 * np.pi * (index + part) / count)) for part in (-0.5, 0, 0.5))
        a, b, c, d = (f"{z.real:.1f},{z.imag:.1f}" for z in (outer * start, outer * end, inner * end, inner * start))
        centre = middle * (outer + inner) / 2
        sectors.append({
            "path": f"M{a} A{outer},{outer} 0 0 0 {b} L{c} A{inner},{inner} 0 0 1 {d} Z",
            "x": round(centre.real, 1),
            "y": round(centre.imag, 1),
            "text": "–" if value is None else f"{value:.{digits}f}",
            "name": f"{segment.number}: {segment.name}",
            "shade": round(0.05 + 0.4 * max(value or 0, 0) / most, 2),
        })  # fmt: skip
    return sectors


def ticks(low: float, high: float, most: int) -> list[float]:
    """At `most` this many round values from `low` to `high`."""
    power = 10 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= most)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
