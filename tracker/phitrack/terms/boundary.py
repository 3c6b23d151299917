"""The boundary half of the geodesic active region (Rousson et al., section 5.2)."""

import numpy as np

from phitrack.kernels import kernel


def edge_weight(image: np.ndarray, strength: float) -> np.ndarray:
    """g = 1/(1 + strength·|∇I|²/mean|∇I|²), over the three channels, so that it does not depend on exposure.

    The differences are forward ones, as the solver's are.
    """
    g = np.empty(image.shape[:2], np.float32)
    _edge_weight(np.ascontiguousarray(image).reshape(len(image), -1), float(strength), g)
    return g


@kernel
def _edge_weight(rows: np.ndarray, strength: float, g: np.ndarray) -> None:
    (height, width), total = g.shape, np.float32(0)
    squares = np.empty(3 * width, np.float32)
    for y in range(height):
        row, below = rows[y], rows[min(y + 1, height - 1)]
        for i in range(np.uint64(3 * width)):
            squares[i] = (np.float32(below[i]) - np.float32(row[i])) ** 2
        for i in range(np.uint64(3 * width - 3)):
            squares[i] += (np.float32(row[i + np.uint64(3)]) - np.float32(row[i])) ** 2
        for x in range(width):
            g[y, x] = squares[3 * x] + squares[3 * x + 1] + squares[3 * x + 2]
            total += g[y, x]
    scale, flat = np.float32(strength / (total / g.size + 1)), g.ravel()
    for i in range(np.uint64(g.size)):
        flat[i] = np.float32(1) / (np.float32(1) + flat[i] * scale)
