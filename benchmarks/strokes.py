"""What one corrective stroke gains, beside OpenCV's GrabCut and a plain brush.

    python benchmarks/strokes.py --data DIR

DIR is as for davis.py. Each clip is tracked from its first mask. In two of its frames, a simulated stroke runs down
the middle of the largest error, and another down the third largest. Times are of CPU.
"""

import time
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from footage import data_parser, find_clips
from phitrack import Tracker
from phitrack.annotation.strokes import refit
from phitrack.io import open_source, read_masks
from phitrack.metrics import jaccard
from tables import print_table

FRAMES = (12, 24)


def strokes(mask: np.ndarray, truth: np.ndarray) -> Iterator[tuple[np.ndarray, bool]]:
    errors = []
    for inside, wrong in ((True, truth > mask), (False, mask > truth)):
        thick = cv2.morphologyEx(wrong.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
        count, parts, stats, _ = cv2.connectedComponentsWithStats(thick)
        errors += [(parts == part, inside) for part in range(1, count) if stats[part, cv2.CC_STAT_AREA] > 100]
    for error, inside in sorted(errors, key=lambda each: -each[0].sum())[:3:2]:
        points, depth = np.argwhere(error)[:, ::-1], cv2.distanceTransform(error.view(np.uint8), cv2.DIST_L2, 3)[error]
        along = points @ np.linalg.eigh(np.cov(points.T))[1][:, 1]
        stretches = pairwise(np.quantile(along, np.linspace(0.1, 0.9, 7)))
        path = [points[np.argmax(depth * (along >= low) * (along <= high))] for low, high in stretches]
        line = cv2.polylines(np.zeros(mask.shape, np.uint8), [np.array(path, np.int32)], False, 1, 3)
        yield (line > 0) & (truth == inside), inside


def brush(image: np.ndarray, mask: np.ndarray, stroke: np.ndarray, inside: bool) -> np.ndarray:
    return np.where(stroke, inside, mask)


def grabcut(image: np.ndarray, mask: np.ndarray, stroke: np.ndarray, inside: bool) -> np.ndarray:
    """One iteration round the stroke, in which only pixels on the stroke's wrong side may change."""
    x, y, width, height = cv2.boundingRect(stroke.view(np.uint8))
    pad = 20 + max(width, height) // 2
    window = np.s_[max(y - pad, 0) : y + height + pad, max(x - pad, 0) : x + width + pad]
    held = (stroke | (mask == inside))[window]
    labels, fitted = np.where(held, cv2.GC_FGD, cv2.GC_PR_BGD).astype(np.uint8), brush(image, mask, stroke, inside)
    if np.count_nonzero(~held) > 10:
        cv2.setRNGSeed(0)
        cv2.grabCut(np.ascontiguousarray(image[window]), labels, None, None, None, 1, cv2.GC_INIT_WITH_MASK)
        fitted[window] = (labels % 2 == 1) == inside
    return fitted


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    cv2.setNumThreads(1)
    methods = {"phitrack": refit, "GrabCut": grabcut, "Brush": brush}
    scores = {name: [] for name in methods}
    for _, path, masks in find_clips(data):
        truth, tracker = read_masks(masks), Tracker()
        with open_source(path) as source:
            for index, _, image in source.frames(0, max(FRAMES) + 1):
                mask = (tracker.step(image) if index else tracker.start(image, truth[0])).mask
                for stroke, inside in strokes(mask, truth[index]) if index in FRAMES else ():
                    for name, method in methods.items():
                        start = time.process_time()
                        fitted, seconds = method(image, mask, stroke, inside), time.process_time() - start
                        scores[name].append((jaccard(fitted, truth[index]) - jaccard(mask, truth[index]), seconds))
    rows = [
        (name, gains.mean(), f"{np.mean(gains < -0.002):.0%}", f"{1000 * seconds.mean():.1f}")
        for name, (gains, seconds) in zip(scores, map(np.transpose, scores.values()), strict=True)
    ]
    print_table((f"{len(scores['Brush'])} strokes", "Mean gain in J", "Made worse by over 0.002", "ms"), rows)


if __name__ == "__main__":
    main()
