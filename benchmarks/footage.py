"""What the benchmarks on real data share."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from phitrack.errors import InputError
from phitrack.io import open_source, read_masks


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="see docs/figures.md")
    return parser


def find_clips(folder: Path) -> Iterator[tuple[str, Path, Path]]:
    """Each clip's name, frames and masks."""
    folder = folder / "davis" if (folder / "davis").is_dir() else folder
    for masks in sorted(folder.glob("Annotations/480p/*/")):
        yield masks.name, folder / "JPEGImages/480p" / masks.name, masks
    for masks in sorted(folder.glob("*/masks/")):
        video = masks.with_name("video.mp4")
        yield masks.parent.name, video if video.exists() else masks.with_name("frames"), masks


def read_clip(video: Path, masks: Path) -> tuple[list[np.ndarray], list[np.ndarray]]:
    with open_source(video) as source:
        images = [frame.image for frame in source]
    truth = list(read_masks(masks))
    if len(truth) != len(images) or len(truth) < 3:
        raise InputError(f"{masks}: {len(truth)} masks for {len(images)} frames; each of 3 or more frames needs one")
    return [image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) for image in images], truth
