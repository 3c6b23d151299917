"""The last pixels of the edge, placed on a grid twice as fine as the solver's."""

import numpy as np
from numba import njit

from phitrack.geometry import Outline, Window
from phitrack.terms import View
from phitrack.terms.images import exposed, window_image

_VARIANCE = 200.0
_BAND = 2.5
_LOYALTY = 0.2


def refined(view: View, odds: np.ndarray, denoise: bool) -> Outline:
    """Near the contour, each fine pixel takes the side of the coarse pixels round it that have its colour.

    So an edge or a thin part that is a blur at the solver's resolution gets its true place and width.
    """
    coarse = Outline(view.window, view.phi).trimmed()
    if coarse.is_empty or view.window.step < 1.3:
        return coarse
    window: Window = coarse.window.divided(2)
    phi = coarse.window.resample(2 * coarse.phi, window)
    column, row = np.round(view.window.to_grid(np.array([coarse.window.x, coarse.window.y]))).astype(int)
    part = np.s_[row : row + coarse.window.height, column : column + coarse.window.width]
    fine = exposed(window_image(view.frame, window, denoise), view.gain)
    _vote(phi, np.tanh(odds[part]), view.image[part].copy(), fine, np.float32(1 / _VARIANCE), _BAND, _LOYALTY)
    return Outline(window, phi)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _vote(
    phi: np.ndarray,
    sides: np.ndarray,
    coarse: np.ndarray,
    fine: np.ndarray,
    precision: float,
    band: float,
    loyalty: float,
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
                    kernel = np.float32(1) / (np.float32(1) + (r * r + g * g + b * b) * precision)
                    total += kernel * kernel
                    votes += kernel * kernel * sides[row, column]
                phi[y, x] = loyalty * phi[y, x] + 1.5 * votes / total
