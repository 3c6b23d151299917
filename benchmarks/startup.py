"""How long the command takes to get going, by the clock: the best of five runs.

python benchmarks/startup.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tables import print_table

VIDEOS = Path(__file__).resolve().parents[1] / "videos"
PHITRACK = Path(sys.executable).with_name("phitrack")


def seconds(*command: object, **environment: str) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True, env=os.environ | environment)
    return time.perf_counter() - began


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        track = PHITRACK, "track", VIDEOS / "runner.mp4", "--init", VIDEOS / "runner.png", "--out", f"{scratch}/run"
        commands = {
            "`phitrack --help`": (PHITRACK, "--help"),
            "`phitrack track`, 40 frames of 240p": (*track, "--force"),
            "Baseline: importing OpenCV, PyAV and numba": (sys.executable, "-c", "import cv2, av, numba"),
        }
        rows = [(name, min(seconds(*command) for _ in range(5))) for name, command in commands.items()]
        rows.append(("The first `track`, which compiles", seconds(*track, "--force", NUMBA_CACHE_DIR=scratch)))
        print_table(("", "Seconds"), rows, digits=2)
