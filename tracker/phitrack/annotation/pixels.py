"""Operations on the pixels of regions: one owner for each pixel, no specks and no holes."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import cv2
import numpy as np

from phitrack.geometry import CroppedMask
from phitrack.io.regions import Region

SMALL_SHARE = 0.1
"""A speck has less than this share of the largest part's area, and a hole less than this share of the object's."""


def without_specks(pixels: np.ndarray) -> np.ndarray:
    """The mask `pixels` without its small parts."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(pixels).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    return pixels & (areas >= SMALL_SHARE * areas[1:].max(initial=0))[parts]


def without_holes(pixels: np.ndarray) -> np.ndarray:
    """The mask `pixels` with its small holes filled."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats((~np.pad(pixels, 1)).view(np.uint8), connectivity=4)
    small = stats[:, cv2.CC_STAT_AREA] < SMALL_SHARE * np.count_nonzero(pixels)
    small[parts[0, 0]] = False
    return pixels | small.take(parts[1:-1, 1:-1].astype(int))


def parts_touching(pixels: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """Those connected parts of the mask `pixels` that meet the mask `marks`."""
    parts = cv2.connectedComponents(np.ascontiguousarray(pixels).view(np.uint8), connectivity=4)[1]
    return np.isin(parts, np.unique(parts[marks & pixels]))


def near(region: Region, others: Iterable[Region], gap: int = 0) -> tuple[Region, ...]:
    """Those of the `others` whose boxes meet that of `region`, or are less than `gap` pixels from it."""
    x, y, width, height = region.box

    def meets(left: int, top: int, wide: int, high: int) -> bool:
        return -wide - gap < left - x < width + gap and -high - gap < top - y < height + gap

    return tuple(other for other in others if region and other and meets(*other.box))


def covered(mask: CroppedMask, others: Sequence[Region], gap: int = 0) -> np.ndarray:
    """The pixels in the box of `mask` that one of the `others` has, or that lie within `gap` pixels of one."""
    height, width = mask.pixels.shape
    cover = np.zeros((height + 2 * gap, width + 2 * gap), bool)
    for other in others:
        cover |= other.mask.on(cover.shape, mask.left - gap, mask.top - gap)
    grown = cv2.dilate(cover.view(np.uint8), np.ones((2 * gap + 1,) * 2, np.uint8))
    return grown[gap : gap + height, gap : gap + width].view(bool)


@lru_cache(maxsize=256)  # A frame is drawn many times over.
def behind(region: Region, front: tuple[Region, ...]) -> Region:
    """What shows of `region` behind those in `front`."""
    mask = region.mask
    return _with_pixels(region, mask, mask.pixels & ~covered(mask, front))


@lru_cache(maxsize=256)
def tidied(region: Region, specks: bool, holes: bool, others: tuple[Region, ...]) -> Region:
    """`region` without its `specks`, its `holes` or both. What the `others` have in a hole stays theirs."""
    if not (mask := region.mask):
        return region
    pixels = without_specks(mask.pixels) if specks else mask.pixels
    if holes:
        pixels = pixels | (without_holes(pixels) & ~covered(mask, others))
    return _with_pixels(region, mask, pixels)


def _with_pixels(region: Region, mask: CroppedMask, pixels: np.ndarray) -> Region:
    """An unchanged region keeps its sub-pixel contours."""
    return region if np.array_equal(pixels, mask.pixels) else Region.of(CroppedMask.of(pixels, mask.left, mask.top))
