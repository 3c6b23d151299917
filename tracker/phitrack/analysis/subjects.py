"""The measures of each object in one clip."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from phitrack.analysis.camera import STILL, CameraTracker
from phitrack.analysis.cycle import Cycle, find_cycle
from phitrack.analysis.motion import GroundPath, Motion
from phitrack.analysis.scale import Scale
from phitrack.analysis.silhouettes import Silhouettes
from phitrack.export.shapes import shape_table
from phitrack.geometry import Outline, Window
from phitrack.io.exchange import Annotations, Instance, TrackedObject
from phitrack.io.overlay import draw_overlay
from phitrack.io.rows import Row
from phitrack.io.video_writer import VideoWriter, join_videos
from phitrack.pipeline.writer import pixel_aspect_of
from phitrack.progress import Progress
from phitrack.shape import ShapeModel

PREVIEW_SIDE, PREVIEW_FRAMES = 854, 3000
"""The page holds its overlay, so that has at most this long side in pixels, and this many frames."""


@dataclass(frozen=True)
class Subject:
    """One object in one clip. Each array has an entry for each of `frames`, which is NaN where it does not show."""

    name: str
    clip: str
    """The name of its run or project."""
    object: TrackedObject
    frames: np.ndarray
    times: np.ndarray
    """In seconds from the source's first frame."""
    shown: np.ndarray
    model: ShapeModel
    """Its own, as in its run."""
    coefficients: np.ndarray
    """λ in that model, [frame, mode]."""
    cycle: Cycle | None
    no_cycle: str
    """Why it has no cycle, if it has none."""
    motion: Motion | None
    no_motion: str
    """Why its motion is not known, if it is not."""
    shared_coefficients: np.ndarray | None = None
    """λ in the model that several subjects share, [frame, mode]."""
    mirrored: bool = False
    """Whether it was mirrored for that model, to face as the first subject does."""


def measure_clip(
    name: str, annotations: Annotations, ids: Collection[int], scale: Scale, fixed_camera: bool, progress: Progress
) -> tuple[list[Subject], bytes | None]:
    """Those of the objects `ids` that show in `annotations`, and their overlay as an MP4 if the frames are at hand.

    `name` is the clip's, and `scale` the size of its pixels. With a `fixed_camera` the background is not followed.
    `progress` counts the frames twice: as they are fitted, and as they are watched.
    """
    frames, chosen = annotations.frames, annotations.part(slice(None), ids)
    rows: dict[int, list[Row]] = {}
    with shape_table(chosen, lambda done, total: progress(done, 2 * total)) as table:
        for row in filter(lambda row: row.pose, table.rows()):
            rows.setdefault(row.label, []).append(row)
    shapes = {id: Silhouettes(table.models[id], rows[id]) for id in sorted(rows)}
    centres = {id: dict(zip((row.frame for row in rows[id]), shapes[id].centres, strict=True)) for id in shapes}
    paths, preview = _watch(annotations, centres, fixed_camera, lambda done, total: progress(total + done, 2 * total))
    times = np.array([annotations.time(frame) for frame in frames])
    subjects = []
    for id, silhouettes in shapes.items():
        at = np.array([row.frame for row in rows[id]]) - frames.start
        if annotations.source is None:
            times[at] = [row.time for row in rows[id]]
        shown, model = np.isin(np.arange(len(frames)), at), table.models[id]
        coefficients = np.full((len(frames), len(model.modes)), np.nan)
        coefficients[at] = [row.coefficients for row in rows[id]]
        found = find_cycle(times, shown, rows[id], silhouettes, paths[id].points)
        cycle, no_cycle = (found, "") if isinstance(found, Cycle) else (None, found)
        sway = cycle.period_s if cycle and cycle.of == "shape" else 0
        motion = paths[id].motion(times, scale, float(pixel_aspect_of(annotations.source)), sway)
        no_motion = "" if motion else _why_no_motion(annotations, fixed_camera, shown)
        each = annotations.objects[id]
        title = name if len(annotations.objects) == 1 and each.style.name == str(id) else f"{name}, {each.name}"
        measures = model, coefficients, cycle, no_cycle, motion, no_motion
        subjects.append(Subject(title, name, each, np.array(frames), times, shown, *measures))
    return subjects, preview


def _why_no_motion(annotations: Annotations, fixed_camera: bool, shown: np.ndarray) -> str:
    if fixed_camera or not (shown[1:] & shown[:-1]).any():
        return "it never shows in two frames running"
    cause = "the background has too little texture to follow" if annotations.source else "the video is not at hand"
    return f"{cause}; if the camera stood still, add `fixed_camera=True`"


def _watch(
    annotations: Annotations, centres: Mapping[int, Mapping[int, np.ndarray]], fixed_camera: bool, progress: Progress
) -> tuple[dict[int, GroundPath], bytes | None]:
    """One pass over the video gives both the objects' paths over the ground and the page's overlay."""
    frames, source = annotations.frames, annotations.source
    paths, camera = {id: GroundPath(len(frames), annotations.shape) for id in centres}, CameraTracker(annotations.shape)

    def pictures() -> Iterator[tuple[int, np.ndarray, list[Instance]]]:
        images = source.frames(frames.start, frames.stop) if source else None
        for done, frame in enumerate(frames, 1):
            image = next(images).image if images else None
            instances = [each for each in annotations.instances(frame) if each.mask]
            masks = {each.id: each.mask for each in instances}
            step = STILL if fixed_camera else None if image is None else camera.step(image, masks.values())
            for id, path in paths.items():
                path.add(step, centres[id].get(frame), masks.get(id))
            progress(done, len(frames))
            if image is not None and (done - 1) % math.ceil(len(frames) / PREVIEW_FRAMES) == 0:
                yield frame, image, [each for each in instances if each.id in paths]

    return paths, _preview(annotations, pictures())


def _preview(annotations: Annotations, pictures: Iterable[tuple[int, np.ndarray, list[Instance]]]) -> bytes | None:
    step = max(max(annotations.shape) / PREVIEW_SIDE, 1)
    height, width = (max(round(side / step), 1) for side in annotations.shape)
    styles, aspect = {id: each.style for id, each in annotations.objects.items()}, pixel_aspect_of(annotations.source)
    with TemporaryDirectory() as folder:
        draft, whole = Path(folder, "draft.mp4"), Path(folder, "whole.mp4")
        with VideoWriter(draft, (height, width), annotations.fps, crf=30, pixel_aspect=aspect) as video:
            for frame, image, instances in pictures:
                small = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
                outlines = {each.id: _shrunk(each.outline(), step) for each in instances}
                video.write(draw_overlay(small, outlines, styles=styles), annotations.time(frame))
        if annotations.source is None:
            return None
        join_videos([(draft, 0.0)], whole)
        return whole.read_bytes()


def _shrunk(outline: Outline, step: float) -> Outline:
    window = outline.window
    x, y = (window.x + 0.5) / step - 0.5, (window.y + 0.5) / step - 0.5
    return Outline(Window(x, y, window.step / step, window.width, window.height), outline.phi)
