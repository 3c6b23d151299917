"""A CSV table with a row for each object in each frame."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from phitrack.io.exchange.records import Annotations, Page
from phitrack.io.tables import as_text

COLUMNS = ("frame", "object", "name", "class", "status", "confidence", "area_px", "left", "top", "width", "height")


def write(annotations: Annotations, pages: Iterable[Page], folder: Path) -> None:
    deque(recorded(annotations, pages, folder), maxlen=0)


def recorded(annotations: Annotations, pages: Iterable[Page], folder: Path) -> Iterator[Page]:
    """Pass the pages on, writing their rows on the way."""
    # Without the byte-order mark, Excel misreads names that are not ASCII.
    with (folder / "objects.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(COLUMNS)
        for page in pages:
            for each in page.instances:
                owner, status = annotations.objects[each.id], "keyframe" if each.keyframe else "tracked"
                measures = round(each.confidence, 3), each.patch.area, *each.patch.box
                rows.writerow((page.frame, each.id, as_text(owner.name), as_text(owner.category), status, *measures))
            yield page
