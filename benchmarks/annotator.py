"""How many keyframes a simulated annotator draws to reach a mean J, beside interpolation between keyframes.

    python benchmarks/annotator.py --data DIR [--config accurate]

DIR is as for davis.py. The annotator gives the true mask of the first frame, and then of one frame after another,
until the mean J over all the clip's frames reaches the target. The baseline interpolates between evenly spaced true
masks: their distance functions are blended within a box that moves linearly from the one to the other.
"""

import tempfile
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from footage import data_parser, find_clips
from phitrack.annotation import Project
from phitrack.geometry import signed_distance
from phitrack.io import read_masks
from phitrack.metrics import jaccard
from tables import print_table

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


def interpolation_needs(truth: list[np.ndarray], target: float) -> int:
    for count in range(2, len(truth)):
        keys, total = np.linspace(0, len(truth) - 1, count).round().astype(int).tolist(), count
        for a, b in pairwise(keys):
            masks = interpolated(truth[a], truth[b], [(frame - a) / (b - a) for frame in range(a + 1, b)])
            total += sum(map(jaccard, masks, truth[a + 1 : b]))
        if total / len(truth) >= target:
            return count
    return len(truth)


def suggested(project: Project) -> int:
    return (project.suggest() or (1, farthest(project)))[1]


def farthest(project: Project) -> int:
    """The frame farthest from any keyframe, which is what one would choose without a suggestion."""
    return int(np.abs(np.arange(project.count)[:, None] - project.keyframes(1)).min(axis=1).argmax())


def annotator_needs(
    source: Path, truth: list[np.ndarray], choose: Callable[[Project], int], config: str, target: float
) -> int:
    frame = 0
    with tempfile.TemporaryDirectory() as folder, Project.create(Path(folder, "p"), source, config) as project:
        project.add_object()
        while True:
            project.set_keyframe(1, frame, truth[frame])
            project.track()
            if np.mean([jaccard(project.mask(1, each), mask) for each, mask in enumerate(truth)]) >= target:
                return len(project.keyframes(1))
            frame = choose(project)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--config", default="default")
    parser.add_argument("--target", type=float, default=0.85)
    parser.add_argument("--unguided", action="store_true", help="also an annotator who ignores the suggestion")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    policies = {"suggested frame": suggested} | ({"farthest frame": farthest} if args.unguided else {})
    counts = {}
    for name, source, masks in find_clips(args.data):
        truth = list(read_masks(masks))
        needs = [annotator_needs(source, truth, choose, args.config, args.target) for choose in policies.values()]
        counts[name] = len(truth), interpolation_needs(truth, args.target), *needs
    counts[f"**Keyframes to reach J {args.target}**"] = np.sum(list(counts.values()), axis=0)
    header = "Clip", "Frames", "Interpolation", *(f"phitrack, {name}" for name in policies)
    print_table(header, [(name, *row) for name, row in counts.items()])


if __name__ == "__main__":
    main()
