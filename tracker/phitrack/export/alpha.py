"""A soft matte from a hard mask: φ says where the edge may be, and the image says how much of each pixel is object."""

from collections.abc import Sequence

import cv2
import numpy as np

from phitrack.geometry import CroppedMask, signed_distance
from phitrack.geometry.cropped import paint

BAND = 4 / 480
"""How far the matte may depart from the outline, in short sides of the frame. It is never less than 3 pixels."""
NOISE = 6.0
"""In grey levels: how far a pixel's colour strays from its neighbours' even where they are flat."""
TRUST = 0.7
"""The expected error of the image's alpha at which the image and φ count equally."""
IGNORED = 0.7
"""In such errors: a smaller departure from φ's edge is put down to texture."""


def matte(image: np.ndarray, masks: Sequence[CroppedMask]) -> np.ndarray:
    """The objects with these `masks`, cut out of `image`, as RGBA of the frame's size with straight alpha.

    On the edge, the background's share is taken out of the colours. Beyond it they are black, so that nothing but the
    objects leaves in the file.
    """
    result = np.zeros((*image.shape[:2], 4), np.uint8)
    band = max(3, round(BAND * min(image.shape[:2])))
    inside = paint([(1, mask) for mask in masks], (len(image), image.shape[1])).view(
        bool
    )  # As one, so that no seam shows.
    for mask in masks:
        rows, columns = _grown(mask, 4 * band)
        crop = image[rows, columns]
        layer = _layer(crop if crop.ndim == 3 else cv2.cvtColor(crop, cv2.COLOR_GRAY2RGB), inside[rows, columns], band)
        near = _grown(mask, band + 1)
        result[near] = layer[near[0].start - rows.start :, near[1].start - columns.start :][
            : result[near].shape[0], : result[near].shape[1]
        ]
    return result


def _grown(mask: CroppedMask, margin: int) -> tuple[slice, slice]:
    rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in mask.slices)
    return rows, columns


def _layer(image: np.ndarray, inside: np.ndarray, band: int) -> np.ndarray:
    """Solve I = αF + (1 − α)B for α in the band, with F and B the colours nearby on either side of it."""
    phi = signed_distance(inside)
    edge = np.nonzero(np.abs(phi) < band)
    layer = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
    layer[~inside] = 0
    if not len(edge[0]):
        return layer
    colours, depth = image[edge].astype(np.float32), phi[edge] / band
    (front, front_spread), (back, back_spread) = (_colours_nearby(image, side * phi, band, edge) for side in (1, -1))
    contrast = np.square(front - back).sum(1) + 1e-3
    seen = (((colours - back) * (front - back)).sum(1) / contrast).clip(0, 1)
    unexplained = np.square(colours - back - seen[:, None] * (front - back)).sum(1)
    drawn = (0.5 + cv2.GaussianBlur(phi, (0, 0), 0.7)[edge] / max(band / 2.5, 1.5)).clip(0, 1)
    drawn = np.where(inside[edge], np.maximum(drawn, 0.5), np.minimum(drawn, 0.5))
    error = np.sqrt((drawn * front_spread + (1 - drawn) * back_spread + unexplained + NOISE**2) / contrast)
    change = np.zeros_like(phi)
    change[edge] = (seen - drawn) * (1 - np.square(IGNORED * error / (np.abs(seen - drawn) + 1e-6))).clip(0)
    # The image counts for less where the two sides look alike, and for nothing at the band's limits.
    change[edge] *= (1 - depth**2) / (1 + np.square(error / TRUST))
    alpha = drawn + cv2.GaussianBlur(change, (0, 0), 0.6)[edge]
    alpha = ((alpha - 0.04) / 0.92).clip(0, 1)[:, None]  # Noise would leave a haze outside and pinholes inside.
    # The pixel's departure from the mixture goes to each side by its share.
    rest = colours - alpha * front - (1 - alpha) * back
    pure = front + rest * alpha / (alpha**2 + (1 - alpha) ** 2)
    opacity = np.rint(255 * alpha)
    layer[edge] = np.hstack([np.rint(pure.clip(0, 255)) * (opacity > 0), opacity])
    return layer


def _colours_nearby(
    image: np.ndarray, phi: np.ndarray, band: int, at: tuple[np.ndarray, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of the colours where `phi` is positive, round each pixel `at`.

    Deeper pixels count for far more, as they are unmixed. A thin part has none, and is known by its middle.
    """
    step = max(band // 3, 1)  # The means are smooth, so a coarser grid serves.
    colours = image[::step, ::step].astype(np.float32)
    weight = (phi[::step, ::step] / band).clip(0, 1) ** 3
    moments = cv2.multiply(np.dstack([colours, np.einsum("ijk,ijk->ij", colours, colours)]), cv2.merge([weight] * 4))
    coarse = tuple(each // step for each in at)
    total, sums = (cv2.GaussianBlur(each, (0, 0), 0.8 * band / step)[coarse] for each in (weight, moments))
    means = sums / (total[:, None] + 1e-12)
    return means[:, :3], np.maximum(means[:, 3] - np.square(means[:, :3]).sum(1), 0)
