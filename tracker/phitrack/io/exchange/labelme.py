"""LabelMe: a JSON file beside each picture."""

import base64
import io
import json
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from phitrack.geometry import CroppedMask
from phitrack.io.exchange import polygons
from phitrack.io.exchange.records import Annotations, ImportedMask, Page
from phitrack.limits import check_frame_size


def write(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder`. The parts of an object have its id as their group."""
    for page in pages:
        shapes = [
            {
                "label": annotations.objects[instance.id].category,
                "points": part.tolist(),
                "group_id": instance.id,
                "description": annotations.objects[instance.id].name,
                "shape_type": "polygon",
                "flags": {},
                "mask": None,
            }
            for instance in page.instances
            for part in instance.polygons(annotations.shape)
        ]
        content: dict = {
            "version": "5.5.0",
            "flags": {},
            "shapes": shapes,
            "imagePath": page.file,
            "imageData": None,  # LabelMe needs the key; null has it load imagePath.
            "imageHeight": annotations.shape[0],
            "imageWidth": annotations.shape[1],
        }
        (folder / page.file).with_suffix(".json").write_text(json.dumps(content), encoding="ascii")


def read(content: dict) -> Iterator[ImportedMask]:
    """The outlines in the parsed `content` of a LabelMe file."""
    shape = int(content["imageHeight"]), int(content["imageWidth"])
    check_frame_size(content["imagePath"], *shape)
    objects = defaultdict(list)
    for position, entry in enumerate(content["shapes"]):
        group = None if entry.get("group_id") is None else int(entry["group_id"])
        objects[str(entry["label"]), group, position if group is None else None].append(_mask(entry, shape))
    for (label, group, _), parts in objects.items():
        if mask := CroppedMask.union(parts):
            yield ImportedMask(content["imagePath"], shape, mask, label, group)


def _mask(entry: dict, shape: tuple[int, int]) -> CroppedMask:
    points = entry["points"]
    match entry.get("shape_type") or "polygon":
        case "polygon":
            return polygons.fill(points, shape)
        case "circle":
            return polygons.fill(polygons.ellipse(points[0], [math.dist(*points)] * 2), shape)
        case "mask":
            with Image.open(io.BytesIO(base64.b64decode(entry["mask"])), formats=["PNG"]) as picture:
                check_frame_size("a mask", picture.height, picture.width)
                return CroppedMask(int(points[0][0]), int(points[0][1]), np.array(picture.convert("L")) > 0).within(
                    shape
                )
    return CroppedMask.empty()
