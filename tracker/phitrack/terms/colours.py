"""The one quantisation of colour. Every histogram counts these codes, or coarser groups of them."""

import cv2
import numpy as np

from phitrack.kernels import kernel

_LUMA, _CHROMA, _CHROMA_STEP = 12, 20, 6
COLOURS = _LUMA * _CHROMA**2
_VALUES = np.arange(256)
# Grey has no chroma, so it lies in the middle of a bin.
_CHROMA_BINS = np.clip((_VALUES - 128 + _CHROMA_STEP // 2) // _CHROMA_STEP + _CHROMA // 2, 0, _CHROMA - 1)
_TABLES = np.array([_VALUES * _LUMA // 256 * _CHROMA**2, _CHROMA_BINS * _CHROMA, _CHROMA_BINS], np.uint16)


def colour_codes(image: np.ndarray) -> np.ndarray:
    """Each pixel's bin of luma and chroma, from 0 to `COLOURS`."""
    codes = np.empty(image.shape[:2], np.uint16)
    _encode(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb).reshape(-1, 3), _TABLES, codes.ravel())
    return codes


def grouping(lumas: int, edges: tuple[int, ...]) -> np.ndarray:
    """Each code's bin in a coarser histogram, whose chroma is cut this many steps to either side of grey."""
    luma, red, blue = np.unravel_index(np.arange(COLOURS), (_LUMA, _CHROMA, _CHROMA))
    steps = np.arange(_CHROMA) - _CHROMA // 2
    hue, hues = np.sign(steps) * np.digitize(np.abs(steps), edges) + len(edges), 2 * len(edges) + 1
    return ((luma * lumas // _LUMA * hues + hue[red]) * hues + hue[blue]).astype(np.uint16)


COARSE = grouping(_LUMA, (1, 2, 4, 7))
"""The bins by which objects and occluders are recognised. They outlast a change of view."""
_SHADE = cv2.GaussianBlur(np.eye(_LUMA, dtype=np.float32), (1, 7), 1.2, borderType=cv2.BORDER_REFLECT)


def palette(codes: np.ndarray, where: np.ndarray) -> np.ndarray:
    """The share of each coarse colour among the pixels `where`."""
    counts = np.zeros(int(COARSE[-1]) + 1, np.float32)
    return counts / max(_count(codes.ravel(), where.ravel(), COARSE, counts), 1)


def in_any_light(colours: np.ndarray) -> np.ndarray:
    """A palette blurred over brightness, so that a shadow changes it little."""
    return (_SHADE @ colours.reshape(_LUMA, -1)).ravel()


def likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The Bhattacharyya coefficient: 1 for the same colours, 0 for none in common."""
    return float(np.sqrt(first * second).sum())


@kernel
def _encode(pixels: np.ndarray, tables: np.ndarray, codes: np.ndarray) -> None:
    for i in range(len(codes)):
        codes[i] = tables[0, pixels[i, 0]] + tables[1, pixels[i, 1]] + tables[2, pixels[i, 2]]


@kernel
def _count(codes: np.ndarray, where: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> int:
    total = 0
    for i in range(len(codes)):
        if where[i]:
            counts[groups[codes[i]]] += 1
            total += 1
    return total
