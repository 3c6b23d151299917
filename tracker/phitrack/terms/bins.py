"""Three histograms in one array: fine colour, coarse colour by place on the object, and coarse colour by texture."""

import math

import cv2
import numpy as np

from phitrack.kernels import kernel

_LUMA, _CHROMA = 12, 20
_COARSE = 6 * 8 * 8
_CELLS = 7
_TEXTURES = 6 * 4
COLOURS = _LUMA * _CHROMA**2
_PLACES_END = COLOURS + _CELLS**2 * _COARSE
SIZE = _PLACES_END + _TEXTURES * _COARSE


def _steps(width: int, count: int) -> np.ndarray:
    """The bin of each 8-bit value, with the middle of the range in the middle of a bin, as grey has no chroma."""
    return np.clip((np.arange(256) - 128 + width // 2) // width + count // 2, 0, count - 1)


_VALUES = np.arange(256)
_TABLES = np.array(
    [
        _VALUES * _LUMA // 256 * _CHROMA**2,
        _steps(6, _CHROMA) * _CHROMA,
        _steps(6, _CHROMA),
        _VALUES * 6 // 256 * 64,
        _steps(10, 8) * 8,
        _steps(10, 8),
        np.clip(np.log2(_VALUES + 1) * 1.2 - 0.5, 0, 5).astype(int) * 4 * _COARSE + _PLACES_END,
        np.digitize(_VALUES - 128, (-12, 0, 12)) * _COARSE,
    ],
    np.uint16,
)
_SPREAD = (np.eye(_CELLS) * 0.66 + (np.eye(_CELLS, k=1) + np.eye(_CELLS, k=-1)) * 0.17).astype(np.float32)


def bins_of(image: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """Each pixel's bin in each histogram, [histogram, row, column]. Places are relative to the object's moments."""
    colour = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    grey = cv2.extractChannel(colour, 0)
    roughness = cv2.blur(cv2.convertScaleAbs(cv2.Laplacian(grey, cv2.CV_16S)), (5, 5))
    relief = cv2.addWeighted(grey, 1, cv2.blur(grey, (9, 9)), -1, 128)
    m = cv2.moments(presence[::3, ::3])
    area = m["m00"] + 1e-6
    cell = 2.7 * math.sqrt(abs(m["mu20"] + m["mu02"]) / area + 0.1)
    rows, columns = (
        ((np.arange(size) - 3 * centre / area) / cell + _CELLS / 2).clip(0, _CELLS - 1).astype(np.uint16)
        for size, centre in zip(grey.shape, (m["m01"], m["m10"]), strict=True)
    )
    bins = np.empty((3, *grey.shape), np.uint16)
    _fill(colour, roughness, relief, rows * (_CELLS * _COARSE) + COLOURS, columns * _COARSE, _TABLES, bins)
    return bins


def spread(counts: np.ndarray) -> np.ndarray:
    """Share each place's counts with its neighbours, since parts of an object move about."""
    counts = counts.copy()
    places = counts[COLOURS:_PLACES_END].reshape(_CELLS, _CELLS, _COARSE)
    np.matmul(_SPREAD, (_SPREAD @ places.reshape(_CELLS, -1)).reshape(places.shape), out=places)
    return counts


def count(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    counts = np.zeros(SIZE, np.float32)
    _add(bins.reshape(3, -1), np.ascontiguousarray(weights, np.float32).ravel(), counts)
    return counts


def look_up(bins: np.ndarray, table: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The sum of each pixel's three entries."""
    total = np.empty(bins.shape[1:], np.float32)
    _sum(bins.reshape(3, -1), table, shares, total.ravel())
    return total


@kernel
def _fill(
    colour: np.ndarray,
    roughness: np.ndarray,
    relief: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    tables: np.ndarray,
    bins: np.ndarray,
) -> None:
    for y in range(len(rows)):
        for x in range(len(columns)):
            luma, red, blue = colour[y, x, 0], colour[y, x, 1], colour[y, x, 2]
            coarse = tables[3, luma] + tables[4, red] + tables[5, blue]
            bins[0, y, x] = tables[0, luma] + tables[1, red] + tables[2, blue]
            bins[1, y, x] = coarse + rows[y] + columns[x]
            bins[2, y, x] = coarse + tables[6, roughness[y, x]] + tables[7, relief[y, x]]


@kernel
def _add(bins: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(weights)):
        if weights[i]:
            for histogram in range(3):
                counts[bins[histogram, i]] += weights[i]


@kernel
def _sum(bins: np.ndarray, table: np.ndarray, shares: np.ndarray, total: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] = shares[0] * table[bins[0, i]] + shares[1] * table[bins[1, i]] + shares[2] * table[bins[2, i]]
