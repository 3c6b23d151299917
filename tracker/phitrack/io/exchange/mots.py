"""MOTS, in both of its forms: a line of text for each mask, and a 16-bit PNG for each frame."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from phitrack.errors import InputError
from phitrack.geometry import CroppedMask
from phitrack.geometry.cropped import paint
from phitrack.io.exchange import rle
from phitrack.io.exchange.records import Annotations, Page

IGNORED_CLASS = 10
MAX_CLASS = 64  # An id is 1000 × class + object, in 16 bits.


def write(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder`, with the list of classes."""
    classes, numbers = _classes(annotations.categories)
    ids = {id: 1000 * numbers[each.category] + id for id, each in annotations.objects.items()}
    height, width = shape = annotations.shape
    pictures, text = folder / "instances" / annotations.name, folder / "instances_txt" / f"{annotations.name}.txt"
    pictures.mkdir(parents=True)
    text.parent.mkdir()
    (folder / "labels.txt").write_text("".join(f"{name}\n" for name in classes), encoding="utf-8")
    with text.open("w", encoding="ascii") as file:
        for page in pages:
            labels = paint(((ids[each.id], each.mask) for each in page.instances), shape, np.uint16)
            Image.fromarray(labels).save(pictures / f"{Path(page.file).stem}.png", compress_level=2)
            for each in page.instances:
                # MOTS forbids overlaps, so a mask is what the objects in front leave of it.
                id = ids[each.id]
                if seen := CroppedMask.of(labels[each.mask.slices] == id, each.mask.left, each.mask.top):
                    file.write(f"{page.frame} {id} {id // 1000} {height} {width} {rle.encode(seen, shape)['counts']}\n")


def _classes(categories: list[str]) -> tuple[list[str], dict[str, int]]:
    """The names of the classes from 1 on, and each category's number. MOTS has fixed the meaning of 1, 2 and 10."""
    fixed = {"car": 1, "pedestrian": 2, "person": 2}
    classes = ["car", "pedestrian", *(name for name in categories if name.lower() not in fixed)]
    if len(classes) >= IGNORED_CLASS:
        classes.insert(IGNORED_CLASS - 1, "(ignored)")
    if len(classes) > MAX_CLASS:
        raise InputError(f"{len(categories)} classes are more than MOTS can number; it has room for {MAX_CLASS - 3}")
    return classes, {name: fixed.get(name.lower()) or classes.index(name) + 1 for name in categories}
