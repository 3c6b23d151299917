"""The whole `track` command, with every output, beside a bare decode and re-encode of the same file.

    python benchmarks/pipeline.py

Times are by the clock and include start-up, so run it on an idle machine. It needs Linux or macOS.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from phitrack import scenes
from phitrack.io import write_labels
from phitrack.io.video_writer import VideoWriter
from tables import PHITRACK, print_table

CASES = (  # The frame's shape, the number of objects and the number of frames.
    ((480, 854), 1, 300),
    ((480, 854), 1, 3000),
    ((1080, 1920), 1, 300),
    ((1080, 1920), 22, 100),
    ((2160, 3840), 1, 100),
)
TRANSCODE = """import sys, av
with av.open(sys.argv[1]) as old, av.open(sys.argv[2], "w") as new:
    stream = new.add_stream("libx264", 30, {"preset": "veryfast"})
    stream.width, stream.height = old.streams.video[0].width, old.streams.video[0].height
    for frame in old.decode(video=0):
        new.mux(stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"), "rgb24")))
    new.mux(stream.encode())"""
# A child's peak memory starts at its parent's, so a small process starts the command.
LAUNCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))"""


def make_clip(folder: Path, shape: tuple[int, int], objects: int, frames: int) -> tuple[Path, Path]:
    """A generated scene played to and fro, and its first mask."""
    length = min(frames, 40)
    scene = scenes.runner(frames=length, shape=shape) if objects == 1 else scenes.match(objects, length, shape)
    images = scene.images
    with VideoWriter(folder / "clip.mp4", shape, 30, crf=21) as video:
        for index in range(frames):
            video.write((images + images[::-1])[index % (2 * length)])
    write_labels(folder / "first.png", scene[0].labels)
    return folder / "clip.mp4", folder / "first.png"


def measure(*command: object) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    began = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-Sc", LAUNCHER, *map(str, command)])
    return time.perf_counter() - began, float(peak)


def main() -> None:
    rows = []
    for shape, objects, frames in CASES:
        with tempfile.TemporaryDirectory() as name:
            clip, mask = make_clip(folder := Path(name), shape, objects, frames)
            track = (PHITRACK, "track", clip, "--init", mask, "--out", folder / "run", "--force")
            measure(*track, "--end", 2)  # Compiles the kernels, if this is the first run.
            seconds, peak = measure(*track)
            bare, _ = measure(sys.executable, "-c", TRANSCODE, clip, folder / "copy.mp4")
        rows.append(
            (f"{shape[0]}p", objects, frames, seconds, round(frames / seconds), round(peak), bare, seconds / bare)
        )
    header = "Size", "Objects", "Frames", "`track`, s", "Frames/s", "Peak MB", "Re-encoding, s", "Ratio"
    print_table(header, rows, digits=1)


if __name__ == "__main__":
    main()
