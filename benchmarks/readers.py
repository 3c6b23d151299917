"""Each reader and writer of files, beside the usual way to do the same in Python.

    python benchmarks/readers.py

Times are milliseconds of CPU for each frame, on generated footage: the best of three passes, opening the file included.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np
import tifffile
from PIL import Image

from phitrack import metrics, scenes
from phitrack.io import PALETTE, open_source, read_labels, write_labels
from phitrack.io.video_writer import VideoWriter

SIZES = {"240p": ((240, 426), 40), "1080p": ((1080, 1920), 20), "4K": ((2160, 3840), 10)}
Row = tuple[str, float, str, float]


def cost(work: Callable[[], object], count: int) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return time.process_time() - began

    return 1000 * min(once() for _ in range(3)) / count


def encode(path: Path, images: list[np.ndarray], times: np.ndarray) -> Path:
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", 30, {"preset": "veryfast", "g": "30"})
        stream.height, stream.width = images[0].shape[:2]
        for image, tick in zip(images, times, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts = int(tick)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def read_all(path: Path) -> None:
    with open_source(path) as source:
        for _ in source:
            pass


def capture(path: Path) -> Iterator[np.ndarray]:
    video = cv2.VideoCapture(str(path))
    while (image := video.read()[1]) is not None:
        yield cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def videos(folder: Path, images: list[np.ndarray]) -> Iterator[Row]:
    images = (images + images[::-1]) * 3
    count, rng = len(images), np.random.default_rng(0)
    path = encode(folder / "clip.mp4", images, np.cumsum(rng.integers(1, 4, count)))
    yield (
        "H.264, in order",
        cost(lambda: read_all(path), count),
        "OpenCV",
        cost(lambda: all(map(len, capture(path))), count),
    )

    source, video, targets = open_source(path), cv2.VideoCapture(str(path)), rng.permutation(count)[:10].tolist()

    def jump(index: int) -> np.ndarray | None:
        video.set(cv2.CAP_PROP_POS_FRAMES, index)
        return video.read()[1]

    ours, theirs = [frame.image for frame in source], [image[..., ::-1] for image in capture(path)]
    wrong = sum(not np.array_equal(source[index].image, ours[index]) for index in targets)
    missed = sum(not np.array_equal(jump(index), theirs[index]) for index in targets)
    times = cost(lambda: [source[index] for index in targets], 10), cost(lambda: list(map(jump, targets)), 10)
    yield f"H.264, variable rate, a seek ({wrong} of 10 wrong)", times[0], f"OpenCV ({missed} of 10 wrong)", times[1]

    def write() -> None:
        with VideoWriter(folder / "ours.mp4", images[0].shape, 30) as writer:
            for image in images:
                writer.write(image)

    peer = cost(lambda: encode(folder / "peer.mp4", images, np.arange(count)), count)
    yield "Writing H.264", cost(write, count), "PyAV, x264 veryfast", peer


def stills(folder: Path, images: list[np.ndarray]) -> Iterator[Row]:
    for suffix in ("jpg", "png"):
        (frames := folder / suffix).mkdir()
        files = [str(frames / f"{index}.{suffix}") for index in range(len(images))]
        for file, image in zip(files, images, strict=True):
            cv2.imwrite(file, image)
        peer = cost(lambda files=files: all(len(cv2.imread(file, cv2.IMREAD_COLOR_RGB)) for file in files), len(files))
        yield f"A folder of {suffix.upper()}", cost(lambda frames=frames: read_all(frames), len(files)), "OpenCV", peer

    stack = folder / "stack.tif"
    tifffile.imwrite(stack, np.array([image[..., 1] for image in images], np.uint16) * 16, photometric="minisblack")

    def scaled() -> None:
        pages = tifffile.imread(stack)
        ((pages - pages.min()) * np.float32(255 / np.ptp(pages))).astype(np.uint8)

    ours = cost(lambda: read_all(stack), len(images))
    yield "A 16-bit TIFF stack, to 8 bits", ours, "tifffile and numpy", cost(scaled, len(images))


def masks(folder: Path, labels: np.ndarray) -> Iterator[Row]:
    def with_pillow() -> None:
        image = Image.fromarray(labels)
        image.putpalette(PALETTE.tobytes())
        image.save(folder / "peer.png", compress_level=1)

    yield "Writing a mask", cost(lambda: write_labels(folder / "ids.png", labels), 1), "Pillow", cost(with_pillow, 1)
    white = (labels > 0).astype(np.uint8) * 255
    for name in ("white.png", "white.jpg"):
        Image.fromarray(white).save(folder / name)
    for kind, name in (("A palette mask", "ids.png"), ("A 0/255 mask", "white.png"), ("A JPEG mask", "white.jpg")):
        peer = cost(lambda name=name: np.array(Image.open(folder / name)) > 127, 1)
        yield kind, cost(lambda name=name: read_labels(folder / name), 1), "Pillow and a threshold", peer

    truth, found = labels > 0, np.roll(labels > 0, 3, axis=1)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(0.008 * np.hypot(*labels.shape)) + 1,) * 2)
    peer = cost(lambda: [cv2.dilate(mask.view(np.uint8), disc) for mask in (found, truth)], 1)
    yield "All five scores", cost(lambda: metrics.score(found, truth), 1), "The two dilations of DAVIS's F", peer


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_known_args()
    cv2.setNumThreads(1)
    print("| Task | Size | phitrack, ms | Peer | Peer, ms |\n|---|---|---|---|---|")
    for size, (shape, count) in SIZES.items():
        scene = scenes.runner(frames=count, shape=shape)
        with tempfile.TemporaryDirectory() as name:
            folder, images = Path(name), scene.images
            for task, ours, peer, theirs in (
                *videos(folder, images),
                *stills(folder, images),
                *masks(folder, scene[0].labels),
            ):
                print(f"| {task} | {size} | {ours:.2f} | {peer} | {theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
