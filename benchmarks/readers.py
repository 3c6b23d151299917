"""Reading video in order, by seeks and backward, beside OpenCV.

    python benchmarks/readers.py

Times are milliseconds of CPU for each frame, on generated footage: the best of up to three passes.
"""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from phitrack import scenes
from phitrack.io import open_source
from phitrack.tracking.clips import TwoWayReader
from tables import Race, cpu_ms, print_races

SIZES = {"240p": ((240, 426), 64), "1080p": ((1080, 1920), 16)}  # With the frames that phitrack holds in memory.
FRAMES = 240


def drain(items: Iterable[object]) -> None:
    deque(items, maxlen=0)


def read_all(path: Path) -> None:
    with open_source(path) as source:
        drain(source)


def read_backward(path: Path) -> None:
    with open_source(path) as source:
        drain(TwoWayReader(source).backward(0, len(source)))


def encode(path: Path, images: list[np.ndarray], ticks: Iterable[int], gop: int) -> Path:
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 25, {"preset": "veryfast", "g": str(gop)})
        stream.height, stream.width = images[0].shape[:2]
        for image, tick in zip(images, ticks, strict=False):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts = int(tick)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def capture(path: Path, start: int = 0, stop: int = 2**31) -> Iterator[np.ndarray]:
    video = cv2.VideoCapture(str(path))
    if start:
        video.set(cv2.CAP_PROP_POS_FRAMES, start)
    for _ in range(start, stop):
        if (image := video.read()[1]) is None:
            return
        yield cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def races(size: str, folder: Path) -> Iterator[Race]:
    (shape, held), rng = SIZES[size], np.random.default_rng(0)
    images = scenes.runner(frames=12, shape=shape).images
    images = ((images + images[::-1]) * FRAMES)[:FRAMES]
    path = encode(folder / "clip.mp4", images, np.cumsum(rng.integers(1, 4, FRAMES)), gop=30)
    ours, theirs = cpu_ms(lambda: read_all(path), FRAMES), cpu_ms(lambda: drain(capture(path)), FRAMES)
    yield Race("In order", size, ours, "OpenCV", theirs)

    source, video, targets = open_source(path), cv2.VideoCapture(str(path)), rng.permutation(FRAMES)[:6].tolist()

    def jump(index: int) -> np.ndarray:
        video.set(cv2.CAP_PROP_POS_FRAMES, index)
        return cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2RGB)

    wrong = sum(not np.array_equal(source[n].image, image) for n, _, image in open_source(path) if n in targets)
    missed = sum(not np.array_equal(jump(n), image) for n, image in enumerate(capture(path)) if n in targets)
    ours, theirs = (cpu_ms(lambda seek=seek: drain(map(seek, targets)), 6) for seek in (source.raw, jump))
    yield Race(f"A seek at a variable rate ({wrong} of 6 wrong)", size, ours, f"OpenCV ({missed} of 6 wrong)", theirs)

    def by_stretches() -> None:
        for stop in range(FRAMES, 0, -held):
            list(capture(long, max(stop - held, 0), stop))

    long = encode(folder / "long.mp4", images, range(FRAMES), gop=FRAMES)
    ours, theirs = cpu_ms(lambda: read_backward(long), FRAMES), cpu_ms(by_stretches, FRAMES, passes=1)
    yield Race("Backward, with one keyframe", size, ours, "OpenCV, a stretch at a time", theirs)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        print_races(race for size in SIZES for race in races(size, Path(scratch)))
