"""Each reader and writer of files, beside the quickest usual way to do the same in Python.

    python benchmarks/readers.py [--sizes 240p 4K] [--only videos masks]

Times are milliseconds for each frame, on generated footage: the best of a few passes, opening the file included.
They are of CPU, but in the second table, which repeats by the clock the readers that use threads.
"""

import argparse
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import nibabel
import numpy as np
import pydicom
import tifffile
from PIL import Image
from scipy.spatial.distance import directed_hausdorff

from phitrack import metrics, scenes
from phitrack.io import PALETTE, open_source, read_labels, write_labels
from phitrack.io.medical import read_study
from phitrack.io.video_writer import VideoWriter
from phitrack.scenes.heart import Heart
from phitrack.tracking.clips import TwoWayReader
from tables import Race, cpu_ms, print_races

SIZES = {"240p": ((240, 426), 40), "1080p": ((1080, 1920), 12), "4K": ((2160, 3840), 6)}
HEARTS = {"240p": Heart(slices=8, phases=20, size=256), "1080p": Heart(slices=1, phases=30, size=1024)}


class Footage(NamedTuple):
    size: str
    folder: Path
    images: list[np.ndarray]
    labels: np.ndarray


class Job(NamedTuple):
    task: str
    ours: Callable[[], object]
    peer: str
    theirs: Callable[[], object]
    count: int = 1
    threaded: bool = False
    input: str = ""


def drain(items: Iterable[object]) -> None:
    deque(items, maxlen=0)


def read_all(path: Path) -> None:
    with open_source(path) as source:
        drain(source)


def read_backward(path: Path) -> None:
    with open_source(path) as source:
        drain(TwoWayReader(source).backward(0, len(source)))


def encode(path: Path, images: list[np.ndarray], ticks: Iterable[int], preset: str = "veryfast", gop: int = 30) -> Path:
    with av.open(str(path), "w") as file:
        gif = path.suffix == ".gif"
        stream = file.add_stream("gif" if gif else "libx264", 25, {} if gif else {"preset": preset, "g": str(gop)})
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt = "rgb8" if gif else "yuv420p"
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


def videos(footage: Footage) -> Iterator[Job]:
    images, folder, rng = (footage.images + footage.images[::-1]) * 5, footage.folder, np.random.default_rng(0)
    path = encode(folder / "clip.mp4", images, np.cumsum(rng.integers(1, 4, count := len(images))))
    yield Job("H.264, in order", partial(read_all, path), "OpenCV", lambda: drain(capture(path)), count, True)

    source, video, targets = open_source(path), cv2.VideoCapture(str(path)), rng.permutation(count)[:6].tolist()

    def jump(index: int) -> np.ndarray:
        video.set(cv2.CAP_PROP_POS_FRAMES, index)
        return cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2RGB)

    wrong = sum(not np.array_equal(source[n].image, image) for n, _, image in open_source(path) if n in targets)
    missed = sum(not np.array_equal(jump(n), image) for n, image in enumerate(capture(path)) if n in targets)
    yield Job(
        f"H.264 at a variable rate, a seek ({wrong} of 6 wrong)",
        lambda: [source[index] for index in targets],
        f"OpenCV ({missed} of 6 wrong)",
        lambda: list(map(jump, targets)),
        len(targets),
    )

    def write() -> None:
        with VideoWriter(folder / "ours.mp4", images[0].shape, 30) as writer:
            drain(map(writer.write, few))

    few = images[: count // 5]
    peer = partial(encode, folder / "peer.mp4", few, range(count))
    yield Job("Writing H.264", write, "PyAV, x264 veryfast", peer, len(few))


def backward(footage: Footage) -> Iterator[Job]:
    """One keyframe. The peer seeks to each stretch of as many frames as phitrack holds in memory."""

    def stretches(path: Path, count: int, held: int) -> None:
        for stop in range(count, 0, -held):
            list(capture(path, max(stop - held, 0), stop))

    for count, held in {"240p": [(250, 64), (1000, 64)], "1080p": [(250, 16)]}.get(footage.size, []):
        images = ((footage.images + footage.images[::-1]) * count)[:count]
        path = encode(footage.folder / "long.mp4", images, range(count), gop=count)
        task, given = "H.264 with one keyframe, backward", f"{footage.size}, {count} frames"
        peer = partial(stretches, path, count, held)
        yield Job(task, partial(read_backward, path), "OpenCV, by stretches", peer, count, input=given)


def folders(footage: Footage) -> Iterator[Job]:
    def with_opencv(files: list[str]) -> None:
        drain(cv2.imread(file, cv2.IMREAD_COLOR_RGB) for file in files)

    for name, suffix in (("JPEG", "jpg"), ("PNG", "png")):
        (frames := footage.folder / suffix).mkdir()
        files = [str(frames / f"{index}.{suffix}") for index in range(len(footage.images))]
        drain(map(cv2.imwrite, files, footage.images))
        peer = partial(with_opencv, files)
        yield Job(f"A folder of {name}", partial(read_all, frames), "OpenCV", peer, len(files), True)


def stacks(footage: Footage) -> Iterator[Job]:
    stack, images = footage.folder / "stack.tif", footage.images * 4
    tifffile.imwrite(stack, np.array([image[..., 1] for image in images], np.uint16) * 16, photometric="minisblack")
    peer = "tifffile and numpy"
    yield Job(
        "A 16-bit TIFF stack", partial(read_all, stack), peer, lambda: scaled(tifffile.imread(stack)), len(images)
    )


def scaled(frames: np.ndarray) -> None:
    low, gain = frames.min(), np.float32(255 / np.ptp(frames))
    drain(((frame - low) * gain).astype(np.uint8) for frame in frames)


def animations(footage: Footage) -> Iterator[Job]:
    def at_once() -> None:
        drain(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB) for frame in cv2.imreadanimation(str(webp))[1].frames)

    if footage.size == "4K":
        return
    images = footage.images
    gif, webp = encode(footage.folder / "a.gif", images * 2, range(999)), footage.folder / "a.webp"
    yield Job("A GIF", partial(read_all, gif), "OpenCV", lambda: drain(capture(gif)), 2 * len(images))
    first, *rest = map(Image.fromarray, images)
    first.save(webp, save_all=True, append_images=rest, duration=40, method=0)
    yield Job("An animated WebP", partial(read_all, webp), "OpenCV, all in memory", at_once, len(images))


def medical(footage: Footage) -> Iterator[Job]:
    def with_pydicom() -> np.ndarray:
        files = [pydicom.dcmread(file) for file in (footage.folder / "dicom").rglob("*.dcm")]
        normal = np.cross(*np.reshape(files[0].ImageOrientationPatient, (2, 3)))
        files.sort(key=lambda file: (normal @ file.ImagePositionPatient, file.TriggerTime))
        return np.stack([file.pixel_array for file in files])

    if (heart := HEARTS.get(footage.size)) is None:
        return
    heart.save(footage.folder / "dicom")
    count, given = heart.slices * heart.phases, f"{heart.slices} x {heart.phases} frames of {heart.size} px"
    ours = partial(read_study, footage.folder / "dicom")
    yield Job(
        "A DICOM study", ours, "pydicom, without series or checks", lambda: scaled(with_pydicom()), count, input=given
    )

    volume = with_pydicom().reshape(heart.slices, heart.phases, heart.size, -1).transpose(3, 2, 0, 1)
    nibabel.save(nibabel.Nifti1Image(volume, np.eye(4)), path := footage.folder / "study.nii.gz")
    peer = "nibabel and numpy", lambda: scaled(np.asanyarray(nibabel.load(path).dataobj).T)
    yield Job("A NIfTI study, gzipped", partial(read_study, path), *peer, count, input=given)


def masks(footage: Footage) -> Iterator[Job]:
    folder, labels = footage.folder, footage.labels

    def with_pillow() -> None:
        image = Image.fromarray(labels)
        image.putpalette(PALETTE.tobytes())
        image.save(folder / "peer.png", compress_level=1)

    def threshold(path: Path) -> np.ndarray:
        return np.asarray(Image.open(path)) > 127

    yield Job("Writing a mask", partial(write_labels, folder / "ids.png", labels), "Pillow", with_pillow)
    ids = folder / "ids.png"
    yield Job("A palette mask", partial(read_labels, ids), "Pillow", lambda: np.asarray(Image.open(ids)))
    for task, path in (("A 0/255 mask", folder / "white.png"), ("A JPEG mask", folder / "white.jpg")):
        Image.fromarray((labels > 0) * np.uint8(255)).save(path)
        yield Job(task, partial(read_labels, path), "Pillow and a threshold", partial(threshold, path))


def scores(footage: Footage) -> Iterator[Job]:
    truth, found = footage.labels > 0, np.roll(footage.labels > 0, 3, axis=1)
    radius = np.ceil(0.008 * np.hypot(*truth.shape))
    disc = (np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) <= radius).view(np.uint8)

    def edges(kernel: np.ndarray) -> list[np.ndarray]:
        return [cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_GRADIENT, kernel) for mask in (found, truth)]

    def davis() -> tuple[float, ...]:
        a, b = edges(np.ones((2, 2), np.uint8))
        shares = (np.count_nonzero(p & cv2.dilate(q, disc)) / np.count_nonzero(p) for p, q in ((a, b), (b, a)))
        return np.count_nonzero(found & truth) / np.count_nonzero(found | truth), *shares

    def with_scipy() -> tuple[float, ...]:
        a, b = (
            cv2.findNonZero(edge & mask).reshape(-1, 2) for edge, mask in zip(edges(None), (found, truth), strict=True)
        )
        return *davis(), directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]

    peer = "DAVIS's method, in OpenCV"
    yield Job("J and F", lambda: (metrics.jaccard(found, truth), metrics.boundary_f(found, truth)), peer, davis)
    yield Job("All five scores", partial(metrics.score, found, truth), "The same, and SciPy's Hausdorff", with_scipy)


def clock_ms(work: Callable[[], object], count: int, passes: int) -> float:
    def once() -> float:
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return 1000 * min(once() for _ in range(passes)) / count


def race(job: Job, size: str, timer: Callable[..., float]) -> Race:
    """The two take turns for a second or two, so that a busy moment of the machine counts against neither."""
    times, began = [], time.perf_counter()
    while len(times) < 50 and time.perf_counter() - began < 1.5:
        times.append([timer(work, job.count, 1) for work in (job.ours, job.theirs)])
    ours, theirs = np.min(times, axis=0).tolist()
    return Race(job.task, job.input or size, ours, job.peer, theirs)


def main() -> None:
    groups = {each.__name__: each for each in (videos, backward, folders, stacks, animations, medical, masks, scores)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    by_cpu, by_clock = ({name: [] for name in args.only} for _ in range(2))
    for size in args.sizes:
        scene = scenes.runner(frames=SIZES[size][1], shape=SIZES[size][0])
        with tempfile.TemporaryDirectory() as folder:
            footage = Footage(size, Path(folder), scene.images, scene[0].labels)
            for name in args.only:
                for job in groups[name](footage):
                    by_cpu[name].append(race(job, size, cpu_ms))
                    if job.threaded:
                        by_clock[name].append(race(job, size, clock_ms))
    for races, unit in ((by_cpu, "ms"), (by_clock, "ms by the clock")):
        print_races((each for group in races.values() for each in group), unit)


if __name__ == "__main__":
    main()
