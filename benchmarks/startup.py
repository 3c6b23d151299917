"""How long the command takes to get going, by the clock: the best of five runs.

python benchmarks/startup.py
"""

import os
import sys
import tempfile
from pathlib import Path

from tables import PHITRACK, clock_seconds, print_table

VIDEOS = Path(__file__).resolve().parents[1] / "videos"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        track = PHITRACK, "track", VIDEOS / "runner.mp4", "--init", VIDEOS / "runner.png", "--out", f"{scratch}/run"
        commands = {
            "`phitrack --help`": (PHITRACK, "--help"),
            "`phitrack track`, 2 frames of 240p, `fast`": (*track, "--force", "--end", 1, "--config", "fast"),
            "The same with `default`, which loads the network": (*track, "--force", "--end", 1),
            "Baseline: importing OpenCV, PyAV and numba": (sys.executable, "-c", "import cv2, av, numba"),
        }
        rows = [(name, clock_seconds(*command, passes=5)) for name, command in commands.items()]
        first = clock_seconds(
            *track, "--force", "--end", 1, "--config", "fast", env=os.environ | {"NUMBA_CACHE_DIR": scratch}
        )
        rows.append(("The first `track`, which compiles", first))
        print_table(("", "Seconds"), rows, digits=2)
