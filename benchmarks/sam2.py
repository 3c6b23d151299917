"""SAM 2.1 tiny as published, on every whole frame at 1024 pixels, beside phitrack's presets.

    python benchmarks/sam2.py --data DIR [--every 7] [--frames 30]

It is slow, so only the start of every seventh clip is used. The first mask is given. All methods run on the same
runtime, with 8-bit products, and times are of CPU on one thread.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from footage import data_parser, find_clips, read_clip
from phitrack import Tracker
from phitrack.metrics import boundary_f, jaccard
from phitrack.networks import Recalled, limit_threads, load_sam2
from phitrack.networks.sam2.values import MAX_POINTER_AGE, MEMORY_SLOTS
from phitrack.pipeline.overlap import limit_thread_pools
from tables import print_table

SIZE = 1024

Method = Callable[[Sequence[np.ndarray], np.ndarray], Iterator[np.ndarray]]
"""From a clip and its first mask to a mask for each frame."""


def full_size(frames: Sequence[np.ndarray], mask: np.ndarray) -> Iterator[np.ndarray]:
    network, recent = load_sam2(), []
    embeddings = (network.encode(cv2.resize(frame, (SIZE, SIZE))) for frame in frames)
    keyframe = network.memorise(next(embeddings), mask)
    yield mask
    for index, embedding in enumerate(embeddings, 1):
        aged = [Recalled(memory, age) for age, memory in enumerate(recent, 1)]
        memories = [Recalled(keyframe, index, keyframe=True), *aged[: MEMORY_SLOTS - 1]]
        older = [(memory.pointer, age) for memory, age, _ in aged[MEMORY_SLOTS - 1 :]]
        found = network.decode(embedding, memories, pointers=older)
        logits, present = found.logits[found.best], found.presence > 0
        recent = [network.memorise(embedding, logits, found.pointers[found.best], present), *recent][:MAX_POINTER_AGE]
        yield (cv2.resize(logits, mask.shape[::-1]) > 0) & present


def preset(name: str, frames: Sequence[np.ndarray], mask: np.ndarray) -> Iterator[np.ndarray]:
    tracker = Tracker(config=name)
    yield tracker.start(frames[0], mask).mask
    for frame in frames[1:]:
        yield tracker.step(frame).mask


def measure(method: Method, frames: list[np.ndarray], truth: list[np.ndarray]) -> tuple[float, float, float]:
    """J, F and milliseconds a frame, after the first."""
    masks = method(frames, truth[0])
    next(masks)
    began = time.process_time()
    pairs = list(zip(masks, truth[1:], strict=True))
    ms = 1000 * (time.process_time() - began) / len(pairs)
    return *(np.mean([score(*pair) for pair in pairs]) for score in (jaccard, boundary_f)), ms


def main() -> None:
    methods = {name: partial(preset, name) for name in ("fast", "default", "accurate")} | {"sam2": full_size}
    parser = data_parser(__doc__)
    parser.add_argument("--every", type=int, default=7, metavar="N", help="use every Nth clip")
    parser.add_argument("--frames", type=int, default=30, metavar="N", help="use each clip's first N frames")
    parser.add_argument("--methods", nargs="+", choices=methods, default=list(methods))
    args = parser.parse_args()
    limit_thread_pools()
    limit_threads(1)
    found = list(find_clips(args.data))[:: args.every]
    clips = [[part[: args.frames] for part in read_clip(video, masks)] for _, video, masks in found]
    rows = []
    for name in args.methods:
        list(methods[name](clips[0][0][:8], clips[0][1][0]))  # Loads the kernels and the graphs.
        scores = np.array([measure(methods[name], *clip) for clip in clips])
        j, f, ms = scores.mean(0)
        rows.append((name, j, f, round(ms), *scores[:, 0]))
    print_table(("Method", "J", "F", "ms a frame", *(f"J, {name}" for name, *_ in found)), rows)


if __name__ == "__main__":
    main()
