"""The live window on generated clips at 30 frames a second: from a picture's arrival until it is painted.

python benchmarks/live.py [--seconds 5]     240p to 4K, 1 and 22 objects, and each feature at 720p
python benchmarks/live.py --soak 10         one object at 720p for ten minutes, minute by minute
python benchmarks/live.py --data DIR        instead, the accuracy of live tracking on real clips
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

from footage import find_clips, read_clip
from phitrack import scenes
from phitrack.io import read_labels
from phitrack.live import LiveSession, Update, open_feed
from phitrack.live.capture import LivePicture
from phitrack.metrics import jaccard
from phitrack_apps.gui.application import application
from phitrack_apps.gui.live.window import LiveWindow
from screen import Case, apart, need_display, until, wait
from tables import print_table

FRAMES = 180  # whole turns of the scene, so that the clip loops smoothly
WEBCAM = Case(720, 1, FRAMES)
CASES = (
    *((Case(height, 1, FRAMES), "webcam") for height in (240, 720, 1080, 2160)),
    (WEBCAM, "fast"),
    *((Case(1080, 22, FRAMES), config) for config in ("fast", "soccer")),
)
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

    def note(self, shot: LivePicture, results: dict) -> None:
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


def in_window(folder: Path, config: str, trials: dict[str, str], seconds: float) -> dict[str, Figures]:
    """Each trial presses its keys, and is then measured."""
    application()
    boxes, meter, figures = boxes_in(folder), Meter(), {}
    window = LiveWindow(
        LiveSession(open_feed(folder / "clip.mp4"), None, config, boxes, loop=True), LiveSession, folder
    )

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


def latencies(seconds: float, cases: list[int]) -> None:
    rows = []
    for case, config in (CASES[index] for index in cases):
        with tempfile.TemporaryDirectory() as name:
            apart(case.film, folder := Path(name))
            trials = {f"{case}, `{config}`": ""} | (FEATURES if (case, config) == (WEBCAM, "webcam") else {})
            rows += [(trial, *figures) for trial, figures in apart(in_window, folder, config, trials, seconds).items()]
    print_table(("Input", *HEADER), rows, 1)


def accuracy(data: Path) -> None:
    """Every third clip is played at its own pace, from a box. A dropped picture is scored by the outline before it."""
    rows = []
    for config in ("fast", "webcam", "default"):
        scores, lags = [], []
        for _, video, masks in list(find_clips(data))[::3]:
            images, truth = read_clip(video, masks)
            session, shown = LiveSession(open_feed(video), None, config, [scenes.Still(images[0], truth[0]).box]), {}
            for update in session.updates():
                shown[update.shot.index] = update.results[1]
                lags.append(1000 * (time.perf_counter() - update.shot.captured))
            latest = (max(index for index in shown if index <= frame) for frame in range(len(truth)))
            scores.append(
                np.mean([jaccard(shown[index].mask, mask) for index, mask in zip(latest, truth, strict=True)])
            )
        rows.append((f"`{config}`", np.mean(scores), f"{np.median(lags):.1f}"))
    print_table((f"{len(scores)} DAVIS clips, live", "J", "Median lag without a window, ms"), rows)


def soak(minutes: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        apart(WEBCAM.film, Path(name))
        figures = in_window(Path(name), "webcam", {str(minute + 1): "" for minute in range(minutes)}, 60)
    print_table(("Minute", *HEADER), ((minute, *each) for minute, each in figures.items()), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--soak", type=int, metavar="MINUTES")
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(CASES)), metavar="INDEX")
    parser.add_argument("--data", type=Path)
    args = parser.parse_args()
    if args.data:
        accuracy(args.data)
        return
    need_display()
    if args.soak:
        soak(args.soak)
    else:
        latencies(args.seconds, args.cases)


if __name__ == "__main__":
    main()
