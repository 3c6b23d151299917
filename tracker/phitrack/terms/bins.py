"""Two histograms in one array: fine colour, and coarse colour by place on the object."""

import math

import cv2
import numpy as np

from phitrack.kernels import kernel

_LUMA, _CHROMA = 12, 20
_COARSE = 6 * 8 * 8
_CELLS = 7
COLOURS = _LUMA * _CHROMA**2
SIZE = COLOURS + _CELLS**2 * _COARSE
_FINE_SHARE = np.float32(0.55)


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
    ],
    np.uint16,
)
_SPREAD = (np.eye(_CELLS) * 0.66 + (np.eye(_CELLS, k=1) + np.eye(_CELLS, k=-1)) * 0.17).astype(np.float32)


def bins_of(image: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """Each pixel's bin in each histogram, [histogram, row, column]. Places are relative to the object's moments."""
    colour = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    m = cv2.moments(presence[::3, ::3])
    area = m["m00"] + 1e-6
    cell = 2.7 * math.sqrt(abs(m["mu20"] + m["mu02"]) / area + 0.1)
    rows, columns = (
        ((np.arange(size) - 3 * centre / area) / cell + _CELLS / 2).clip(0, _CELLS - 1).astype(np.uint16)
        for size, centre in zip(presence.shape, (m["m01"], m["m10"]), strict=True)
    )
    bins = np.empty((2, *presence.shape), np.uint16)
    _fill(colour, rows * (_CELLS * _COARSE) + COLOURS, columns * _COARSE, _TABLES, bins)
    return bins


def spread(counts: np.ndarray) -> np.ndarray:
    """Share each place's counts with its neighbours, since parts of an object move about."""
    counts = counts.copy()
    places = counts[COLOURS:].reshape(_CELLS, _CELLS, _COARSE)
    np.matmul(_SPREAD, (_SPREAD @ places.reshape(_CELLS, -1)).reshape(places.shape), out=places)
    return counts


def count(bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    counts = np.zeros(SIZE, np.float32)
    _add(bins.reshape(2, -1), np.ascontiguousarray(weights, np.float32).ravel(), counts)
    return counts


def look_up(bins: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The weighted mean of each pixel's two entries."""
    total = np.empty(bins.shape[1:], np.float32)
    _mix(bins.reshape(2, -1), table, total.ravel())
    return total


@kernel
def _fill(colour: np.ndarray, rows: np.ndarray, columns: np.ndarray, tables: np.ndarray, bins: np.ndarray) -> None:
    for y in range(len(rows)):
        for x in range(len(columns)):
            luma, red, blue = colour[y, x, 0], colour[y, x, 1], colour[y, x, 2]
            coarse = tables[3, luma] + tables[4, red] + tables[5, blue]
            bins[0, y, x] = tables[0, luma] + tables[1, red] + tables[2, blue]
            bins[1, y, x] = coarse + rows[y] + columns[x]


@kernel
def _add(bins: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(weights)):
        if weights[i]:
            for histogram in range(2):
                counts[bins[histogram, i]] += weights[i]


@kernel
def _mix(bins: np.ndarray, table: np.ndarray, total: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] = table[bins[1, i]] + _FINE_SHARE * (table[bins[0, i]] - table[bins[1, i]])
