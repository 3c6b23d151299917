"""Folders of masks: keyframes, truth and training sets. Masks are read when asked for, so memory stays flat."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.errors import InputError
from phitrack.io.folders import frame_numbers, is_run, list_images, masks_folder, some_names
from phitrack.io.keyframes import LazyMasks, labels_in
from phitrack.io.masks import Legend, read_labels
from phitrack.limits import MAX_TRAINING_MASKS

log = logging.getLogger("phitrack")


class MaskFiles(LazyMasks):
    """The label maps in `files`, by frame number. If `shape` is given, each must have it."""

    def __init__(self, files: dict[int, Path], shape: tuple[int, ...] | None = None) -> None:
        self.files, legend = files, Legend(list(files.values()))
        read = lru_cache(1)(lambda frame: read_labels(files[frame], shape, legend))  # Each of its objects asks for it.
        super().__init__(files, lambda frame: read(frame).copy())


class KeyframeFiles(MaskFiles):
    """As `MaskFiles`, but all the `files` are read and checked against `shape` at once, before any tracking."""

    def __init__(self, files: dict[int, Path], shape: tuple[int, ...] | None = None) -> None:
        super().__init__(files, shape)
        self.labels = {frame: labels_in(mask) for frame, mask in self.items()}  # The objects in each keyframe.


class TrainingMasks(Sequence[np.ndarray]):
    """A boolean mask for each of `files`: its object `label` or, for None, all its objects as one."""

    def __init__(self, files: list[Path], label: int | None) -> None:
        self.files, self._label, self._legend = files, label, Legend(files)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return TrainingMasks(self.files[index], self._label)
        labels = read_labels(self.files[index], legend=None if self._label is None else self._legend)
        return labels > 0 if self._label is None else labels == self._label

    def __len__(self) -> int:
        return len(self.files)


def read_keyframes(
    path: str | Path, shape: tuple[int, ...] | None, start: int = 0, names: Sequence[str] = ()
) -> KeyframeFiles:
    """The mask `path`, which is for frame `start`, or a folder of masks named by frame number.

    Each must have `shape`, if it is given. `names` are the source's own file names: masks that are named after them
    belong to those frames.
    """
    path = Path(path)
    keyframes = KeyframeFiles(mask_files(path, names) if path.is_dir() else {start: path}, shape)
    if not any(keyframes.labels.values()):
        raise InputError(f"{path}: there is no object in {'these masks' if path.is_dir() else 'this mask'}")
    return keyframes


def mask_files(folder: Path, names: Sequence[str] = ()) -> dict[int, Path]:
    """The masks in `folder` by frame number, or by the frames' own `names`. A run's folder stands for its masks."""
    images = list_masks(folder)
    frames = {name: frame for frame, name in enumerate(names)}
    named = {frames[path.stem]: path for path in images if path.stem in frames}
    if len(named) == len(images) and not is_run(images[0].parents[1]):
        frame, path = next(iter(named.items()))
        if path.stem.isdecimal() and int(path.stem) != frame:
            log.warning(f"{folder}: the masks are named after the frames' files, so {path.name} is for frame {frame}")
        return named
    if not (files := frame_numbers(images)):
        raise InputError(f"{folder}: no mask is named by its frame number, like 00000.png")
    if strays := sorted(set(images) - set(files.values())):
        log.warning(f"{folder}: left out {some_names(strays)}: no frame number in the name")
    return files


def read_masks(folder: str | Path, label: int | None = None) -> TrainingMasks:
    """The training set in `folder`, in the order of its names: each file's object `label`, or all its objects."""
    images = list_masks(Path(folder))
    if len(images) > MAX_TRAINING_MASKS:
        raise InputError(f"{folder}: {len(images)} masks is past the limit of {MAX_TRAINING_MASKS}")
    return TrainingMasks(images, label)


def list_masks(folder: Path) -> list[Path]:
    """The mask files in `folder`, in order. A run's folder stands for its masks."""
    if (masks := masks_folder(folder)) != folder:  # Beside a run's own masks, a user may keep copies and corrections.
        images = [path for path in list_images(masks.absolute()) if path.stem.isdecimal() and path.suffix == ".png"]
    else:
        images = list_images(folder.absolute())
    if not images:
        raise InputError(f"{folder}: the folder holds no masks")
    return images
