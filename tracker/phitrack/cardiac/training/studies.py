"""A lab's own labelled studies: `NAME_labels.nii.gz` beside `NAME.nii.gz`, or beside a DICOM folder `NAME`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from phitrack.cardiac.starts import roles
from phitrack.cardiac.training.augmentation import BACKGROUND, LEFT, RIGHT, WALL, Example
from phitrack.errors import InputError
from phitrack.io.medical import read_label_volume, read_volume

LABELS_NAME = re.compile(r"(.+)_(labels|gt)\.nii(\.gz)?", re.IGNORECASE)


def labelled_studies(folders: Sequence[Path]) -> list[Example]:
    """Every labelled image of the studies in `folders`."""
    examples: list[Example] = []
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        named = {
            path: match[1] for path in sorted(folder.rglob("[!.]*")) if (match := LABELS_NAME.fullmatch(path.name))
        }
        if not named:
            raise InputError(f"{folder}: holds no labels; beside NAME.nii.gz, they are called NAME_labels.nii.gz")
        for path, name in named.items():
            images = [each for end in (".nii.gz", ".nii", "") if (each := path.with_name(name + end)).exists()]
            if not images:
                raise InputError(f"{path}: its images, {name}.nii.gz, are not beside it")
            examples += _examples(images[0], path)
    return examples


def _examples(images: Path, path: Path) -> Iterator[Example]:
    """Every slice of each phase that has labels. One without any teaches where the heart ends."""
    study = read_volume(images)
    volume = read_label_volume(path, study)
    if not study.spacing_mm:
        raise InputError(f"{images}: has no pixel size")
    if volume.size != len(study.slices) * study.phases * np.prod(study.shape) or volume.shape[-2:] != study.shape:
        raise InputError(f"{path}: the labels do not have the size of {images.name}")
    if not volume.any():
        raise InputError(f"{path}: holds no contour")
    pixels = np.array([loop.images for loop in study.slices]).swapaxes(0, 1)
    labels = volume.reshape(pixels.shape[:4])
    if len(study.slices) == 1 and not study.temporal:  # A still volume: its "phases" are slices.
        pixels, labels = pixels.swapaxes(0, 1), labels.swapaxes(0, 1)
    cavity, wall, right = roles(list(labels.reshape(-1, *study.shape)), path)
    # Where a structure was not labelled at all, anything unlabelled may be it.
    allowed = np.full(256, BACKGROUND | (0 if wall else WALL) | (0 if right else RIGHT), np.uint8)
    for label, bit in ((cavity, LEFT), (wall, WALL), (right, RIGHT)):
        allowed[label or []] = bit
    for stack, marks in zip(pixels, labels, strict=True):
        if (marks == cavity).any():
            centre = np.argwhere(marks == cavity).mean(axis=0)[:0:-1]
            for image, own in zip(stack, marks, strict=True):
                grey = image if image.ndim == 2 else image[..., 0]
                yield Example(grey, allowed[own], float(np.mean(study.spacing_mm)), centre)
