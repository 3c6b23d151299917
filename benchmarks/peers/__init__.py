"""What users would run in phitrack's place."""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
SCRIPTS = (sys.executable, HERE / "scripts.py")
CSRT = (
    *("uv", "run", "--quiet", "--isolated", "--no-project", "--with", "opencv-contrib-python-headless"),
    *("python", HERE / "csrt.py"),
)


def csrt_ms(frames: Sequence[np.ndarray], labels: np.ndarray) -> float:
    """Milliseconds of CPU a frame for OpenCV's CSRT, from the box of each object in the first frame."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "clip.npz"), frames=frames, labels=labels)
        return float(subprocess.check_output([*CSRT, "clip.npz"], cwd=folder))
