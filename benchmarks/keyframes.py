"""Mean J between evenly spaced keyframes, beside interpolation.

    python benchmarks/keyframes.py --data DIR [--configs default accurate]

DIR is as for davis.py. Every 15th true mask and the last are given, and the frames between them are scored.
"""

import argparse
import os
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from annotator import interpolated
from davis import find_clips
from phitrack.io import open_source, read_masks
from phitrack.metrics import jaccard
from phitrack.tracking.keyframes import ClipTracker

STEP = 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("PHITRACK_DATA"), help="default: $PHITRACK_DATA")
    parser.add_argument("--configs", nargs="+", default=["default"], help="presets or settings files")
    args = parser.parse_args()
    if args.data is None:
        parser.error("name the folder of clips with --data")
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
    print("| Method | Mean J | Worst clip |\n|---|---:|---:|")
    for name, values in scores.items():
        print(f"| {name} | {np.mean(values):.3f} | {min(values):.3f} |")


if __name__ == "__main__":
    main()
