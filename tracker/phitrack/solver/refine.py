"""The last pixels of the edge, placed on a grid twice as fine as the solver's."""

import cv2
import numpy as np

from phitrack.geometry import Outline
from phitrack.kernels import kernel
from phitrack.terms import View
from phitrack.terms.images import exposed

_PRECISION = np.float32(1 / 200)
_BAND = 2.0
_COARSE_PHI_WEIGHT = 0.2


def refined(view: View, odds: np.ndarray) -> Outline:
    """Near the contour, each fine pixel takes the side of the coarse pixels round it that have its colour.

    So an edge or a thin part that is a blur at the solver's resolution gets its true place and width.
    """
    coarse = Outline(view.window, view.phi).trimmed()
    if coarse.is_empty or view.fine is None:
        return coarse
    window, (height, width) = coarse.window.divided(2), coarse.window.shape
    left, top = (
        round((coarse.window.x - view.window.x) / view.window.step),
        round((coarse.window.y - view.window.y) / view.window.step),
    )
    part = np.s_[top : top + height, left : left + width]
    fine = exposed(view.fine[2 * top : 2 * (top + height), 2 * left : 2 * (left + width)].copy(), view.gain)
    phi = cv2.resize(2 * coarse.phi, (window.width, window.height))
    _vote(phi, np.tanh(odds[part]), view.image[part].copy(), fine, _PRECISION, _BAND, _COARSE_PHI_WEIGHT)
    return Outline(window, phi)


@kernel
def _vote(
    phi: np.ndarray,
    sides: np.ndarray,
    coarse: np.ndarray,
    fine: np.ndarray,
    precision: np.float32,
    band: float,
    coarse_weight: float,
) -> None:
    """Joint bilateral upsampling of `sides`, from the 3 × 3 coarse pixels round each fine one."""
    height, width = sides.shape
    for y in range(2, 2 * height - 2):
        for x in range(2, 2 * width - 2):
            if abs(phi[y, x]) < band:
                red, green, blue = np.float32(fine[y, x, 0]), np.float32(fine[y, x, 1]), np.float32(fine[y, x, 2])
                total = votes = np.float32(0)
                for n in range(9):
                    row, column = np.uint64(y // 2 - 1 + n // 3), np.uint64(x // 2 - 1 + n % 3)
                    r, g, b = (
                        red - coarse[row, column, 0],
                        green - coarse[row, column, 1],
                        blue - coarse[row, column, 2],
                    )
                    near = np.float32(1) / (np.float32(1) + (r * r + g * g + b * b) * precision)
                    total += near * near
                    votes += near * near * sides[row, column]
                phi[y, x] = coarse_weight * phi[y, x] + 1.5 * votes / total
