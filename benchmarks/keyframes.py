"""Mean J between evenly spaced keyframes, beside interpolation.

    python benchmarks/keyframes.py --data DIR [--configs default accurate]

DIR is as for davis.py. Every 15th true mask and the last are given, and the frames between them are scored.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from footage import data_parser, find_clips
from phitrack.geometry import signed_distance
from phitrack.io import open_source, read_masks
from phitrack.metrics import jaccard
from phitrack.tracking.keyframes import ClipTracker
from tables import print_table

STEP = 15

GRID, MARGIN = 192, 24


def interpolated(first: np.ndarray, last: np.ndarray, shares: Sequence[float]) -> list[np.ndarray]:
    if not (first.any() and last.any()):
        return [first if share < 0.5 else last for share in shares]
    boxes = np.array([cv2.boundingRect(mask.view(np.uint8)) for mask in (first, last)])
    fields = [
        signed_distance(np.pad(cv2.resize(mask[y : y + h, x : x + w].astype("f4"), (GRID, GRID)) > 0.5, MARGIN))
        for mask, (x, y, w, h) in zip((first, last), boxes, strict=True)
    ]
    masks = []
    for share in shares:
        corner, size = ((1 - share) * boxes[0] + share * boxes[1]).reshape(2, 2)
        scale = size / GRID
        placing = np.column_stack([np.diag(scale), corner - 0.5 + scale * (0.5 - MARGIN)])
        blend = (1 - share) * fields[0] + share * fields[1]
        masks.append(cv2.warpAffine(blend, placing, first.shape[::-1], borderValue=-1) > 0)
    return masks


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--configs", nargs="+", default=["default"], help="presets or settings files")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    scores = {name: [] for name in ("interpolation", *args.configs)}
    for _, path, masks in find_clips(args.data):
        truth = list(read_masks(masks))
        keys = {frame: truth[frame] for frame in sorted({*range(0, len(truth), STEP), len(truth) - 1})}
        between = [frame for frame in range(len(truth)) if frame not in keys]
        blends = (interpolated(truth[a], truth[b], np.arange(1, b - a) / (b - a)) for a, b in pairwise(keys))
        found = {"interpolation": [mask for blend in blends for mask in blend]}
        for config in args.configs:
            with open_source(path) as source:
                run = ClipTracker(source, {1: keys}, config=config)
                found[config] = [results[1].mask for frame, results in run if frame.index not in keys]
        for name, each in found.items():
            scores[name].append(np.mean([jaccard(mask, truth[at]) for mask, at in zip(each, between, strict=True)]))
    print_table(("Method", "Mean J", "Worst clip"), [(name, np.mean(j), min(j)) for name, j in scores.items()])


if __name__ == "__main__":
    main()
