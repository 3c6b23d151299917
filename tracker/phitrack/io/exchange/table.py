"""A CSV table with a row for each object in each frame."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from phitrack.io.exchange.records import Annotations, Page
from phitrack.io.tables import as_text

COLUMNS = ("frame", "object", "name", "class", "status", "confidence", "area_px", "left", "top", "width", "height")


def write(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    """Write the `pages` of `annotations` into `folder`, as objects.csv."""
    deque(recorded(annotations, pages, folder), maxlen=0)


def recorded(annotations: Annotations, pages: Iterable[Page], folder: Path) -> Iterator[Page]:
    """Pass on the `pages` of `annotations`, writing their rows into `folder` on the way."""
    # Without the byte-order mark, Excel misreads names that are not ASCII.
    with (folder / "objects.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(COLUMNS)
        for page in pages:
            lines: dict[int, tuple] = {}
            for each in page.instances:
                status = "keyframe" if each.keyframe else "tracked"
                lines[each.id] = status, round(each.confidence, 3), each.mask.area, *each.mask.box
            for id, status in annotations.missing(page.frame).items():
                lines[id] = status, *lines.get(id, (None, None, 0, None, None, None, None))[1:]
            for id, line in sorted(lines.items()):
                owner = annotations.objects[id]
                rows.writerow((page.frame, id, as_text(owner.name), as_text(owner.category), *line))
            yield page
