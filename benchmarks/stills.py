"""`segment` beside OpenCV's GrabCut on photographs.

    python benchmarks/stills.py [--data DIR] [--config accurate]

DIR holds stills/FAMILY/{train,images,masks}/ and davis/CLIP/. Without it, generated scenes stand in.
Times are of CPU, on one core.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from experiments.subjects import DAMAGE, Family, davis_first_frames, generated, photographed
from peers import scripts
from phitrack import ShapeModel, scenes, segment
from phitrack.metrics import jaccard, misclassification
from phitrack.pipeline.overlap import limit_thread_pools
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--config", default="default")
    options = parser.parse_args()
    limit_thread_pools()
    warm = generated("face", 1)
    ours(warm.stills[0], model=ShapeModel.from_masks(warm.training), config=options.config)
    against_grabcut(
        photographed(options.data) if options.data else [generated("body"), generated("face")], options.config
    )
    if options.data:
        first_frames(options.data, options.config)


if __name__ == "__main__":
    main()
