"""YOLO segmentation, as Ultralytics reads it."""

import json
from collections.abc import Iterable
from pathlib import Path

from phitrack.io.exchange.records import Annotations, Page


def write(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """A line is one object and holds one polygon, so an object's parts are joined by bridges of no width."""
    categories = annotations.categories
    # A JSON string is a YAML string, whatever the name holds. Without `path`, the dataset is where this file is.
    names = "".join(f"  {i}: {json.dumps(name, ensure_ascii=False)}\n" for i, name in enumerate(categories))
    (folder / "data.yaml").write_text(f"train: images\nval: images\nnames:\n{names}", encoding="utf-8")
    (folder / "labels").mkdir()
    for page in pages:
        lines = []
        for instance in page.instances:
            points = instance.polygon(annotations.shape) / annotations.shape[::-1]
            category = categories.index(annotations.objects[instance.id].category)
            lines.append(f"{category}{' %.6f' * points.size % tuple(points.ravel().tolist())}\n")
        (folder / "labels" / f"{Path(page.file).stem}.txt").write_text("".join(lines), encoding="ascii")
