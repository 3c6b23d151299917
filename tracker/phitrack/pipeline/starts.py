"""From `--init` or `--box` to each object's keyframes."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from phitrack.errors import InputError
from phitrack.io import Source, read_keyframes
from phitrack.io.database import is_project
from phitrack.io.exchange import davis, documents, read_tracks
from phitrack.io.ids import assign_labels, label_table, relabelled
from phitrack.io.keyframes import Masks, labels_in, split_labels
from phitrack.io.medical.reading import is_nifti, read_label_volume
from phitrack.io.project_keyframes import read_project_keyframes
from phitrack.io.run import lost_in
from phitrack.pipeline.job import TrackJob
from phitrack.tracking.schedule import Keyframes

Starts = tuple[Keyframes, Collection[int]]
"""The keyframes, and the frames of those that show an object."""


def read_starts(job: TrackJob, source: Source, frames: range) -> Keyframes:
    if (init := job.init) is None:
        return {label: {job.start: prompt} for label, prompt in enumerate(job.prompts, 1)}
    if is_nifti(init):
        keyframes, shown = _from_volume(init, source, job.start)
    elif is_project(init):
        keyframes, shown = read_project_keyframes(init, source.shape, len(source))
    elif (
        (documents.find(init) or davis.sequences(init) != [init])
        if init.is_dir()
        else documents.is_annotation_file(init)
    ):
        keyframes, shown = _from_annotations(init, source)
    else:
        keyframes, shown = _from_masks(init, source, job.start)
    if not any(frame in frames for frame in shown):
        raise InputError(f"{init}: no keyframe shows an object in frames {frames[0]} to {frames[-1]}")
    return keyframes


def _from_masks(path: Path, source: Source, start: int) -> Starts:
    masks = read_keyframes(path, source.shape, start, source.names)
    if (last := max(masks)) >= len(source):
        raise InputError(
            f"{masks.files[last]}: this is for frame {last}, but the last frame of {source.path} is "
            f"{len(source) - 1} (frames are counted from 0)"
        )
    return split_labels(masks, masks.labels, lost_in(path)), [frame for frame, labels in masks.labels.items() if labels]


def _from_volume(path: Path, source: Source, start: int) -> Starts:
    """One plane is the start. In a volume of the loop's length, the planes that have labels are the keyframes."""
    volume = read_label_volume(path, source.path)
    planes = volume.reshape(-1, *volume.shape[-2:])
    if planes.shape[1:] != source.shape or len(planes) not in (1, len(source)):
        sizes = (
            f"{planes.shape[2]}x{planes.shape[1]}x{len(planes)}",
            f"{source.shape[1]}x{source.shape[0]}x{len(source)}",
        )
        raise InputError(f"{path}: the labels are {sizes[0]}, but the frames are {sizes[1]}")
    masks = {frame: plane for frame, plane in enumerate(planes, start if len(planes) == 1 else 0) if plane.any()}
    table = label_table(map(labels_in, masks.values()))
    masks = {frame: relabelled(np.ascontiguousarray(plane), table) for frame, plane in masks.items()}
    return split_labels(masks, {frame: labels_in(mask) for frame, mask in masks.items()}), masks.keys()


def _from_annotations(path: Path, source: Source) -> Starts:
    """Objects keep their ids where those can be labels, and the others take the free ones as they appear."""
    tracks = read_tracks(path, source.shape, len(source), source.names)
    labels = assign_labels([track.first.identity for track in tracks])
    keyframes = {label: Masks(track.runs, track.mask) for label, track in zip(labels, tracks, strict=True)}
    return keyframes, {frame for track in tracks for frame in track.shown}
