"""Writing a run or a project in one of the formats, whole or not at all."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from phitrack.errors import InputError
from phitrack.io.exchange import coco, cutouts, cvat, davis, labelme, mots, table, yolo
from phitrack.io.exchange.manifest import Manifest
from phitrack.io.exchange.records import Annotations, Page

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Format:
    title: str
    write: Callable[[Annotations, Iterable[Page], Path], None]
    picture: str = ""
    """Where a frame's picture goes, if the format is a data set with pictures."""
    from_pictures: bool = False


_IMAGES = "images/{frame:05}.jpg"
FORMATS = {
    "davis": Format("DAVIS PNG", davis.write, "JPEGImages/Full-Resolution/{name}/{frame:05}.jpg"),
    "coco": Format("COCO, run-length masks", coco.write, _IMAGES),
    "coco-polygons": Format("COCO, polygons", partial(coco.write, as_polygons=True), _IMAGES),
    "youtube-vis": Format("YouTube-VIS", coco.write_youtube_vis, "JPEGImages/{name}/{frame:05}.jpg"),
    "mots": Format("MOTS", mots.write, "images/{name}/{frame:06}.jpg"),
    "yolo": Format("YOLO segmentation", yolo.write, _IMAGES),
    "cvat": Format("CVAT for video 1.1, masks", cvat.write_masks),
    "cvat-polygons": Format("CVAT for video 1.1, polygon tracks", cvat.write_polygons),
    "labelme": Format("LabelMe", labelme.write, "{frame:05}.jpg"),
    "cutouts": Format("Cut-outs with alpha", cutouts.write, from_pictures=True),
    "csv": Format("CSV table of boxes and areas", table.write),
}
_SPELLINGS = {name.replace("-", ""): name for name in FORMATS} | {"cocorle": "coco", "ytvis": "youtube-vis"}


def format_name(text: str) -> str:
    """The name in `FORMATS` that the text means, whatever its case and punctuation."""
    if (name := _SPELLINGS.get(re.sub(r"[-_ ]", "", text.lower()))) is None:
        raise InputError(f"there is no format {text!r}; the formats are {', '.join(FORMATS)}")
    return name


def export(
    annotations: Annotations,
    format: str,
    out: str | Path,
    force: bool = False,
    images: bool = True,
    progress: Progress | None = None,
) -> Path:
    """Write the folder `out`. `force` replaces an earlier export in it, and never any other file.

    An exception from `progress`, as from anything else, leaves the folder as it was.
    """
    name, out = format_name(format), Path(out)
    earlier = replaceable(out, force)
    if FORMATS[name].from_pictures and annotations.source is None:
        raise InputError(f"{name} are made from the frames, and the source is not at hand; name it with --source")
    # The name becomes a folder's, and a line in a list of sequences.
    annotations = replace(annotations, name=re.sub(r"[^\w.-]+", "_", annotations.name).strip(".") or "clip")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".exporting-", dir=out if out.is_dir() else out.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        FORMATS[name].write(annotations, _pages(annotations, FORMATS[name], draft, images, progress), draft)
        files = _files(draft)
        frames = annotations.frames
        Manifest(
            format=name, frames=(frames.start, frames.stop), objects=[*annotations.objects.values()], files=files
        ).save(draft)
        if out.is_dir():
            _move_in(draft, files, out, earlier)
        else:
            draft.rename(out)
    return out


def replaceable(out: Path, force: bool) -> set[str]:
    """The files of an earlier export in `out`, which only `force` may replace."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file, and an export is a folder")
    if (manifest := Manifest.load(out)) and not force:
        raise InputError(f"{out}: it holds an earlier export; use --force to replace it")
    return set(manifest.files) & set(_files(out)) if manifest else set()


def _pages(
    annotations: Annotations, format: Format, folder: Path, images: bool, progress: Progress | None
) -> Iterator[Page]:
    frames, source, saves = annotations.frames, annotations.source, images and format.picture
    pictures = source.frames(frames.start, frames.stop) if source and (saves or format.from_pictures) else None
    for done, frame in enumerate(frames, 1):
        image = next(pictures).image if pictures else None
        file = format.picture.format(name=annotations.name, frame=frame)
        if saves and image is not None:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            pixels = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
            (folder / file).write_bytes(cv2.imencode(".jpg", pixels)[1].tobytes())
        yield Page(frame, file, [each for each in annotations.instances(frame) if each.patch], image)
        if progress:
            progress(done, len(frames))


def _files(folder: Path) -> list[str]:
    places = ((Path(place).relative_to(folder).parts, names) for place, _, names in os.walk(folder))
    return sorted("/".join((*parts, name)) for parts, names in places for name in names)


def _move_in(draft: Path, files: list[str], out: Path, earlier: set[str]) -> None:
    if foreign := [file for file in files if file not in earlier and (out / file).exists()]:
        raise InputError(f"{out / foreign[0]}: this file is in the way; export to another folder")
    for file in earlier:
        (out / file).unlink()
    for folder in sorted({parent for file in earlier for parent in Path(file).parents[:-1]}, reverse=True):
        with suppress(OSError):  # It holds something of the user's.
            (out / folder).rmdir()
    for file in (Manifest.FILE, *files):
        (out / file).parent.mkdir(parents=True, exist_ok=True)
        (draft / file).replace(out / file)
