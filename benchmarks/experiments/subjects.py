"""Families of objects, each with training masks and with other members to find."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phitrack import scenes
from phitrack.io import open_source, read_image, read_labels, read_masks
from phitrack.io.exchange import training_masks
from phitrack.scenes import Still

WALKERS = ("hike", "lucia")
DAMAGE = {
    "clean": lambda still: still,
    "covered": lambda still: still.covered(position=0.45),
    "40% noise": lambda still: still.noisy(0.4),
}


class Family(NamedTuple):
    name: str
    training: list[np.ndarray]
    stills: list[Still]


def generated(subject: str, count: int = 10) -> Family:
    return Family(subject, scenes.silhouettes(subject), [scenes.still(subject, seed) for seed in range(count)])


def photographed(data: Path) -> list[Family]:
    """The folders of stills, and walking people: trained on the first halves of their clips, tested on the second."""
    families = []
    for folder in sorted((data / "stills").iterdir()):
        images = sorted((folder / "images").iterdir())
        stills = [Still(read_image(path), read_labels(folder / f"masks/{path.stem}.png") > 0) for path in images]
        families.append(Family(folder.name, list(training_masks(folder / "train")), stills))
    walkers = Family("walking people", [], [])
    for clip in (data / "davis" / name for name in WALKERS if (data / "davis" / name).is_dir()):
        masks = list(read_masks(clip / "masks"))
        walkers.training.extend(masks[: len(masks) // 2])
        with open_source(clip / "video.mp4") as source:
            chosen = np.linspace(len(masks) // 2, len(masks) - 1, 5).astype(int).tolist()
            walkers.stills.extend(_cropped(Still(source[n].image, masks[n])) for n in chosen)
    return [*families, walkers] if walkers.stills else families


def davis_first_frames(data: Path) -> Iterator[tuple[Still, np.ndarray]]:
    """Each clip's first frame with its truth, and its second frame."""
    for clip in sorted((data / "davis").iterdir()):
        with open_source(clip / "video.mp4") as source:
            yield Still(source[0].image, read_labels(clip / "masks/00000.png") > 0), source[1].image


def _cropped(still: Still, margin: int = 60) -> Still:
    x, y, width, height = still.box
    part = np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
    return Still(still.image[part].copy(), still.mask[part].copy())
