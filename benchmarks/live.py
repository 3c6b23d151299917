"""The live window on generated clips at 30 frames a second: from a picture's arrival until it is painted.

    python benchmarks/live.py [--seconds 5]     240p to 4K, 1 and 22 objects, and each feature at 720p
    python benchmarks/live.py --soak 10         one object at 720p for ten minutes, minute by minute

The baseline is a bare loop on the same capture thread, which steps the same tracker and shows it with OpenCV.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import psutil
from PySide6.QtTest import QTest

from phitrack.io import read_labels
from phitrack.live import LiveSession, Update, open_feed
from phitrack.live.capture import Capture, Shot
from phitrack.tracking import MultiTracker
from phitrack_apps.gui.application import application
from phitrack_apps.gui.live.window import LiveWindow
from screen import Case, Viewer, apart, need_display, until, wait
from tables import Race, print_races, print_table

FRAMES = 180  # whole turns of the scene, so that the clip loops smoothly
WEBCAM = Case(720, 1, FRAMES)
CASES = Case(240, 1, FRAMES), WEBCAM, Case(1080, 1, FRAMES), Case(2160, 1, FRAMES), Case(720, 22, FRAMES)
FEATURES = {"the same, learning a shape": "t", "with that model, blurred": "2", "with that model, recording": "1r"}
HEADER = "Median, ms", "99th percentile", "Frames/s", "Dropped", "Tracked", "MB"


class Figures(NamedTuple):
    median: float
    worst: float
    rate: float
    dropped: str
    tracked: str
    megabytes: int


class Meter:
    def __init__(self) -> None:
        self.samples: list[tuple[int, float, float, float]] = []

    def note(self, shot: Shot, results: dict) -> None:
        now = time.perf_counter()
        tracked = sum(result.status == "tracked" for result in results.values()) / max(len(results), 1)
        self.samples.append((shot.index, now, 1000 * (now - shot.captured), tracked))

    def figures(self) -> Figures:
        indices, times, latencies, tracked = np.transpose(self.samples)
        shares = (f"{share:.0%}" for share in (1 - len(indices) / (np.ptp(indices) + 1), tracked.mean()))
        megabytes = psutil.Process().memory_info().rss >> 20
        return Figures(*np.percentile(latencies, [50, 99]), 1 / np.diff(times).mean(), *shares, megabytes)


def boxes_in(folder: Path) -> list[tuple[float, ...]]:
    labels = read_labels(folder / "first.png")
    tight = [cv2.boundingRect((labels == label).view(np.uint8)) for label in range(1, labels.max() + 1)]
    return [(x - h / 20, y - h / 20, w + h / 10, h + h / 10) for x, y, w, h in tight]


def in_window(folder: Path, trials: dict[str, str], seconds: float) -> dict[str, Figures]:
    """Each trial presses its keys, and is then measured."""
    application()
    boxes, meter, figures = boxes_in(folder), Meter(), {}
    window = LiveWindow(LiveSession(open_feed(folder / "clip.mp4"), boxes=boxes, loop=True), LiveSession, folder)

    def note(update: Update) -> None:
        meter.note(update.shot, update.results)

    window.drawn.connect(note)
    window.show()
    window.activateWindow()
    until(lambda: window.update_shown and len(window.update_shown.results) == len(boxes))
    wait(1)
    for name, keys in trials.items():
        QTest.keyClicks(window.canvas, keys)
        meter.samples.clear()
        wait(seconds)
        figures[name] = meter.figures()
    window.close()
    return figures


def bare(folder: Path, seconds: float) -> Figures:
    application()
    viewer, meter, trackers = Viewer(), Meter(), MultiTracker(config="webcam")
    capture = Capture(open_feed(folder / "clip.mp4"), loop=True)
    QTest.qWaitForWindowExposed(viewer)
    capture.hold(True)
    capture.start()
    shot = capture.take(60)
    trackers.step(shot.image, shot.time, dict(enumerate(boxes_in(folder), 1)))
    capture.hold(False)
    began = time.perf_counter() + 1
    while time.perf_counter() < began + seconds:
        shot = capture.take(60)
        results = trackers.step(shot.image, shot.time)
        viewer.draw(shot.image, [line for result in results.values() for line in result.contours])
        if time.perf_counter() > began:
            meter.note(shot, results)
    capture.close()
    return meter.figures()


def compare(seconds: float) -> None:
    races, rows = [], []
    for case in CASES:
        with tempfile.TemporaryDirectory() as name:
            apart(case.film, folder := Path(name))
            trials = {str(case): ""} | (FEATURES if case == WEBCAM else {})
            ours, theirs = apart(in_window, folder, trials, seconds), apart(bare, folder, seconds)
        plain, peer = ours[str(case)], "Bare loop"
        races.append(Race("Latency", str(case), plain.median, peer, theirs.median))
        races.append(Race("Time between pictures", str(case), 1000 / plain.rate, peer, 1000 / theirs.rate))
        rows += [(trial, *figures) for trial, figures in ours.items()]
    print_races(sorted(races, key=lambda race: race.task))
    print_table(("Input", *HEADER), rows, 1)


def soak(minutes: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        apart(WEBCAM.film, Path(name))
        figures = in_window(Path(name), {str(minute + 1): "" for minute in range(minutes)}, 60)
    print_table(("Minute", *HEADER), ((minute, *each) for minute, each in figures.items()), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--soak", type=int, metavar="MINUTES")
    args = parser.parse_args()
    need_display()
    if args.soak:
        soak(args.soak)
    else:
        compare(args.seconds)


if __name__ == "__main__":
    main()
