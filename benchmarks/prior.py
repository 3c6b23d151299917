"""What a shape model is worth on real footage that is clean, occluded or noisy.

    python benchmarks/prior.py --data DIR [--config PRESET] [--clips NAME ...]

DIR is as for davis.py. The model is learnt from the first half of a clip's true masks, and the second half is tracked.
With and without it, masks are whole, as the truth is.
"""

from collections import defaultdict

import cv2
import numpy as np

from footage import data_parser, find_clips, read_clip
from phitrack import ShapeModel, load_settings
from phitrack.io import ArraySource
from phitrack.metrics import jaccard
from phitrack.scenes.stills import salt_and_pepper
from phitrack.tracking.keyframes import ClipTracker
from tables import print_table

WALKERS = ["bear", "elephant", "hike", "lucia", "mallard-water", "rhino"]


def swept(frames: list[np.ndarray], truth: list[np.ndarray]) -> list[np.ndarray]:
    """After the first frame, a band of the background's mean colour crosses the object from left to right."""
    covered = [frame.copy() for frame in frames]
    for frame, mask, progress in zip(covered[1:], truth[1:], np.linspace(0, 0.75, len(frames) - 1), strict=True):
        x, _, width, _ = cv2.boundingRect(mask.view(np.uint8))
        frame[:, x + round(progress * width) : x + round((progress + 0.25) * width)] = frame[~mask].mean(0)
    return covered


def mean_overlap(frames: list[np.ndarray], truth: list[np.ndarray], model: ShapeModel | None, config: str) -> float:
    run = ClipTracker(ArraySource(frames), {1: {0: truth[0]}}, model, load_settings(config, ["prior.mask=whole"]))
    return float(np.mean([jaccard(results[1].mask, truth[frame.index]) for frame, results in run][1:]))


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--clips", nargs="+", default=WALKERS)
    parser.add_argument("--config", default="fast")
    args = parser.parse_args()
    scores, rng = defaultdict(list), np.random.default_rng(0)
    for name, *paths in find_clips(args.data):
        if name in args.clips:
            frames, truth = read_clip(*paths)
            half = len(frames) // 2
            model, frames, truth = ShapeModel.from_masks(truth[:half]), frames[half:], truth[half:]
            noisy = [salt_and_pepper(frame, 0.4, rng) for frame in frames]
            for kind, images in {"Clean": frames, "Occluded": swept(frames, truth), "Noisy": noisy}.items():
                scores[kind].append([mean_overlap(images, truth, prior, args.config) for prior in (None, model)])
    rows = [(kind, *np.mean(pairs, 0)) for kind, pairs in scores.items()]
    print_table(("Frames", "J without a model", "J with one"), rows)


if __name__ == "__main__":
    main()
