"""`segment` beside OpenCV's GrabCut on photographs, and how the time to build a model grows.

    python benchmarks/stills.py [--data DIR] [--config accurate]

DIR holds stills/FAMILY/{train,images,masks}/ and davis/CLIP/. Without it, generated scenes stand in.
Times are of CPU, on one core.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from experiments.subjects import DAMAGE, Family, davis_first_frames, generated, photographed
from phitrack import ShapeModel, scenes, segment
from phitrack.metrics import jaccard, misclassification
from tables import print_table


def timed(work: Callable[[], object]) -> tuple:
    start = time.process_time()
    return work(), time.process_time() - start


def grabcut(still: scenes.Still) -> np.ndarray:
    cv2.setRNGSeed(0)
    x, y, width, height = still.box
    rows, columns = still.mask.shape
    x, y, right, bottom = max(x, 1), max(y, 1), min(x + width, columns - 1), min(y + height, rows - 1)
    return cv2.grabCut(still.image, None, (x, y, right - x, bottom - y), None, None, 5, cv2.GC_INIT_WITH_RECT)[0] % 2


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


def model_building() -> None:
    sets = {count: scenes.runner_masks(count) for count in (10, 100, 1000, 5000)}
    seconds = {count: timed(partial(ShapeModel.from_masks, masks))[1] for count, masks in sets.items()}
    rows = [(count, seconds[count], seconds[count] / seconds[100]) for count in sets]
    print_table(("Masks in a model", "Seconds", "Against 100 masks"), rows, digits=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--config", default="default")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    warm = generated("face", 1)
    ours(warm.stills[0], model=ShapeModel.from_masks(warm.training), config=options.config)
    against_grabcut(
        photographed(options.data) if options.data else [generated("body"), generated("face")], options.config
    )
    if options.data:
        first_frames(options.data, options.config)
    model_building()


if __name__ == "__main__":
    main()
