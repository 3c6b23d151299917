"""Each export and import, beside a peer or the plain way of doing it.

    python benchmarks/exports.py [--sizes 240p 4K]

Exports start from the same boolean masks in memory (generated frames of 8 players), and write no pictures but for the
cut-outs. Imports end in those masks. Times are milliseconds of CPU for each frame, the best of three passes.
The peers need supervision and pycocotools.
"""

import argparse
import csv
import json
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import supervision
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from phitrack import scenes
from phitrack.export import export
from phitrack.geometry import CroppedMask
from phitrack.io import PALETTE, ArraySource
from phitrack.io.exchange import Annotations, Instance, training_masks
from phitrack.io.exchange.records import plain_object
from phitrack.metrics import jaccard
from tables import Race, cpu_ms, print_races

PLAYERS = 8
SIZES = {"240p": ((240, 426), 60), "1080p": ((1080, 1920), 16), "4K": ((2160, 3840), 6)}


class Clip:
    def __init__(self, shape: tuple[int, int], frames: int, pictures: Path) -> None:
        shots, ids = list(scenes.match(PLAYERS, frames, shape, height=0.28 * shape[0])), range(1, PLAYERS + 1)
        self.shape, self.images = shape, [shot.image for shot in shots]
        self.masks = [{id: mask for id in ids if (mask := shot.visible(id)).any()} for shot in shots]
        stacks = {str(pictures / f"{n}.jpg"): np.array(list(masks.values())) for n, masks in enumerate(self.masks)}
        detections = {
            name: supervision.Detections(supervision.mask_to_xyxy(stack), stack, class_id=np.zeros(len(stack), int))
            for name, stack in stacks.items()
        }
        deque(map(cv2.imwrite, stacks, self.images))
        self.dataset = supervision.DetectionDataset(["object"], list(stacks), detections)


def ours(format: str, clip: Clip, out: Path) -> Path:
    def instances(frame: int) -> list[Instance]:
        return [Instance(id, CroppedMask.of(mask)) for id, mask in clip.masks[frame].items()]

    objects, count = {id: plain_object(id) for id in range(1, PLAYERS + 1)}, len(clip.masks)
    annotations = Annotations("clip", clip.shape, range(count), count, objects, instances, ArraySource(clip.images))
    return export(annotations, format, out / format, images=False)


def label_image(masks: dict[int, np.ndarray], shape: tuple[int, int], dtype: type) -> Image.Image:
    labels = np.zeros(shape, dtype)
    for id, mask in masks.items():
        labels[mask] = id
    return Image.fromarray(labels)


def pillow_palette(clip: Clip, out: Path) -> None:
    for frame, masks in enumerate(clip.masks):
        image = label_image(masks, clip.shape, np.uint8)
        image.putpalette(PALETTE.tobytes())
        image.save(out / f"{frame}.png", compress_level=1)


def pycocotools_runs(clip: Clip, out: Path) -> None:
    entries = []
    for mask in (mask for masks in clip.masks for mask in masks.values()):
        runs = coco_mask.encode(np.asfortranarray(mask))
        entries.append((runs["counts"].decode(), int(coco_mask.area(runs)), coco_mask.toBbox(runs).tolist()))
    (out / "annotations.json").write_text(json.dumps(entries))


def mots_tools(clip: Clip, out: Path) -> None:
    pycocotools_runs(clip, out)
    for frame, masks in enumerate(clip.masks):
        label_image(masks, clip.shape, np.uint16).save(out / f"{frame}.png", compress_level=1)


def contours(mask: np.ndarray) -> list[list]:
    lines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [line[:, 0].tolist() for line in lines]


def contours_as_json(clip: Clip, out: Path) -> None:
    for frame, masks in enumerate(clip.masks):
        (out / f"{frame}.json").write_text(json.dumps([line for mask in masks.values() for line in contours(mask)]))


def contours_as_xml(clip: Clip, out: Path) -> None:
    lines = (line for masks in clip.masks for mask in masks.values() for line in contours(mask))
    shapes = ('<polygon points="' + ";".join(f"{x},{y}" for x, y in line) + '"/>' for line in lines)
    (out / "annotations.xml").write_text("\n".join(shapes))


def boxes(clip: Clip) -> Iterator[tuple[int, int, np.ndarray, tuple[slice, slice]]]:
    for frame, masks in enumerate(clip.masks):
        for id, mask in masks.items():
            x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
            yield frame, id, mask[box := np.s_[y : y + height, x : x + width]], box


def element_tree(clip: Clip, out: Path) -> None:
    root = ElementTree.Element("annotations")
    for _, _, mask, _ in boxes(clip):
        runs = np.diff(np.flatnonzero(np.diff(mask.ravel(), prepend=False)), prepend=0, append=mask.size)
        ElementTree.SubElement(ElementTree.SubElement(root, "track"), "mask", rle=", ".join(map(str, runs.tolist())))
    ElementTree.ElementTree(root).write(out / "annotations.xml")


def pillow_cutouts(clip: Clip, out: Path) -> None:
    for frame, id, mask, box in boxes(clip):
        alpha = mask[..., None] * np.uint8(255)
        cutout = Image.fromarray(np.dstack([clip.images[frame][box] & alpha, alpha]))
        cutout.save(out / f"{frame}_{id}.png", compress_level=1)


def box_table(clip: Clip, out: Path) -> None:
    with (out / "objects.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            (frame, id, np.count_nonzero(mask), columns.start, rows.start, *mask.shape)
            for frame, id, mask, (rows, columns) in boxes(clip)
        )


def from_palettes(folder: Path, shape: tuple[int, int]) -> Iterator[np.ndarray]:
    for image in map(Image.open, folder.rglob("*.png")):
        labels = np.asarray(image)
        yield from (labels == label for _, label in image.getcolors() if label)


def from_coco(folder: Path, shape: tuple[int, int]) -> Iterator[np.ndarray]:
    with redirect_stdout(None):
        coco = COCO(folder / "annotations.json")
    return map(coco.annToMask, coco.anns.values())


def from_cvat(folder: Path, shape: tuple[int, int]) -> Iterator[np.ndarray]:
    for each in ElementTree.parse(folder / "annotations.xml").iterfind("*/mask[@outside='0']"):
        left, top, width, height = (int(each.attrib[key]) for key in ("left", "top", "width", "height"))
        runs, mask = np.array(each.attrib["rle"].split(","), int), np.zeros(shape, bool)
        mask[top : top + height, left : left + width] = np.repeat(np.arange(len(runs)) % 2 > 0, runs).reshape(
            height, -1
        )
        yield mask


def from_labelme(folder: Path, shape: tuple[int, int]) -> Iterator[np.ndarray]:
    for file in folder.glob("*.json"):
        for each in json.loads(file.read_bytes())["shapes"]:
            yield cv2.fillPoly(np.zeros(shape, np.uint8), [np.array(each["points"]).astype(np.int32)], 1)


EXPORTS: dict[str, tuple[str, Callable[[Clip, Path], object]]] = {
    "davis": ("Pillow", pillow_palette),
    "coco": ("pycocotools", pycocotools_runs),
    "coco-polygons": ("supervision", lambda clip, out: clip.dataset.as_coco(annotations_path=str(out / "a.json"))),
    "youtube-vis": ("pycocotools", pycocotools_runs),
    "mots": ("pycocotools and Pillow", mots_tools),
    "yolo": ("supervision", lambda clip, out: clip.dataset.as_yolo(annotations_directory_path=str(out))),
    "cvat": ("numpy and ElementTree, the runs alone", element_tree),
    "cvat-polygons": ("cv2.findContours, inexact points alone", contours_as_xml),
    "labelme": ("cv2.findContours, inexact points alone", contours_as_json),
    "cutouts": ("Pillow", pillow_cutouts),
    "csv": ("cv2.boundingRect and csv", box_table),
}
IMPORTS = {
    "davis": ("Pillow", from_palettes),
    "coco": ("pycocotools", from_coco),
    "coco-polygons": ("pycocotools", from_coco),
    "cvat": ("ElementTree and numpy, unchecked", from_cvat),
    "labelme": ("json and cv2.fillPoly, inexact", from_labelme),
}


def races(size: str, clip: Clip, folder: Path) -> Iterator[Race]:
    def writing(write: Callable[[Clip, Path], object]) -> float:
        return cpu_ms(lambda: write(clip, Path(tempfile.mkdtemp(dir=folder))), len(clip.masks))

    def reading(read: Callable[[], Iterator[np.ndarray]]) -> float:
        return cpu_ms(lambda: deque(read(), maxlen=0), len(clip.masks))

    for format, (name, peer) in EXPORTS.items():
        yield Race(f"Export `{format}`", size, writing(partial(ours, format)), name, writing(peer))
    for format, (name, read) in IMPORTS.items():
        out = ours(format, clip, folder)
        own, other = reading(partial(training_masks, out)), reading(partial(read, out, clip.shape))
        yield Race(f"Import `{format}`", size, own, name, other)


def polygon_fidelity(clip: Clip, exported: Path) -> str:
    with redirect_stdout(None):
        coco = COCO(exported / "annotations.json")
    scores = []
    for entry in coco.anns.values():
        mask = clip.masks[entry["image_id"] - 1][entry["track_id"]]
        plain = entry | {"segmentation": [np.ravel(line).tolist() for line in contours(mask) if len(line) > 2]}
        scores.append([jaccard(coco.annToMask(each) > 0, mask) for each in (entry, plain)])
    return "phitrack {:.3f}, cv2.findContours {:.3f}".format(*np.mean(scores, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    columns, fidelity = [], {}
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as name:
            clip = Clip(*SIZES[size], folder := Path(name))
            columns.append(list(races(size, clip, folder)))
            fidelity[size] = polygon_fidelity(clip, folder / "coco-polygons")
    print_races(race for row in zip(*columns, strict=True) for race in row)
    for size, text in fidelity.items():
        print(f"J of the polygons as pycocotools draws them, at {size}: {text}")


if __name__ == "__main__":
    main()
