"""`segment` beside OpenCV's GrabCut on photographs, and how good and how quick its clicks are.

    python benchmarks/stills.py [--data DIR] [--config accurate]

DIR holds stills/FAMILY/{train,images,masks}/ and davis/CLIP/. Without it, generated scenes stand in.
Times are of CPU, on one core, except those of clicks, which are by the clock, on all cores.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from experiments.subjects import DAMAGE, Family, davis_first_frames, generated, photographed
from peers import scripts
from phitrack import ShapeModel, scenes, segment
from phitrack.metrics import jaccard, misclassification
from phitrack.pipeline.overlap import limit_thread_pools
from phitrack.segmentation import Prompt, Segmenter
from tables import print_table


def timed(work: Callable[[], object]) -> tuple:
    start = time.process_time()
    return work(), time.process_time() - start


def grabcut(still: scenes.Still) -> np.ndarray:
    return scripts.grabcut(still.image, still.box)


def ours(still: scenes.Still, **options: object) -> np.ndarray:
    return segment(still.image, still.box, **options).mask


def against_grabcut(families: list[Family], config: str) -> None:
    rows = []
    for family in families:
        model = ShapeModel.from_masks(family.training)
        methods = (partial(ours, model=model, config=config), partial(ours, config=config), grabcut)
        for kind, damage in DAMAGE.items():
            errors, times = [], []
            for method in methods:
                runs = [(*timed(partial(method, still)), still.mask) for still in map(damage, family.stills)]
                errors.append(np.mean([misclassification(mask, truth) for mask, _, truth in runs]))
                times.append(round(1000 * np.mean([seconds for _, seconds, _ in runs])))
            rows.append((f"{family.name}, {kind}", *errors, *times))
    print_table(("Images", "ME, with a model", "without", "GrabCut", "ms, with a model", "without", "GrabCut"), rows)


def first_frames(data: Path, config: str) -> None:
    methods = {
        "segment": lambda still, following: ours(still, config=config),
        "segment, with the following frame": lambda still, following: ours(still, config=config, following=following),
        "GrabCut": lambda still, following: grabcut(still),
    }
    clips, rows = list(davis_first_frames(data)), []
    for name, method in methods.items():
        runs = [(*timed(partial(method, still, following)), still.mask) for still, following in clips]
        overlap, seconds = np.mean([(jaccard(mask, truth), seconds) for mask, seconds, truth in runs], axis=0)
        rows.append((name, overlap, round(1000 * seconds)))
    print_table((f"First frames of {len(clips)} DAVIS clips", "J", "ms"), rows)


def next_click(prompt: Prompt, mask: np.ndarray, truth: np.ndarray) -> Prompt:
    """A click where the error is deepest."""
    errors = (np.pad(error, 1).view(np.uint8) for error in (truth & ~mask, mask & ~truth))
    depths = np.array([cv2.distanceTransform(error, cv2.DIST_L2, 3)[1:-1, 1:-1] for error in errors])
    extra, y, x = map(int, np.unravel_index(depths.argmax(), depths.shape))
    return prompt.clicked(x, y, inside=not extra)


def clicks(stills: list[scenes.Still], config: str, count: int = 5) -> None:
    runs = []
    for still in stills:
        segmenter, prompt, mask = Segmenter(still.image, config=config), Prompt(), np.zeros_like(still.mask)
        for _ in range(count):
            prompt, start = next_click(prompt, mask, still.mask), time.perf_counter()
            mask = segmenter.segment(prompt).mask
            runs.append((1000 * (time.perf_counter() - start), jaccard(mask, still.mask)))
    times, overlaps = np.reshape(runs, (-1, count, 2)).T
    rows = [(k + 1, overlaps[k].mean(), *map(round, np.percentile(times[k], (50, 100)))) for k in range(count)]
    print_table((f"Click, on {len(stills)} images", "J", "ms, median", "slowest"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--config", default="default")
    parser.add_argument("--clicks", action="store_true", help="measure only the clicks")
    options = parser.parse_args()
    stills = [still for still, _ in davis_first_frames(options.data)] if options.data else generated("body").stills
    segment(stills[0].image, stills[0].box, config=options.config, points=[np.argwhere(stills[0].mask)[0, ::-1]])
    limit_thread_pools()
    clicks(stills, options.config)
    if options.clicks:
        return
    warm = generated("face", 1)
    ours(warm.stills[0], model=ShapeModel.from_masks(warm.training), config=options.config)
    against_grabcut(
        photographed(options.data) if options.data else [generated("body"), generated("face")], options.config
    )
    if options.data:
        first_frames(options.data, options.config)


if __name__ == "__main__":
    main()
