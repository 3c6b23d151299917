"""From `--init`, `--box` or `--point` to each object's keyframes."""

from collections.abc import Collection
from pathlib import Path

from phitrack.errors import InputError
from phitrack.io import Source, read_keyframes
from phitrack.io.database import is_project
from phitrack.io.exchange import davis, documents, read_tracks
from phitrack.io.ids import assign_labels
from phitrack.io.keyframes import LazyMasks, split_labels
from phitrack.io.label_volumes import read_volume_keyframes
from phitrack.io.medical.reading import is_nifti
from phitrack.io.project_keyframes import read_project_keyframes
from phitrack.io.run import lost_in
from phitrack.pipeline.job import TrackJob
from phitrack.segmentation import Prompt, Segmenter
from phitrack.shape import ShapeModel
from phitrack.tracking.schedule import Keyframes

Starts = tuple[Keyframes, Collection[int]]
"""The keyframes, and the frames of those that show an object."""


def read_starts(job: TrackJob, source: Source, frames: range) -> Keyframes:
    """The keyframes of each object of `job` in `source`. One of them must lie in `frames`."""
    if (init := job.init) is None:
        return _from_prompts(job, source)
    keyframes: Keyframes
    shown: Collection[int]
    if is_nifti(init):
        keyframes, shown = read_volume_keyframes(init, source, job.start)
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


def _from_prompts(job: TrackJob, source: Source) -> Keyframes:
    """Each box or point becomes an outline here, so the keyframe that is stored is the one that is tracked from."""
    model = ShapeModel.load(job.model) if job.model else None
    image, *following = (frame.image for frame in source.frames(job.start, min(job.start + 2, len(source))))
    segmenter = Segmenter(image, model, job.settings, following=following[0] if following else None)
    try:
        outlines = segmenter.outline_each([Prompt.from_numbers(each) for each in job.prompts])
    except InputError as error:
        raise InputError(f"{job.source}: {error}") from None
    return {label: {job.start: outline} for label, outline in enumerate(outlines, 1)}


def _from_masks(path: Path, source: Source, start: int) -> Starts:
    masks = read_keyframes(path, source.shape, start, source.names)
    if (last := max(masks)) >= len(source):
        raise InputError(
            f"{masks.files[last]}: this is for frame {last}, but the last frame of {source.path} is "
            f"{len(source) - 1} (frames are counted from 0)"
        )
    return split_labels(masks, masks.labels, lost_in(path)), [frame for frame, labels in masks.labels.items() if labels]


def _from_annotations(path: Path, source: Source) -> Starts:
    """Objects keep their ids where those can be labels, and the others take the free ones as they appear."""
    tracks = read_tracks(path, source.shape, len(source), source.names)
    labels = assign_labels([track.first.identity for track in tracks])
    keyframes = {label: LazyMasks(track.packed, track.mask) for label, track in zip(labels, tracks, strict=True)}
    return keyframes, {frame for track in tracks for frame in track.shown}
