"""Peers that need an environment of their own."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np


def csrt_ms(frames: Sequence[np.ndarray], mask: np.ndarray) -> float:
    """Milliseconds of CPU a frame for OpenCV's CSRT, from the box of the first frame's mask."""
    uv = ["uv", "run", "--quiet", "--isolated", "--no-project", "--with", "opencv-contrib-python-headless"]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "clip.npz"), frames=frames, mask=mask)
        script = Path(__file__).resolve().with_name("csrt.py")
        return float(subprocess.check_output([*uv, "python", script, "clip.npz"], cwd=folder))
