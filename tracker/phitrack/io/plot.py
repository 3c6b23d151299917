"""Pose, λ and confidence over time. Drawn directly: importing matplotlib takes longer than tracking a short clip."""

import math
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from phitrack.io.overlay import colour_of
from phitrack.io.rows import Row
from phitrack.sampling import EvenSample

_TITLES = ("x (px)", "y (px)", "scale", "angle (°)", "λ₁ (σ)", "λ₂ (σ)", "λ₃ (σ)", "confidence")
_PANEL, _MARGIN, _GAP, _TOP = (500, 130), 64, 44, 40
_INK, _GRID = (60, 60, 60), (228, 228, 228)
_MAX_POINTS = 4000


class ShapePlot:
    """Collects rows, thinning them evenly on a long run so that memory stays flat."""

    def __init__(self) -> None:
        self._points: dict[int, EvenSample[list[float]]] = defaultdict(lambda: EvenSample(_MAX_POINTS))

    def add(self, row: Row) -> None:
        values = [*row.pose.array[:4], *row.coefficients[:3]] if row.pose else []
        self._points[row.label].add([row.time, *values, *[math.nan] * (7 - len(values)), row.confidence])

    def save(self, path: Path) -> None:
        series = {label: np.array(points.items) for label, points in sorted(self._points.items())}
        everything = np.concatenate(list(series.values()))
        (width, height), legend_rows = _PANEL, math.ceil(len(series) / 12)
        top = _TOP + 22 * legend_rows
        canvas = np.full((top + 4 * (height + _GAP) + 4, 2 * (width + _MARGIN) + 24, 3), 255, np.uint8)
        texts: list[tuple[float, float, str, str]] = []
        times = _span(everything[:, 0], 0)
        for index, title in enumerate(_TITLES):
            x, y = _MARGIN + index // 4 * (width + _MARGIN), top + index % 4 * (height + _GAP)
            values = (-0.05, 1.05) if title == "confidence" else _span(everything[:, index + 1], 0.06)
            panel = canvas[y : y + height + 1, x : x + width + 1]
            texts += [(x + dx, y + dy, text, anchor) for dx, dy, text, anchor in _draw_axes(panel, times, values)]
            texts.append((x, y - 5, title, "ls"))
            if index % 4 == 3:
                texts.append((x + width / 2, y + height + 24, "time (s)", "mt"))
            for label, points in series.items():
                across, down = np.interp(points[:, 0], times, (0, width)), points[:, index + 1]
                _draw_curve(panel, np.column_stack((across, np.interp(down, values, (height, 0)))), label)
        for place, label in enumerate(series):
            x, y = _MARGIN + place % 12 * 90, 20 + place // 12 * 22
            cv2.line(canvas, (x, y), (x + 12, y), _line_colour(label), 3)
            texts.append((x + 18, y, f"object {label}", "lm"))
        picture = Image.fromarray(canvas)
        pen, font = ImageDraw.Draw(picture), _font()
        for left, line, text, anchor in texts:
            pen.text((left, line), text, _INK, font, anchor)
        picture.save(path, compress_level=2)


def _font() -> ImageFont.FreeTypeFont:
    """matplotlib's font, which has Greek letters, found without importing it."""
    package = find_spec("matplotlib")
    assert package and package.origin
    file = Path(package.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans.ttf"
    return ImageFont.truetype(file, 12, layout_engine=ImageFont.Layout.BASIC)


def _span(values: np.ndarray, margin: float) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    pad = margin * (high - low) if high - low > 1e-6 else 1.0
    return low - pad, high + pad


def ticks(low: float, high: float, most: int) -> list[float]:
    """Round values between two bounds."""
    power = 10 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= most)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _draw_axes(
    panel: np.ndarray, times: tuple[float, float], values: tuple[float, float]
) -> list[tuple[float, float, str, str]]:
    """Draw the grid, and give its numbers with their places and anchors."""
    (width, height), numbers = _PANEL, []
    for tick in ticks(*times, 9):
        x = round(np.interp(tick, times, (0, width)))
        panel[:, x] = _GRID
        numbers.append((float(x), height + 6.0, f"{tick:g}", "mt"))
    for tick in ticks(*values, 5):
        y = round(np.interp(tick, values, (height, 0)))
        panel[y] = _GRID
        numbers.append((-6.0, float(y), f"{tick:g}", "rm"))
    panel[-1] = panel[:, 0] = _INK
    return numbers


def _line_colour(label: int) -> list[int]:
    return [round(0.85 * value) for value in colour_of(label)]  # Darker, to show on white.


def _draw_curve(panel: np.ndarray, points: np.ndarray, label: int) -> None:
    """A line with gaps where the object has no value."""
    known = np.flatnonzero(np.isfinite(points[:, 1]))
    stretches = [stretch for stretch in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(stretch)]
    lines = [np.rint(16 * points[[*stretch, stretch[-1]]]).astype(np.int32) for stretch in stretches]
    cv2.polylines(panel, lines, False, _line_colour(label), 1, cv2.LINE_AA, 4)
