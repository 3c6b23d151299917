"""Two ways of carrying information along paths that cross no edge."""

import numpy as np

from phitrack.kernels import kernel


@kernel
def barrier_distance(image: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """The least range of colour on any path from each pixel to a seed, found by four raster scans.

    Unlike a geodesic distance, it does not grow along a path through noise or fine texture.
    """
    height, width, depth = image.shape
    low, high, distance = image.copy(), image.copy(), np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            distance[y, x] = 0 if seeds[y, x] else 1e6
    for scan in range(4):
        way = 1 - 2 * (scan % 2)
        for row in range(height):
            for column in range(width):
                y, x = (row, column) if way > 0 else (height - 1 - row, width - 1 - column)
                for v, u in ((y - way, x), (y, x - way)):
                    if 0 <= v < height and 0 <= u < width and distance[v, u] < distance[y, x]:
                        barrier = 0.0
                        for c in range(depth):
                            barrier += max(high[v, u, c], image[y, x, c]) - min(low[v, u, c], image[y, x, c])
                        if barrier < distance[y, x]:
                            distance[y, x] = barrier
                            for c in range(depth):
                                high[y, x, c] = max(high[v, u, c], image[y, x, c])
                                low[y, x, c] = min(low[v, u, c], image[y, x, c])
    return distance


@kernel
def spread(values: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    """A recursive blur. `across` and `down`, from 0 to 1, link each pixel to the next one on its right and below."""
    height, width = values.shape
    out = values.copy()
    for _ in range(2):
        for y in range(height):
            for x in range(width - 1):
                out[y, x + 1] += across[y, x] * (out[y, x] - out[y, x + 1])
            for x in range(width - 2, -1, -1):
                out[y, x] += across[y, x] * (out[y, x + 1] - out[y, x])
        for y in range(height - 1):
            for x in range(width):
                out[y + 1, x] += down[y, x] * (out[y, x] - out[y + 1, x])
        for y in range(height - 2, -1, -1):
            for x in range(width):
                out[y, x] += down[y, x] * (out[y + 1, x] - out[y, x])
    return out
