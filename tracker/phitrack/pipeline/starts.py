"""From `--init` or `--box` to each object's keyframes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from phitrack.errors import InputError
from phitrack.io import Source, read_keyframes
from phitrack.io.exchange import Patch, documents, read_tracks
from phitrack.io.mask_folders import labels_in
from phitrack.io.masks import without_void
from phitrack.io.medical.reading import is_nifti, read_label_volume
from phitrack.limits import MAX_OBJECTS
from phitrack.pipeline.job import TrackJob
from phitrack.tracking.schedule import Keyframes, keyed_frames, split_labels

Present = Mapping[int, list[int]]
"""The labels that each keyframe shows."""


def read_starts(job: TrackJob, source: Source, frames: range) -> Keyframes:
    if (init := job.init) is None:
        return {1: {job.start: job.box}}
    if is_nifti(init):
        keyframes, present = _from_volume(init, source, job.start)
    elif documents.find(init) if init.is_dir() else documents.is_annotation_file(init):
        keyframes, present = _from_annotations(init, source)
    else:
        keyframes, present = _from_masks(init, source, job.start)
    if not any(labels for frame, labels in present.items() if frame in frames):
        raise InputError(f"{init}: no keyframe shows an object in frames {frames[0]} to {frames[-1]}")
    return keyframes


def _from_masks(path: Path, source: Source, start: int) -> tuple[Keyframes, Present]:
    masks = read_keyframes(path, source.shape, start, source.names)
    if (last := max(masks)) >= len(source):
        raise InputError(
            f"{masks.files[last]}: this is for frame {last}, but the last frame of {source.path} is "
            f"{len(source) - 1} (frames are counted from 0)"
        )
    return split_labels(masks, masks.labels), masks.labels


def _from_volume(path: Path, source: Source, start: int) -> tuple[Keyframes, Present]:
    """One plane is the start. In a volume of the loop's length, the planes that have labels are the keyframes."""
    volume = read_label_volume(path)
    planes = volume.reshape(-1, *volume.shape[-2:])
    if planes.shape[1:] != source.shape or len(planes) not in (1, len(source)):
        sizes = (
            f"{planes.shape[2]}x{planes.shape[1]}x{len(planes)}",
            f"{source.shape[1]}x{source.shape[0]}x{len(source)}",
        )
        raise InputError(f"{path}: the labels are {sizes[0]}, but the frames are {sizes[1]}")
    masks = {frame: plane for frame, plane in enumerate(planes, start if len(planes) == 1 else 0) if plane.any()}
    masks = {frame: without_void(np.array(plane, order="C")) for frame, plane in masks.items()}
    present = {frame: labels_in(mask) for frame, mask in masks.items()}
    return split_labels(masks, present), present


def _from_annotations(path: Path, source: Source) -> tuple[Keyframes, Present]:
    """Objects keep their ids where those can be labels, and are otherwise numbered as they appear."""
    marks, complete = read_tracks(path, source.shape, len(source), source.names)
    objects: dict[tuple, dict[int, Patch]] = defaultdict(dict)
    for mark in marks:
        assert mark.frame is not None
        patches = objects[mark.category, mark.identity]
        patches[mark.frame] = Patch.union([mark.patch, patches.get(mark.frame, mark.patch)])
        if len(objects) > MAX_OBJECTS:
            raise InputError(f"{path}: it has more than {MAX_OBJECTS} objects, which is the limit")
    ids = [identity for _, identity in objects]
    usable = len(set(ids)) == len(ids) and set(ids) <= set(range(1, MAX_OBJECTS + 1))
    labelled = dict(zip(ids if usable else range(1, len(ids) + 1), objects.values(), strict=True))
    present = defaultdict(list)
    for label, patches in labelled.items():
        for frame in filter(patches.get, patches):
            present[frame].append(label)
    for label, frames in keyed_frames({frame: present[frame] for frame in complete}).items():
        labelled[label] = dict.fromkeys(frames, Patch.union([])) | labelled[label]
    return {label: _Masks(patches, source.shape) for label, patches in labelled.items()}, present


class _Masks(Mapping[int, np.ndarray]):
    """Patches, made into whole masks only when asked for."""

    def __init__(self, patches: dict[int, Patch], shape: tuple[int, int]) -> None:
        self._patches, self._shape = patches, shape

    def __getitem__(self, frame: int) -> np.ndarray:
        return self._patches[frame].on(self._shape)

    def __contains__(self, frame: object) -> bool:
        return frame in self._patches

    def __iter__(self) -> Iterator[int]:
        return iter(sorted(self._patches))

    def __len__(self) -> int:
        return len(self._patches)
