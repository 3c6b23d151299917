"""The time that each export takes, beside a peer or the plain way of writing the format.

    python benchmarks/exports.py

Both sides start from the same boolean masks in memory (generated 1080p frames of 8 players), and write no
pictures but for the cut-outs. Times are of CPU, the best of three. The peers need supervision and pycocotools.
"""

import json
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import supervision
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from phitrack import scenes
from phitrack.io import PALETTE, ArraySource
from phitrack.io.exchange import Annotations, Instance, Patch, export
from phitrack.io.exchange.records import plain_object
from phitrack.metrics import jaccard

FRAMES, PLAYERS, SHAPE = 20, 8, (1080, 1920)
SHOTS = list(scenes.match(PLAYERS, FRAMES, SHAPE, height=300))
MASKS = [{id: mask for id in range(1, PLAYERS + 1) if (mask := shot.visible(id)).any()} for shot in SHOTS]


def ours(format: str, out: Path) -> None:
    def instances(frame: int) -> list[Instance]:
        return [Instance(id, Patch.of(mask)) for id, mask in MASKS[frame].items()]

    objects = {id: plain_object(id) for id in range(1, PLAYERS + 1)}
    source = ArraySource([shot.image for shot in SHOTS])
    export(Annotations("clip", SHAPE, range(FRAMES), FRAMES, objects, instances, source), format, out, images=False)


def label_image(masks: dict[int, np.ndarray], dtype: type) -> Image.Image:
    labels = np.zeros(SHAPE, dtype)
    for id, mask in masks.items():
        labels[mask] = id
    return Image.fromarray(labels)


def pillow_palette(out: Path) -> None:
    for frame, masks in enumerate(MASKS):
        image = label_image(masks, np.uint8)
        image.putpalette(PALETTE.tobytes())
        image.save(out / f"{frame}.png")


def pycocotools_runs(out: Path) -> None:
    entries = []
    for mask in (mask for masks in MASKS for mask in masks.values()):
        runs = coco_mask.encode(np.asfortranarray(mask))
        entries.append((runs["counts"].decode(), int(coco_mask.area(runs)), coco_mask.toBbox(runs).tolist()))
    (out / "annotations.json").write_text(json.dumps(entries))


def mots_tools(out: Path) -> None:
    pycocotools_runs(out)
    for frame, masks in enumerate(MASKS):
        label_image(masks, np.uint16).save(out / f"{frame}.png")


def dataset(pictures: Path) -> supervision.DetectionDataset:
    stacks = {str(pictures / f"{frame}.jpg"): np.array(list(masks.values())) for frame, masks in enumerate(MASKS)}
    detections = {
        name: supervision.Detections(supervision.mask_to_xyxy(stack), stack, class_id=np.zeros(len(stack), int))
        for name, stack in stacks.items()
    }
    for name, shot in zip(stacks, SHOTS, strict=True):
        cv2.imwrite(name, shot.image)
    return supervision.DetectionDataset(["object"], list(stacks), detections)


def contour_points(out: Path) -> None:
    for frame, masks in enumerate(MASKS):
        found = (
            cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE) for mask in masks.values()
        )
        (out / f"{frame}.json").write_text(json.dumps([line[:, 0].tolist() for lines, _ in found for line in lines]))


def boxes(masks: dict[int, np.ndarray]) -> dict[int, tuple[slice, slice]]:
    extents = {id: [np.flatnonzero(mask.any(axis)) for axis in (1, 0)] for id, mask in masks.items()}
    return {id: tuple(slice(each[0], each[-1] + 1) for each in extent) for id, extent in extents.items()}


def element_tree(out: Path) -> None:
    root = ElementTree.Element("annotations")
    for masks in MASKS:
        for id, box in boxes(masks).items():
            runs = [len(list(run)) for _, run in groupby(masks[id][box].ravel().tolist())]
            ElementTree.SubElement(ElementTree.SubElement(root, "track"), "mask", rle=", ".join(map(str, runs)))
    ElementTree.ElementTree(root).write(out / "annotations.xml")


def pillow_cutouts(out: Path) -> None:
    for frame, masks in enumerate(MASKS):
        for id, box in boxes(masks).items():
            alpha = masks[id][box][..., None] * np.uint8(255)
            Image.fromarray(np.dstack([SHOTS[frame].image[box] & alpha, alpha])).save(out / f"{frame}_{id}.png")


def milliseconds(write: Callable[[Path], object]) -> float:
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as out:
            start = time.process_time()
            write(Path(out))
            times.append(time.process_time() - start)
    return 1000 * min(times) / FRAMES


def polygon_fidelity() -> tuple[float, float]:
    """J of our COCO polygons, and of OpenCV's contours, as pycocotools draws them."""
    with tempfile.TemporaryDirectory() as out, redirect_stdout(None):
        ours("coco-polygons", Path(out))
        coco = COCO(Path(out, "annotations.json"))
    scores = []
    for entry in coco.anns.values():
        mask = MASKS[entry["image_id"] - 1][entry["track_id"]]
        lines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        plain = entry | {"segmentation": [line.ravel().tolist() for line in lines if len(line) > 2]}
        scores.append([jaccard(coco.annToMask(each) > 0, mask) for each in (entry, plain)])
    return tuple(np.mean(scores, axis=0))


def main(pictures: Path) -> None:
    data = dataset(pictures)
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    peers = {
        "davis": ("Pillow", pillow_palette),
        "coco": ("pycocotools", pycocotools_runs),
        "coco-polygons": ("supervision", lambda out: data.as_coco(annotations_path=str(out / "a.json"))),
        "youtube-vis": ("pycocotools", pycocotools_runs),
        "mots": ("pycocotools and Pillow", mots_tools),
        "yolo": ("supervision", lambda out: data.as_yolo(annotations_directory_path=str(out))),
        "cvat": ("itertools.groupby and ElementTree", element_tree),
        "cvat-polygons": ("cv2.findContours", contour_points),
        "labelme": ("cv2.findContours", contour_points),
        "cutouts": ("Pillow", pillow_cutouts),
    }
    print("| Format | ms a frame | Beside | ms a frame | Times as fast |\n|---|---:|---|---:|---:|")
    for format, (name, peer) in peers.items():
        own, other = milliseconds(partial(ours, format)), milliseconds(peer)
        print(f"| `{format}` | {own:.1f} | {name} | {other:.1f} | {other / own:.1f} |", flush=True)
    print(
        "\nJ of the polygons as pycocotools draws them: phitrack {:.3f}, cv2.findContours {:.3f}".format(
            *polygon_fidelity()
        )
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
