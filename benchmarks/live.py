"""The live window at 720p and 30 frames a second: from a picture's arrival to its drawn contour.

python benchmarks/live.py [--seconds 20]     each feature in turn, beside the window with no object
python benchmarks/live.py --soak 10          one object for ten minutes, minute by minute
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from phitrack import scenes
from phitrack.io.video_writer import VideoWriter
from phitrack.live import LiveSession, open_feed
from phitrack_apps.gui.application import application
from phitrack_apps.gui.live.window import LiveWindow
from screen import need_display, wait

HEADER = (
    "| Median (ms) | 99th percentile (ms) | Frames / s | Dropped | Tracked | Memory (MB) | Load |\n" + "|---" * 8 + "|"
)


class Trial:
    """A real window on a looping generated clip, which the real capture thread decodes."""

    def __init__(self, clip: Path, boxes: list) -> None:
        self.session = LiveSession(open_feed(clip, fps=30), boxes=boxes, loop=True)
        self.window = LiveWindow(self.session, LiveSession, clip.parent)
        self._samples = []
        self.window.drawn.connect(self._note)
        self.window.show()
        while not (self.session.ready and self._samples):
            wait(0.2)
        wait(1)

    def _note(self, update) -> None:
        tracked = any(result.status == "tracked" for result in update.results.values())
        self._samples.append((update.shot.index, 1000 * (time.perf_counter() - update.shot.captured), tracked))

    def report(self, name: str, seconds: float) -> None:
        self._samples = []
        wait(seconds)
        indices, latencies, tracked = np.transpose(self._samples)
        dropped = 1 - len(indices) / (np.ptp(indices) + 1)
        median, worst = np.percentile(latencies, [50, 99])
        memory = psutil.Process().memory_info().rss / 2**20
        rate = len(indices) / seconds
        figures = f"{median:.1f} | {worst:.1f} | {rate:.1f} | {dropped:.1%} | {tracked.mean():.0%} | {memory:.0f}"
        print(f"| {name} | {figures} | {os.getloadavg()[0]:.1f} |", flush=True)


def features(clip: Path, box: tuple, seconds: float) -> None:
    print("| Case " + HEADER)
    trial = Trial(clip, [])
    trial.report("No object (baseline)", seconds)
    trial.window.close()
    trial = Trial(clip, [box])
    window = trial.window
    trial.report("One object", seconds)
    window.objects.teach.trigger()
    trial.report("Learning a shape, then tracking with it", seconds)
    window.canvas.backdrops.actions()[1].trigger()
    trial.report("With the model, background blurred", seconds)
    window.canvas.backdrops.actions()[0].trigger()
    window.record.trigger()
    trial.report("With the model, recording", seconds)
    window.close()


def soak(clip: Path, box: tuple, minutes: int) -> None:
    print("| Minute " + HEADER)
    trial = Trial(clip, [box])
    for minute in range(minutes):
        trial.report(str(minute + 1), 60)
    trial.window.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--soak", type=int, metavar="MINUTES")
    args = parser.parse_args()
    need_display()
    application()
    with tempfile.TemporaryDirectory() as scratch:
        scene, clip = scenes.runner(frames=120, shape=(720, 1280), exposure=0.3), Path(scratch) / "runner.mp4"
        with VideoWriter(clip, scene.shape, 30) as video:
            for frame in (*range(len(scene) - 1), *range(len(scene) - 1, 0, -1)):  # there and back, to loop smoothly
                video.write(scene[frame].image)
        x, y, width, height = cv2.boundingRect(scene[0].labels)
        box = x - 10, y - 10, width + 20, height + 20
        if args.soak:
            soak(clip, box, args.soak)
        else:
            features(clip, box, args.seconds)


if __name__ == "__main__":
    main()
