"""The error of a matte's alpha, beside that of the hard mask that it is made from.

    python benchmarks/mattes.py DATA

Each DAVIS object is blurred, as by a lens or by motion, and laid over the next clip's picture, so its alpha is exact.
The mask is either that alpha's threshold, or is bent by about a pixel as a tracker's is.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from phitrack.export.alpha import matte
from phitrack.geometry import CroppedMask, signed_distance
from phitrack.io import open_source, read_labels
from tables import print_table

BLURS = {"sharp": (1, 1), "motion, 5 px": (5, 1), "defocus, 5 px": (5, 5)}


def composites(clips: list[Path], blur: tuple[int, int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """A picture and its true alpha for each clip."""
    for clip, other in zip(clips, clips[1:] + clips[:1], strict=True):
        with open_source(clip / "video.mp4") as front, open_source(other / "video.mp4") as back:
            image, ground = front[0].image.astype(np.float32), back[0].image
        core = signed_distance(read_labels(clip / "masks/00000.png") > 0) > 1  # Its rim is mixed with its own ground.
        alpha = cv2.GaussianBlur(core.astype(np.float32), (0, 0), 0.6)
        layer, alpha = cv2.blur(image * alpha[..., None], blur), cv2.blur(alpha, blur)
        yield (layer + (1 - alpha[..., None]) * ground).round().astype(np.uint8), alpha


def errors(image: np.ndarray, alpha: np.ndarray, bend: float) -> tuple[float, float]:
    """Of the mask and of the matte: the sum of squares for each pixel of the contour's length."""
    noise = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(alpha.shape, np.float32), (0, 0), 6)
    phi = signed_distance(alpha > 0.5)
    mask, length = phi + bend * noise / noise.std() > 0, np.count_nonzero(np.abs(phi) < 1) / 2
    soft = matte(image, [CroppedMask.of(mask)])[..., 3] / 255
    return float(np.square(mask - alpha).sum() / length), float(np.square(soft - alpha).sum() / length)


def main() -> None:
    clips, rows = sorted(Path(sys.argv[1], "davis").iterdir()), []
    for name, blur in BLURS.items():
        pictures = list(composites(clips, blur))
        for mask, bend in (("exact", 0), ("bent", 1)):
            rows.append((name, mask, *np.mean([errors(*each, bend) for each in pictures], axis=0).tolist()))
    print_table(("Edge", "Mask", "Error of the mask", "Error of the matte"), rows, digits=3)


if __name__ == "__main__":
    main()
