"""Periods and speeds from tracked outlines: on generated runners, where they are exact, and on the DAVIS clips.

python benchmarks/cycles.py [DATA] [--config PRESET]
"""

import argparse
import tempfile
from pathlib import Path

import phitrack
from phitrack import scenes
from phitrack.analysis import Subject
from phitrack.io import write_labels
from phitrack.scenes.scene import FPS
from phitrack.scenes.soccer import GAIT_FRAMES, PACE
from tables import print_table

HEIGHT = 120
SCENES = {"in the open": None, "behind a post": "post", "behind a board": "board"}


def measure(video: Path, init: Path, config: str) -> Subject:
    with tempfile.TemporaryDirectory() as folder:
        quiet = ["outputs.overlay=false", "outputs.plot=false"]
        return phitrack.analyse(phitrack.track(video, folder, init=init, config=config, overrides=quiet)).subjects[0]


def generated(config: str) -> None:
    rows = []
    for name, obstacle in SCENES.items():
        with tempfile.TemporaryDirectory() as folder:
            scene = scenes.runner(height=HEIGHT, obstacle=obstacle)
            scene.save(video := Path(folder, "clip.mp4"))
            write_labels(init := Path(folder, "first.png"), scene[0].labels)
            subject = measure(video, init, config)
        period = subject.cycle and 100 * (subject.cycle.period_s * FPS / (GAIT_FRAMES / 2) - 1)
        speed = subject.motion and 100 * (subject.motion.mean_speed / (PACE * HEIGHT * FPS) - 1)
        rows.append((name, period, subject.cycle and subject.cycle.strength, speed))
    print_table(("Runner", "Period's error, %", "Strength", "Speed's error, %"), rows, digits=2)


def real(data: Path, config: str) -> None:
    def period(clip: Path, init: str) -> str:
        cycle = measure(clip / "video.mp4", clip / init, config).cycle
        return f"{cycle.period_s:.3f} s ({cycle.strength:.2f})" if cycle else "none"

    clips = sorted((data / "davis").iterdir())
    rows = [(clip.name, period(clip, "masks"), period(clip, "masks/00000.png")) for clip in clips]
    print_table(("Clip", "From the true masks", "Tracked"), [row for row in rows if {*row[1:]} != {"none"}])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--config", default="fast")
    arguments = parser.parse_args()
    generated(arguments.config)
    if arguments.data:
        real(arguments.data, arguments.config)
