"""Kill `track` at random moments, resume it, and compare the results with those of an unbroken run.

    python benchmarks/kills.py [--kills 20]

The moments are spread from just before the first frame to the writing of the last file.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from pipeline import make_clip
from tables import PHITRACK, print_table

FRAMES = 240


def results(out: Path, pattern: str) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in out.glob(pattern)}


def start(command: list, out: Path) -> subprocess.Popen:
    """Start a run, and wait until it has claimed its folder: before that, a kill leaves nothing to resume."""
    process = subprocess.Popen([*command, out], stdout=subprocess.DEVNULL)
    while not out.exists() and process.poll() is None:
        time.sleep(0.005)
    return process


def stage(out: Path) -> str:
    if not (out / "run.json").exists():
        return "before the first frame"
    if json.loads((out / "run.json").read_text())["complete"]:
        return "after the end"
    return "while tracking" if len(results(out, "masks/[0-9]*")) < FRAMES else "while finishing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    kills, rng = parser.parse_args().kills, random.Random(0)
    stages, same = Counter[str](), Counter[tuple[str, str]]()
    patterns = {"masks": "masks/*", "rows": "shape.csv", "overlay": "overlay.mp4"}
    with tempfile.TemporaryDirectory() as name:
        clip, mask = make_clip(folder := Path(name), (360, 640), 3, FRAMES)
        command = [PHITRACK, "track", clip, "--init", mask, "--set=outputs.checkpoint_frames=25", "--resume", "--out"]
        subprocess.run([*command, folder / "warm", "--end", "2"], check=True, stdout=subprocess.DEVNULL)
        process, began = start(command, folder / "unbroken"), time.perf_counter()
        assert process.wait() == 0
        seconds, attempt = time.perf_counter() - began, 0
        while stages.total() < kills:
            process = start(command, out := folder / str(attempt := attempt + 1))
            time.sleep(rng.uniform(0, seconds))
            process.kill()
            process.wait()
            if (moment := stage(out)) == "after the end":
                continue
            stages[moment] += 1
            subprocess.run([*command, out], check=True, stdout=subprocess.DEVNULL)
            for kind, pattern in patterns.items():
                same[moment, kind] += results(out, pattern) == results(folder / "unbroken", pattern)
    rows = [(moment, count, *(same[moment, kind] for kind in patterns)) for moment, count in stages.most_common()]
    print_table(("Killed", "Kills", "Same masks", "Same `shape.csv`", "Same overlay"), rows)


if __name__ == "__main__":
    main()
