"""YOLO segmentation, as Ultralytics reads it, and beside it the boxes, which are all that Datumaro reads of YOLO."""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from phitrack.io.exchange.records import Annotations, Page


def write(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder`.

    A line is one object and holds one polygon, so an object's parts are joined by bridges of no width.
    """
    categories = annotations.categories
    # A JSON string is a YAML string, whatever the name holds. Without `path`, the dataset is where this file is.
    names = "".join(f"  {i}: {json.dumps(name, ensure_ascii=False)}\n" for i, name in enumerate(categories))
    (folder / "data.yaml").write_text(f"train: images\nval: images\nnames:\n{names}", encoding="utf-8")
    (folder / "obj.names").write_text("".join(f"{name}\n" for name in categories), encoding="utf-8")
    for name in ("labels", "annotations"):
        (folder / name).mkdir()
    for page in pages:
        lines, boxes = [], []
        for instance in page.instances:
            points = instance.polygon(annotations.shape) / annotations.shape[::-1]
            category = categories.index(annotations.objects[instance.id].category)
            lines.append(f"{category}{' %.6f' * points.size % tuple(points.ravel().tolist())}\n")
            left, top, width, height = np.divide(instance.mask.box, 2 * annotations.shape[::-1])
            boxes.append(f"{category} {left + width / 2:.6f} {top + height / 2:.6f} {width:.6f} {height:.6f}\n")
        name = f"{Path(page.file).stem}.txt"
        (folder / "labels" / name).write_text("".join(lines), encoding="ascii")
        if boxes:  # Datumaro also takes the empty files of `labels`, and refuses a frame that it finds twice.
            (folder / "annotations" / name).write_text("".join(boxes), encoding="ascii")
