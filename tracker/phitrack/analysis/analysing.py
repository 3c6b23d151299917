"""`analyse`: from runs and projects to their measures."""

import itertools
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from phitrack.analysis.inputs import SavedClip, open_saved
from phitrack.analysis.outputs import check_folder, write_analysis
from phitrack.analysis.result import ShapeAnalysis
from phitrack.analysis.scale import Scale
from phitrack.analysis.shared import share_model
from phitrack.analysis.subjects import Subject, measure_clip
from phitrack.annotation import Project
from phitrack.errors import InputError
from phitrack.io.exchange import Annotations
from phitrack.io.exchange.records import plain_object
from phitrack.io.run import Run
from phitrack.limits import MAX_OBJECTS
from phitrack.pipeline.overlap import limit_thread_pools
from phitrack.progress import Progress

MAX_OUTLINES = 2_000_000
"""Frames times objects, over all the clips. Each outline's row is held in memory."""

Saved = str | Path | Run | Project


def analyse(
    saved: Saved | Sequence[Saved],
    out: str | Path | None = None,
    *,
    objects: Collection[int | str] | None = None,
    frames: slice = slice(None),
    scale: str | Scale | Sequence[str | Scale] | None = None,
    fixed_camera: bool = False,
    force: bool = False,
    progress: Progress | None = None,
) -> ShapeAnalysis:
    """Measure the cycle and the motion of each object, and compare the shapes of several, as `phitrack analyse` does.

    Args:
        saved: A run or a project, or its path, or a list of them. A project's stale frames are tracked first.
        out: A folder for the page and the tables. Without it nothing is written.
        objects: The ids or names of the objects to measure. By default, all.
        frames: The range to measure in each clip, in the source's frame numbers.
        scale: A known length in the first frame measured, such as `"240px=1.8m"`: one for all clips, or one for each.
        fixed_camera: Take the camera to stand still, instead of measuring its motion from the background.
        force: Whether to replace an earlier analysis in `out`.
        progress: Called after each frame of each pass. It may raise an exception to cancel.
    """
    given = [saved] if isinstance(saved, str | Path | Run | Project) else list(saved)
    if not 0 < len(given) <= MAX_OBJECTS:
        raise InputError(f"{len(given)} runs or projects: give from 1 to {MAX_OBJECTS}")
    scales, report = _scales(scale, len(given)), progress or (lambda done, total: None)
    if out is not None:
        check_folder(Path(out), force)
    with ExitStack() as files:
        opened = [files.enter_context(open_saved(each)) for each in given]
        ids = _chosen(opened, frames, objects)
        clips = {name: _up_to_date(each, frames, report) for name, each in zip(_names(opened), opened, strict=True)}
        clips = _told_apart(clips, ids)
        files.enter_context(limit_thread_pools())
        length = sum(len(annotations.frames) for annotations in clips.values())
        total, done = length * (2 + (sum(map(len, ids)) > 1)), 0

        def count(before: int, step: int, _: int) -> None:
            report(before + step, total)

        subjects: list[Subject] = []
        videos, model = {}, None
        for (name, annotations), own, size in zip(clips.items(), ids, scales, strict=True):
            found, videos[name] = measure_clip(name, annotations, own, size, fixed_camera, partial(count, done))
            if not found:
                first, last = annotations.frames[0], annotations.frames[-1]
                raise InputError(f"{name}: no object to measure shows in frames {first} to {last}")
            subjects, done = subjects + found, done + 2 * len(annotations.frames)
        if len(subjects) > 1:
            model, subjects = share_model(subjects, clips, partial(count, done))
    analysis = ShapeAnalysis(subjects, model, videos)
    if out is not None:
        write_analysis(analysis, Path(out), force)
    return analysis


def _scales(scale: str | Scale | Sequence[str | Scale] | None, count: int) -> list[Scale]:
    given = [scale] if isinstance(scale, str | Scale | int | float) else scale or [Scale()]
    scales = [each if isinstance(each, Scale) else Scale.parse(each) for each in given]
    if len(scales) not in (1, count):
        raise InputError(f"`scale` is given {len(scales)} times; give it once, or once for each of the {count} clips")
    if len(units := sorted({each.unit for each in scales})) > 1:
        raise InputError(f"`scale` is given in {' and in '.join(units)}; use one unit")
    return scales * (count // len(scales))


def _chosen(opened: Sequence[SavedClip], frames: slice, objects: Collection[int | str] | None) -> list[list[int]]:
    """Each clip's objects. One that is asked for must be in some clip, and each clip must have one."""
    ids = []
    for each in opened:
        wanted = objects and [
            one for one in objects if each.annotations.find(one) or not any(c.annotations.find(one) for c in opened)
        ]
        try:
            ids.append(list(each.annotations.part(frames, wanted or objects).objects))
        except InputError as error:
            raise InputError(f"{each.path}: {error}") from None
    outlines = sum(len(own) * len(each.annotations.part(frames).frames) for own, each in zip(ids, opened, strict=True))
    if sum(map(len, ids)) > MAX_OBJECTS or outlines > MAX_OUTLINES:
        limit = f"{MAX_OBJECTS} objects and {MAX_OUTLINES:,} outlines"
        raise InputError(f"this is past the limit of {limit}; choose fewer objects or frames")
    return ids


def _up_to_date(saved: SavedClip, frames: slice, progress: Progress) -> Annotations:
    if (project := saved.project) is None:
        return saved.annotations.part(frames)
    stale, done = sum(int(project.timeline(id).stale.sum()) for id in project.objects), itertools.count(1)
    project.track(on_frame=lambda id, frame: progress(min(next(done), stale), stale + 1))
    return project.annotations(saved.annotations.source).part(frames)


def _told_apart(clips: dict[str, Annotations], ids: Sequence[Sequence[int]]) -> dict[str, Annotations]:
    """Every run's first object has the same colour, so the subjects get new ones if any two share theirs."""
    chosen = [(name, id) for name, own in zip(clips, ids, strict=True) for id in own]
    if len({clips[name].objects[id].colour for name, id in chosen}) == len(chosen):
        return clips
    objects = {name: dict(annotations.objects) for name, annotations in clips.items()}
    for place, (name, id) in enumerate(chosen, 1):
        objects[name][id] = replace(objects[name][id], colour=plain_object(place).colour)
    return {name: replace(annotations, objects=objects[name]) for name, annotations in clips.items()}


def _names(opened: Sequence[SavedClip]) -> list[str]:
    """Runs that have one name, in different folders, are told apart by those folders, or else by a number."""
    names = [each.name for each in opened]
    names = [
        f"{each.path.absolute().parent.name}/{each.name}" if names.count(each.name) > 1 else each.name
        for each in opened
    ]
    return [f"{name} ({place + 1})" if names.count(name) > 1 else name for place, name in enumerate(names)]
