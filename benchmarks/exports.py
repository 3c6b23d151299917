"""How long each export and import takes, and how exact the exported polygons are.

    python benchmarks/exports.py

Exports start from masks in memory (generated frames of 8 players), and write no pictures unless they are made of them.
Imports end in those masks. Times are milliseconds of CPU for each frame.
"""

import tempfile
from collections import deque
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from pycocotools.coco import COCO

from phitrack import scenes
from phitrack.export import FORMATS, export
from phitrack.geometry.cropped import split
from phitrack.io import ArraySource
from phitrack.io.exchange import Annotations, Instance, training_masks
from phitrack.io.exchange.records import plain_object
from phitrack.metrics import jaccard
from tables import cpu_ms, print_table

PLAYERS = 8
SIZES = {"240p": ((240, 426), 20), "1080p": ((1080, 1920), 6), "4K": ((2160, 3840), 3)}
IMPORTS = ("davis", "coco", "coco-polygons", "cvat", "labelme")


def annotations_of(scene: scenes.Scene) -> Annotations:
    instances = [[Instance(*each) for each in split(shot.labels).items()] for shot in scene.shots]
    objects, count = {id: plain_object(id) for id in range(1, PLAYERS + 1)}, len(scene)
    source = ArraySource(scene.images)
    return Annotations("clip", scene.shape, range(count), count, objects, instances.__getitem__, source)


def polygon_fidelity(scene: scenes.Scene, exported: Path) -> list[float]:
    """J of the polygons as pycocotools draws them: the exported ones, and those of `cv2.findContours`."""
    with redirect_stdout(None):
        coco = COCO(exported / "annotations.json")
    scores = []
    for entry in coco.anns.values():
        mask = scene.shots[entry["image_id"] - 1].visible(entry["track_id"])
        lines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        plain = entry | {"segmentation": [line.ravel().tolist() for line in lines if len(line) > 2]}
        scores.append([jaccard(coco.annToMask(each) > 0, mask) for each in (entry, plain)])
    return np.mean(scores, axis=0).tolist()


def times(scene: scenes.Scene, folder: Path) -> dict[str, float]:
    annotations, found = annotations_of(scene), {}
    for name in FORMATS:
        write = partial(export, annotations, name, folder / name, force=True, images=False)
        found[f"Export `{name}`"] = cpu_ms(write, len(scene), passes=2)
    for name in IMPORTS:
        found[f"Import `{name}`"] = cpu_ms(lambda at=folder / name: deque(training_masks(at), maxlen=0), len(scene))
    return found


if __name__ == "__main__":
    cv2.setNumThreads(1)
    columns, fidelity = [], []
    for size, (shape, frames) in SIZES.items():
        scene = scenes.match(PLAYERS, frames, shape, height=0.28 * shape[0])
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(times(scene, Path(scratch)))
            fidelity.append((size, *polygon_fidelity(scene, Path(scratch, "coco-polygons"))))
    print_table(("ms a frame", *SIZES), [(task, *(column[task] for column in columns)) for task in columns[0]], 1)
    print_table(("J of the polygons", "phitrack", "cv2.findContours"), fidelity)
