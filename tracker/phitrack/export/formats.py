"""The table of the formats."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from phitrack.errors import InputError
from phitrack.export import mattes, results
from phitrack.io.exchange import coco, cutouts, cvat, davis, labelme, mots, table, yolo
from phitrack.io.exchange.records import Annotations, Page


@dataclass(frozen=True)
class ExportFormat:
    """A format's `title`, and the function that will `write` annotations and their pages into a folder."""

    title: str
    write: Callable[[Annotations, Iterable[Page], Path], None]
    picture: str = ""
    """Where a frame's picture goes, if the format is a data set with pictures."""
    needs_frames: bool = False
    """Whether it is made from the pictures."""
    needs_shapes: bool = False
    """Whether it is made from each object's pose and λ."""
    trains: bool = False
    """Whether it is a training set, in which all that is not outlined counts as background."""


_IMAGES = "images/{frame:05}.jpg"
FORMATS = {
    "davis": ExportFormat("DAVIS PNG", davis.write, "JPEGImages/Full-Resolution/{name}/{frame:05}.jpg", trains=True),
    "run": ExportFormat(
        "All results: masks, overlay, shape.csv, plot and models",
        partial(results.write, outputs=("masks", "overlay", "table", "plot", "models")),
        needs_frames=True,
        needs_shapes=True,
    ),
    "overlay": ExportFormat(
        "Overlay video", partial(results.write, outputs=("overlay",)), needs_frames=True, needs_shapes=True
    ),
    "shapes": ExportFormat(
        "Coefficients: shape.csv, plot and models",
        partial(results.write, outputs=("table", "plot", "models")),
        needs_shapes=True,
    ),
    "matte": ExportFormat("Matte, PNG sequence with alpha", mattes.write_pictures, needs_frames=True),
    "matte-video": ExportFormat("Matte, ProRes 4444 video with alpha", mattes.write_video, needs_frames=True),
    "coco": ExportFormat("COCO, run-length masks", coco.write, _IMAGES, trains=True),
    "coco-polygons": ExportFormat("COCO, polygons", partial(coco.write, as_polygons=True), _IMAGES, trains=True),
    "youtube-vis": ExportFormat("YouTube-VIS", coco.write_youtube_vis, "JPEGImages/{name}/{frame:05}.jpg", trains=True),
    "mots": ExportFormat("MOTS", mots.write, "images/{name}/{frame:06}.jpg", trains=True),
    "yolo": ExportFormat("YOLO segmentation", yolo.write, _IMAGES, trains=True),
    "cvat": ExportFormat("CVAT for images 1.1, masks", cvat.write_masks, "images/{stem}.jpg"),
    "cvat-polygons": ExportFormat("CVAT for video 1.1, polygon tracks", cvat.write_polygons),
    "labelme": ExportFormat("LabelMe", labelme.write, "{frame:05}.jpg", trains=True),
    "cutouts": ExportFormat("Cut-outs with alpha", cutouts.write, needs_frames=True),
    "csv": ExportFormat("CSV table of boxes and areas", table.write),
}
_SPELLINGS = {name.replace("-", ""): name for name in FORMATS} | {
    "cocorle": "coco",
    "ytvis": "youtube-vis",
    "mattes": "matte",
    "shape": "shapes",
}


def format_name(text: str) -> str:
    """The name in `FORMATS` that `text` means, whatever its case and punctuation."""
    if (name := _SPELLINGS.get(re.sub(r"[-_ ]", "", text.lower()))) is None:
        raise InputError(f"there is no format {text!r}; the formats are {', '.join(FORMATS)}")
    return name
