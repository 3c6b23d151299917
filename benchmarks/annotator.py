"""How many clicks a simulated annotator needs to bring clips from nothing to a mean J.

    python benchmarks/annotator.py --data DIR                                              each DAVIS clip, to 0.85
    python benchmarks/annotator.py --data DIR/neighbours --clips schoolgirls --target 0.8 --most 60

The annotator only clicks, in the middle of the largest error. It outlines each object where that first shows, tracks,
and then goes where Review leads. It stays on a frame until that looks right, for a few clicks at most, passes over
frames that look right already, and tracks after each correction. J is the mean over all objects and frames.
"""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from footage import data_parser, find_clips
from phitrack import InputError
from phitrack.annotation import Project
from phitrack.io import read_labels
from phitrack.metrics import jaccard
from tables import print_table

CLICKS_A_VISIT = 4


class Outcome(NamedTuple):
    clicks: int
    corrections: int
    passed_over: int
    mean_j: float
    shared_pixels: int


def deepest(mask: np.ndarray) -> tuple[float, tuple[int, int]]:
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    row, column = divmod(int(depth.argmax()), mask.shape[1])
    return float(depth.max()), (column, row)


class Annotator:
    def __init__(self, project: Project, truth: Sequence[np.ndarray], target: float, most: int) -> None:
        self.project, self.target, self.most, self.clicks = project, target, most, 0
        labels = np.unique(truth)[1:].tolist()
        self.truth = {project.add_object(): [frame == label for frame in truth] for label in labels}

    def j(self, id: int, frame: int) -> float:
        return jaccard(self.project.mask(id, frame), self.truth[id][frame])

    def mean_j(self) -> float:
        return float(np.mean([self.j(id, frame) for id in self.truth for frame in range(self.project.count)]))

    def visit(self, id: int, frame: int) -> None:
        truth = self.truth[id][frame]
        for _ in range(min(CLICKS_A_VISIT, self.most - self.clicks)):
            if self.j(id, frame) >= self.target:
                return
            mask, self.clicks = self.project.mask(id, frame), self.clicks + 1
            missed, extra = deepest(truth & ~mask), deepest(mask & ~truth)
            try:
                self.project.click(id, frame, max(missed, extra)[1], inside=missed >= extra)
            except InputError:  # The click still counts.
                return

    def work(self) -> Outcome:
        project, corrections, passed_over = self.project, 0, 0
        for id, masks in self.truth.items():
            self.visit(id, next(frame for frame, mask in enumerate(masks) if mask.any()))
        project.track()
        while (mean_j := self.mean_j()) < self.target and self.clicks < self.most:
            for id, frame, _ in project.review():
                if self.j(id, frame) < self.target:
                    break
                passed_over += 1
            else:
                break
            self.visit(id, frame)
            corrections += 1
            project.track()
        owners = (np.sum([project.mask(id, frame) for id in self.truth], axis=0) for frame in range(project.count))
        return Outcome(self.clicks, corrections, passed_over, mean_j, sum(int((each > 1).sum()) for each in owners))


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--config", default="default")
    parser.add_argument("--clips", nargs="+", metavar="NAME", help="by default, all")
    parser.add_argument("--target", type=float, default=0.85)
    parser.add_argument("--most", type=int, default=12, help="the clicks after which a clip is given up")
    args = parser.parse_args()
    outcomes = {}
    for name, source, masks in find_clips(args.data):
        if name in (args.clips or [name]):
            truth = [read_labels(file) for file in sorted(masks.glob("*.png"))]
            with (
                tempfile.TemporaryDirectory() as folder,
                Project.create(Path(folder, "p"), source, args.config) as made,
            ):
                outcomes[name] = Annotator(made, truth, args.target, args.most).work()
            print(name, outcomes[name], file=sys.stderr)
    header = "Clip", "Clicks", "Frames corrected", "Frames passed over", "Mean J", "Pixels in two objects"
    print_table(header, [(name, *outcome) for name, outcome in outcomes.items()])
    needed = [each.clicks if each.mean_j >= args.target else np.inf for each in outcomes.values()]
    never = f"{np.isinf(needed).sum()} of {len(needed)} clips do not get there within {args.most}"
    print(f"\nMedian clicks to a mean J of {args.target}: {np.median(needed):g}; {never}.")


if __name__ == "__main__":
    main()
