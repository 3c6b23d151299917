"""A NIfTI label volume as the keyframes of a source."""

from pathlib import Path

import numpy as np

from phitrack.errors import InputError
from phitrack.io.ids import label_table, relabelled
from phitrack.io.keyframes import LazyMasks, labels_in, split_labels
from phitrack.io.medical.reading import read_label_volume
from phitrack.io.source import Source


def read_volume_keyframes(path: Path, source: Source, start: int) -> tuple[dict[int, LazyMasks], set[int]]:
    """Each object's keyframes for `source` in the volume `path`, and their frames.

    A single plane is for the frame `start`. Of several, those that have labels are keyframes.
    """
    volume = read_label_volume(path, source.path)
    planes = volume.reshape(-1, *volume.shape[-2:])
    if planes.shape[1:] != source.shape or len(planes) not in (1, len(source)):
        sizes = (
            f"{planes.shape[2]}x{planes.shape[1]}x{len(planes)}",
            f"{source.shape[1]}x{source.shape[0]}x{len(source)}",
        )
        raise InputError(f"{path}: the labels are {sizes[0]}, but the frames are {sizes[1]}")
    masks = {frame: plane for frame, plane in enumerate(planes, start if len(planes) == 1 else 0) if plane.any()}
    try:
        table = label_table(map(labels_in, masks.values()))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    masks = {frame: relabelled(np.ascontiguousarray(plane), table) for frame, plane in masks.items()}
    return split_labels(masks, {frame: labels_in(mask) for frame, mask in masks.items()}), set(masks)
