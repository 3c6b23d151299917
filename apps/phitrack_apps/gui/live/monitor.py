"""The live window's gauges: frame rate, latency and dropped frames, and scrolling plots of one object."""

import time
from collections import deque
from dataclasses import asdict
from itertools import cycle

import numpy as np
from PySide6.QtWidgets import QWidget

from phitrack.live import Update
from phitrack.tracking import Result
from phitrack_apps.gui.widgets.controls import Figure, row
from phitrack_apps.gui.widgets.plots import LAMBDAS, PlotRow

HISTORY_S = 8.0
RECENT_FRAMES = 60
GAUGE_PERIOD_S = 0.5


class Gauges(QWidget):
    """Measured where the user sees it: when a picture has been painted."""

    def __init__(self) -> None:
        super().__init__()
        self.rate, self.latency, self.dropped = Figure("Frames / s"), Figure("Latency"), Figure("Dropped")
        self.latency.setToolTip("From a picture's arrival to its drawn contour")
        self.setLayout(row(self.rate, self.latency, self.dropped))
        self.reset()

    def reset(self) -> None:
        """Begin again, for another source."""
        self._recent: deque[tuple[float, float]] = deque(maxlen=RECENT_FRAMES)
        self._drawn, self._shown_at = 0, 0.0
        for figure in (self.rate, self.latency, self.dropped):
            figure.set(None, "")

    def note_drawn(self, update: Update) -> None:
        """Count an `update` that has just been painted."""
        now = time.perf_counter()
        self._drawn += 1
        self._recent.append((now, now - update.shot.captured))
        if len(self._recent) > 1 and now - self._shown_at > GAUGE_PERIOD_S:
            self._shown_at = now
            times, latencies = np.transpose(self._recent)
            self.rate.set(1 / np.diff(times).mean(), "{:.0f}")
            self.latency.set(1000 * float(np.median(latencies)), "{:.0f} ms")
            self.dropped.set(update.shot.index + 1 - self._drawn, "{:,}")

    def note_silence(self) -> None:
        """Show that no pictures come."""
        self._recent.clear()
        self.rate.set(0, "{}")
        self.latency.set(None, "")


class History(PlotRow):
    """The last few seconds. One plot is redrawn per picture, so that no picture waits for them all."""

    def __init__(self) -> None:
        super().__init__("Confidence", "confidence")
        self.set_x_range(-HISTORY_S, 0)
        self.plots["Confidence"].fix_y_range(0, 1)
        for plot in self.plots.values():
            plot.axes.getAxis("bottom").setTicks([[(-seconds, f"−{seconds} s") for seconds in (6, 4, 2)]])
        self._names = ("time", *(name for plot in self.plots.values() for name in plot.curves))
        self._samples: deque[np.ndarray] = deque()
        self._label: int | None = None
        self._turns = cycle(self.plots.values())

    def clear(self) -> None:
        """Empty the plots."""
        self._samples.clear()
        self.show_series(np.zeros(1), {})

    def add(self, now: float, label: int | None, result: Result | None) -> None:
        """Add the `result` of the object `label` at the time `now`. Another object's history is dropped."""
        if label != self._label:
            self._label = label
            self.clear()
        values = {"time": now, "confidence": result.confidence if result else np.nan}
        if result and not result.outline.is_empty:
            values |= asdict(result.pose) | dict(zip(LAMBDAS, result.coefficients, strict=False))
        self._samples.append(np.array([values.get(name, np.nan) for name in self._names]))
        while self._samples[0][0] < now - HISTORY_S:
            self._samples.popleft()

    def draw_next(self) -> None:
        """Redraw the plot whose turn it is."""
        if self._samples and self.isVisible():
            series = dict(zip(self._names, np.array(self._samples).T, strict=True))
            next(self._turns).show_series(series["time"] - series["time"][-1], series)
