"""Writing a run or a project in one of the formats, whole or not at all."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import cv2

from phitrack.errors import InputError
from phitrack.export.drafts import draft_for
from phitrack.export.formats import FORMATS, ExportFormat, format_name
from phitrack.export.shapes import shape_table
from phitrack.io.destination import check_inputs, files_within, remove_files, write_json, writing
from phitrack.io.exchange.manifest import Manifest
from phitrack.io.exchange.records import Annotations, Page
from phitrack.io.folders import RECORD, is_run
from phitrack.io.images import IMAGE_SUFFIXES
from phitrack.io.opening import source_files
from phitrack.io.run import Run, source_places
from phitrack.progress import Progress


def export(
    annotations: Annotations,
    format: str,
    out: str | Path,
    force: bool = False,
    images: bool = True,
    progress: Progress | None = None,
    keep_lost: bool = False,
) -> Path:
    """Write `annotations` in `format` as the folder `out`, and return it. Any error leaves the folder as it was.

    Args:
        force: Whether to replace an earlier export in the folder. No other file is ever replaced.
        images: Whether a data set gets its pictures.
        progress: Called after each frame. It may raise an exception to cancel.
        keep_lost: Whether a training set keeps the frames in which an object is lost or not tracked.
    """
    name, out, report = format_name(format), Path(out), progress or (lambda done, total: None)
    chosen, earlier = FORMATS[name], replaceable(out, force, _inputs(annotations))
    if chosen.needs_frames and annotations.source is None:
        raise InputError(f"{name} is made from the frames, and the source is not at hand; name it with `source`")
    # The name becomes a folder's, and a line in a list of sequences.
    annotations = replace(annotations, name=re.sub(r"[^\w.-]+", "_", annotations.name).strip(".") or "clip")
    frames, unknown = annotations.frames, [frame for frame in annotations.frames if not annotations.is_known(frame)]
    left_out = unknown if chosen.trains and not keep_lost else []
    if len(left_out) == len(frames):
        raise InputError(
            f"{out}: an object is lost or not tracked in every frame; `keep_lost=True` exports them all the same"
        )
    fitting = len(frames) * chosen.needs_shapes
    with writing(out), draft_for(out) as draft, ExitStack() as tables:
        if fitting:
            table = tables.enter_context(shape_table(annotations, lambda done, total: report(done, 2 * total)))
            annotations = replace(annotations, shapes=lambda: table)
        pages = _pages(
            annotations, chosen, draft, images, {*left_out}, lambda done, total: report(fitting + done, fitting + total)
        )
        chosen.write(annotations, pages, draft)
        if is_run(draft) and annotations.source and annotations.source.path:  # The way there starts from `out`.
            write_json(draft / RECORD, Run(draft).record | source_places(out, annotations.source.path))
        files, objects = _files(draft), [*annotations.objects.values()]
        span = frames.start, frames.stop
        Manifest(format=name, frames=span, objects=objects, files=files, unknown=unknown, left_out=left_out).save(draft)
        if out.is_dir():
            _check_room(out, files, earlier, annotations)
            _move_in(draft, files, out, earlier)
        else:
            draft.rename(out)
    if missing := what_is_missing(out):
        logging.getLogger("phitrack").warning(f"{out}: {missing}" + "; `keep_lost=True` keeps them" * bool(left_out))
    return out


def what_is_missing(out: Path) -> str | None:
    """What to tell the user about the export in `out`, if it lacks an object or leaves out frames for that reason."""
    if not (manifest := Manifest.load(out)) or not manifest.unknown:
        return None
    count = f"{len(manifest.unknown):,} of {len(range(*manifest.frames)):,} frames"
    if manifest.left_out:
        return f"left out {count}, in which an object is lost or not tracked"
    return f"an object is lost or not tracked in {count}, first in frame {manifest.unknown[0]}"


def replaceable(out: Path, force: bool, inputs: Iterable[Path]) -> list[Path]:
    """The files of an earlier export in `out`, which only `force` may replace, and only if none is among `inputs`."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: this is a file, and an export is a folder")
    if not (manifest := Manifest.load(out)):
        return []
    if not force:
        raise InputError(f"{out}: it holds an earlier export; use `force=True` to replace it")
    check_inputs(earlier := files_within(out, manifest.files), inputs, out)
    return earlier


def _inputs(annotations: Annotations) -> list[Path]:
    path = annotations.source and annotations.source.path
    return [*annotations.inputs, *(source_files(path) if path else ())]


def _pages(
    annotations: Annotations, format: ExportFormat, folder: Path, images: bool, left_out: set[int], progress: Progress
) -> Iterator[Page]:
    frames, source, saves = annotations.frames, annotations.source, images and format.picture
    pictures = source.frames(frames.start, frames.stop) if source and (saves or format.needs_frames) else None
    # CVAT finds a frame by its name before its number, and calls those of a video so.
    stems = source.names if source and len(set(source.names)) == len(source) else None
    for done, frame in enumerate(frames, 1):
        image = next(pictures).image if pictures else None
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
