"""Writing a run or a project in one of the formats, whole or not at all."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2

from phitrack.errors import InputError
from phitrack.io.destination import check_inputs, files_within, remove_files, writing
from phitrack.io.exchange import coco, cutouts, cvat, davis, labelme, mots, table, yolo
from phitrack.io.exchange.drafts import draft_for
from phitrack.io.exchange.manifest import Manifest
from phitrack.io.exchange.records import Annotations, Page
from phitrack.io.images import IMAGE_SUFFIXES
from phitrack.io.opening import source_files

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Format:
    title: str
    write: Callable[[Annotations, Iterable[Page], Path], None]
    picture: str = ""
    """Where a frame's picture goes, if the format is a data set with pictures."""
    from_pictures: bool = False
    trains: bool = True
    """Whether it is a training set, in which all that is not outlined counts as background."""


_IMAGES = "images/{frame:05}.jpg"
FORMATS = {
    "davis": Format("DAVIS PNG", davis.write, "JPEGImages/Full-Resolution/{name}/{frame:05}.jpg"),
    "coco": Format("COCO, run-length masks", coco.write, _IMAGES),
    "coco-polygons": Format("COCO, polygons", partial(coco.write, as_polygons=True), _IMAGES),
    "youtube-vis": Format("YouTube-VIS", coco.write_youtube_vis, "JPEGImages/{name}/{frame:05}.jpg"),
    "mots": Format("MOTS", mots.write, "images/{name}/{frame:06}.jpg"),
    "yolo": Format("YOLO segmentation", yolo.write, _IMAGES),
    "cvat": Format("CVAT for images 1.1, masks", cvat.write_masks, "images/{stem}.jpg", trains=False),
    "cvat-polygons": Format("CVAT for video 1.1, polygon tracks", cvat.write_polygons, trains=False),
    "labelme": Format("LabelMe", labelme.write, "{frame:05}.jpg"),
    "cutouts": Format("Cut-outs with alpha", cutouts.write, from_pictures=True, trains=False),
    "csv": Format("CSV table of boxes and areas", table.write, trains=False),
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
    keep_lost: bool = False,
) -> Path:
    """Write the folder `out`. `force` replaces an earlier export in it, and never any other file.

    A training set leaves out the frames in which an object is lost or not tracked, unless `keep_lost` is set.
    An exception from `progress`, as from anything else, leaves the folder as it was.
    """
    name, out = format_name(format), Path(out)
    earlier = replaceable(out, force, _inputs(annotations))
    if FORMATS[name].from_pictures and annotations.source is None:
        raise InputError(f"{name} are made from the frames, and the source is not at hand; name it with --source")
    # The name becomes a folder's, and a line in a list of sequences.
    annotations = replace(annotations, name=re.sub(r"[^\w.-]+", "_", annotations.name).strip(".") or "clip")
    frames, unknown = annotations.frames, [frame for frame in annotations.frames if not annotations.is_known(frame)]
    left_out = unknown if FORMATS[name].trains and not keep_lost else []
    if len(left_out) == len(frames):
        raise InputError(
            f"{out}: an object is lost or not tracked in every frame; --keep-lost exports them all the same"
        )
    with writing(out), draft_for(out) as draft:
        pages = _pages(annotations, FORMATS[name], draft, images, set(left_out), progress)
        FORMATS[name].write(annotations, pages, draft)
        files, objects = _files(draft), [*annotations.objects.values()]
        span = frames.start, frames.stop
        Manifest(format=name, frames=span, objects=objects, files=files, unknown=unknown, left_out=left_out).save(draft)
        if out.is_dir():
            _check_room(out, files, earlier, annotations)
            _move_in(draft, files, out, earlier)
        else:
            draft.rename(out)
    if left_out:
        logging.getLogger("phitrack").warning(f"{out}: {what_was_left_out(out)}; --keep-lost keeps them")
    return out


def what_was_left_out(out: Path) -> str | None:
    if not (manifest := Manifest.load(out)) or not manifest.left_out:
        return None
    count = f"{len(manifest.left_out):,} of {len(range(*manifest.frames)):,} frames"
    return f"left out {count}, in which an object is lost or not tracked"


def replaceable(out: Path, force: bool, inputs: Iterable[Path]) -> list[Path]:
    """The files of an earlier export in `out`, which only `force` may replace, and only if none is an input."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file, and an export is a folder")
    if not (manifest := Manifest.load(out)):
        return []
    if not force:
        raise InputError(f"{out}: it holds an earlier export; use --force to replace it")
    check_inputs(earlier := files_within(out, manifest.files), inputs, out)
    return earlier


def _inputs(annotations: Annotations) -> list[Path]:
    path = annotations.source and annotations.source.path
    return [*annotations.inputs, *(source_files(path) if path else ())]


def _pages(
    annotations: Annotations, format: Format, folder: Path, images: bool, left_out: set[int], progress: Progress | None
) -> Iterator[Page]:
    frames, source, saves = annotations.frames, annotations.source, images and format.picture
    pictures = source.frames(frames.start, frames.stop) if source and (saves or format.from_pictures) else None
    # CVAT finds a frame by its name before its number, and calls those of a video so.
    stems = source.names if source and len(set(source.names)) == len(source) else None
    for done, frame in enumerate(frames, 1):
        image = next(pictures).image if pictures else None
        if progress:
            progress(done, len(frames))
        if frame in left_out:
            continue
        file = format.picture.format(
            name=annotations.name, frame=frame, stem=stems[frame] if stems else f"frame_{frame:06}"
        )
        if saves and image is not None:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            pixels = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
            (folder / file).write_bytes(cv2.imencode(".jpg", pixels)[1].tobytes())
        yield Page(frame, file, [each for each in annotations.instances(frame) if each.mask], image)


def _files(folder: Path) -> list[str]:
    places = ((Path(place).relative_to(folder).parts, names) for place, _, names in os.walk(folder))
    return sorted("/".join((*parts, name)) for parts, names in places for name in names)


def _check_room(out: Path, files: list[str], earlier: list[Path], annotations: Annotations) -> None:
    paths, known = [out / file for file in files], set(earlier)
    if foreign := [path for path in paths if path not in known and os.path.lexists(path)]:
        raise InputError(f"{foreign[0]}: this file is in the way; export to another folder")
    folders = {path.parent for path in paths if path.suffix in IMAGE_SUFFIXES}
    if (source := annotations.source and annotations.source.path) and source.resolve() in map(Path.resolve, folders):
        raise InputError(f"{source}: the export would put pictures among these frames; export to another folder")


def _move_in(draft: Path, files: list[str], out: Path, earlier: list[Path]) -> None:
    remove_files(out, earlier)
    for file in (Manifest.FILE, *files):
        (out / file).parent.mkdir(parents=True, exist_ok=True)
        (draft / file).replace(out / file)
