"""Signed distance functions, positive inside."""

import cv2
import numpy as np

from phitrack.kernels import kernel

FAR = 1e4
"""The distance where there is no contour at all."""
_NEIGHBOURS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def signed_distance(mask: np.ndarray) -> np.ndarray:
    """The distance to the mask's edge, which lies midway between its pixels and their neighbours."""
    inside = np.ascontiguousarray(mask, bool)
    return np.copysign(np.minimum(_from_edge(inside) + np.float32(0.5), FAR), inside - np.float32(0.5))


def redistance(phi: np.ndarray) -> np.ndarray:
    """A distance function with the same zero level as `phi`, to a fraction of a pixel.

    This is the steady state of the reinitialisation equation (Rousson et al., section 3), found directly.
    """
    phi = np.require(phi, np.float32, ("C", "W"))
    distance = _from_edge(phi > 0)
    _sign(phi, distance)
    return distance


def _from_edge(inside: np.ndarray) -> np.ndarray:
    """The distance to the pixels on either side of the contour, to within 2%."""
    beside = cv2.morphologyEx(inside.view(np.uint8), cv2.MORPH_GRADIENT, _NEIGHBOURS)
    return cv2.distanceTransform(np.bitwise_xor(beside, np.uint8(1)), cv2.DIST_L2, cv2.DIST_MASK_5)


@kernel
def _sign(phi: np.ndarray, distance: np.ndarray) -> None:
    """From the distance to the pixels beside the contour to the distance to it, which for those is φ/|∇φ|."""
    height, width = phi.shape
    for y in range(height):
        for x in range(width):
            here, size = phi[y, x], min(distance[y, x] + 0.5, FAR)
            if size < 1:
                dx = _slope(phi[y, max(x - 1, 0)], here, phi[y, min(x + 1, width - 1)])
                dy = _slope(phi[max(y - 1, 0), x], here, phi[min(y + 1, height - 1), x])
                size = max(abs(here) / np.sqrt(dx * dx + dy * dy + 1e-20), 1e-3)
            distance[y, x] = size if here > 0 else -size


@kernel
def _slope(before: float, here: float, after: float) -> float:
    """Measured across the contour where it is crossed, because φ has a ridge inside thin parts."""
    back = abs(here - before) if (before > 0) != (here > 0) else 0.0
    ahead = abs(here - after) if (after > 0) != (here > 0) else 0.0
    return max(back, ahead) if back + ahead > 0 else abs(after - before) / 2
