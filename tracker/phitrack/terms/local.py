"""Densities along the contour: each pixel is compared with the pixels that were near it in the last frame."""

import numpy as np
from numba import njit, uint64

from phitrack.settings.tracking import RegionSettings
from phitrack.terms.base import Evidence, Term, View

_REACH = 6
_OFFSETS = np.array([(x, y) for y in range(-6, 7, 2) for x in range(-6, 7, 2) if x * x + y * y <= 40])


class LocalDensities(Term):
    def __init__(self, settings: RegionSettings) -> None:
        super().__init__()
        self._weight = np.float32(settings.local)

    def evidence(self, view: View) -> Evidence:
        if view.flow is None:
            return Evidence(np.zeros(view.window.shape, np.float32))
        height, width = view.window.shape
        planes = np.zeros((9, height + 2 * _REACH + 1, width + 2 * _REACH), np.float32)
        core = planes[:, _REACH : _REACH + height, _REACH:-_REACH]
        core[:3], core[3:6] = view.image.transpose(2, 0, 1), view.flow.carry(view.flow.before).transpose(2, 0, 1)
        core[6] = np.clip(view.phi + 0.5, 0, 1)
        _densities(*planes.reshape(9, -1), _OFFSETS @ (1, planes.shape[2]), _REACH * (planes.shape[2] + 1))
        return Evidence(self._weight * np.log((core[7] + 0.03) / (core[8] + 0.03)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _densities(r, g, b, r0, g0, b0, was, inside, outside, offsets, pad):  # type: ignore[no-untyped-def]
    for offset in offsets:
        for n in range(uint64(len(r) - 2 * pad)):
            i, j = n + uint64(pad), n + uint64(pad + offset)
            distance = (r[i] - r0[j]) ** 2 + (g[i] - g0[j]) ** 2 + (b[i] - b0[j]) ** 2
            kernel = np.float32(1) / (np.float32(1) + distance * np.float32(1 / 300))
            kernel *= kernel
            inside[i] += kernel * was[j]
            outside[i] += kernel - kernel * was[j]
