"""Two histograms in one array: fine colour, and coarse colour by place on the object."""

import math

import cv2
import numpy as np

from phitrack.kernels import kernel
from phitrack.terms.colours import COLOURS, grouping

_GROUPS = grouping(6, (1, 3, 5))
_COARSE, _CELLS = int(_GROUPS[-1]) + 1, 7
SIZE = COLOURS + _CELLS**2 * _COARSE
_FINE_SHARE = np.float32(0.55)
_SPREAD = (np.eye(_CELLS) * 0.66 + (np.eye(_CELLS, k=1) + np.eye(_CELLS, k=-1)) * 0.17).astype(np.float32)


def bins_of(codes: np.ndarray, presence: np.ndarray) -> np.ndarray:
    """Each pixel's bin in each histogram, [histogram, pixel]. Places are relative to the object's moments."""
    m = cv2.moments(presence[::3, ::3])
    area = m["m00"] + 1e-6
    cell = 2.7 * math.sqrt(abs(m["mu20"] + m["mu02"]) / area + 0.1)
    bins = np.empty((2, *codes.shape), np.uint16)
    _fill(codes, 3 * m["m10"] / area, 3 * m["m01"] / area, cell, _GROUPS, bins)
    return bins.reshape(2, -1)


def spread(counts: np.ndarray) -> np.ndarray:
    """Share each place's counts with its neighbours, in place, since parts of an object move about."""
    places = counts[COLOURS:].reshape(_CELLS, _CELLS, _COARSE)
    np.matmul(_SPREAD, (_SPREAD @ places.reshape(_CELLS, -1)).reshape(places.shape), out=places)
    return counts


def count(bins: np.ndarray, weights: np.ndarray, scale: float) -> np.ndarray:
    """The histograms of the pixels' `bins`, each pixel counting its `weights` times `scale`."""
    counts = np.zeros(SIZE, np.float32)
    _add(bins, np.ascontiguousarray(weights, np.float32).ravel(), np.float32(scale), counts)
    return counts


def look_up(bins: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The weighted mean of each pixel's two entries."""
    total = np.empty(bins.shape[1], np.float32)
    _mix(bins, table, total)
    return total


@kernel
def _fill(codes: np.ndarray, x: float, y: float, cell: float, groups: np.ndarray, bins: np.ndarray) -> None:
    height, width = codes.shape
    columns = np.empty(width, np.uint16)
    for column in range(width):
        columns[column] = int(min(max((column - x) / cell + _CELLS / 2, 0), _CELLS - 1)) * _COARSE
    for row in range(height):
        first = COLOURS + int(min(max((row - y) / cell + _CELLS / 2, 0), _CELLS - 1)) * _CELLS * _COARSE
        for column in range(width):
            bins[0, row, column] = code = codes[row, column]
            bins[1, row, column] = first + columns[column] + groups[code]


@kernel
def _add(bins: np.ndarray, weights: np.ndarray, scale: np.float32, counts: np.ndarray) -> None:
    for i in range(len(weights)):
        if weights[i]:
            for histogram in range(2):
                counts[bins[histogram, i]] += weights[i] * scale


@kernel
def _mix(bins: np.ndarray, table: np.ndarray, total: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] = table[bins[1, i]] + _FINE_SHARE * (table[bins[0, i]] - table[bins[1, i]])
