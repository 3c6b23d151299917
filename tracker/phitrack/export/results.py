"""What `track` writes, from annotations, through the same writer."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.export.shapes import unfitted_row
from phitrack.geometry import Outline
from phitrack.geometry.cropped import paint
from phitrack.io import Frame
from phitrack.io.exchange.records import Annotations, Page, ShapeTable
from phitrack.io.fingerprint import fingerprint
from phitrack.io.video import VideoSource
from phitrack.pipeline.writer import Fitted, RunWriter, pixel_aspect_of, sound_of

OUTPUTS = ("masks", "overlay", "table", "plot", "models")


def write(annotations: Annotations, pages: Iterable[Page], folder: Path, outputs: Collection[str]) -> None:
    """Make `folder` a run of the `pages` of `annotations`, with those of `OUTPUTS` that `outputs` names."""
    table, source, frames = annotations.shapes(), annotations.source, annotations.frames
    assert table is not None
    wanted = annotations.settings.outputs.model_copy(update={name: name in outputs for name in OUTPUTS})
    with RunWriter(
        folder,
        annotations.shape,
        source.fps if source else annotations.fps,
        annotations.settings.model_copy(update={"outputs": wanted}),
        source=source.path if source and source.path else annotations.name,
        details={"start": frames.start, "planned_stop": frames.stop, "job": _job(annotations), "exported": True},
        sound=sound_of(source, frames),
        pixel_aspect=pixel_aspect_of(source),
        styles={id: each.style for id, each in annotations.objects.items()},
    ) as writer:
        writer.models |= table.models
        for page, objects in fitted_pages(annotations, table, pages):
            image = np.zeros((0, 0), np.uint8) if page.image is None else page.image
            labels = partial(paint, [(each.id, each.mask) for each in page.instances], annotations.shape)
            writer.write_fitted(Frame(page.frame, annotations.time(page.frame), image), objects, labels)


def fitted_pages(
    annotations: Annotations, table: ShapeTable, pages: Iterable[Page]
) -> Iterator[tuple[Page, list[Fitted]]]:
    """Each of the `pages` of `annotations`, with its objects' outlines and their rows in `table`."""
    rows = table.rows()
    ahead = next(rows, None)
    for page in pages:
        objects = {}
        while ahead and ahead.frame <= page.frame:
            if ahead.frame == page.frame:
                objects[ahead.label] = Fitted(ahead, Outline.empty(), table.models.get(ahead.label))
            ahead = next(rows, None)
        for instance in page.instances:
            outline, known = instance.outline(), objects.get(instance.id)
            if known and known.row.pose:
                objects[instance.id] = known._replace(outline=outline)
            else:  # It was drawn into a run's mask by hand.
                objects[instance.id] = Fitted(
                    unfitted_row(annotations, page.frame, instance, outline.area), outline, None
                )
        yield page, [objects[id] for id in sorted(objects)]


def _job(annotations: Annotations) -> dict[str, Any]:
    """What a later reader of the run needs to know its source again, and to time it alike."""
    source, job = annotations.source, {"model": "given" if annotations.prior else None}
    if not (source and source.path):
        return job
    own_times = isinstance(source, VideoSource) and not source.retimed
    return job | {"source": fingerprint(source.path), "fps": None if own_times else source.fps}
