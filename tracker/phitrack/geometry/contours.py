"""The zero level of φ as closed polygons."""

import numpy as np

from phitrack.kernels import kernel


def zero_level(phi: np.ndarray) -> list[np.ndarray]:
    """The zero level of `phi`, as (x, y) grid points: one where it crosses each link between pixels.

    By the shoelace formula, parts have a positive area and holes a negative one. A part that touches the grid's edge is
    closed half a pixel beyond it.
    """
    closed = np.empty((phi.shape[0] + 2, phi.shape[1] + 2), np.float32)
    closed[1:-1, 1:-1] = phi
    closed[0, 1:-1], closed[-1, 1:-1] = -np.abs(phi[0]), -np.abs(phi[-1])
    closed[:, 0], closed[:, -1] = -np.abs(closed[:, 1]), -np.abs(closed[:, -2])
    inside = (closed > 0).ravel()
    entries, width = np.flatnonzero(inside[1:] > inside[:-1]) + 1, closed.shape[1]
    points = np.empty((2 * len(entries) + np.count_nonzero(inside[width:] != inside[:-width]), 2))
    ends = np.empty(len(entries), np.int64)
    count = _trace(closed.ravel(), width, entries, np.zeros(closed.size, bool), points, ends)
    return np.split(points - 1, ends[:count])[:count]


@kernel
def _trace(
    phi: np.ndarray, width: int, entries: np.ndarray, done: np.ndarray, points: np.ndarray, ends: np.ndarray
) -> int:
    """Walk along the cracks between inside and outside pixels, from each pixel whose left neighbour is outside."""
    count = loops = 0
    for entry in entries:
        if done[entry]:
            continue
        at, dx, dy = entry, -1, 0  # An inside pixel, and the way out of it.
        while not (dx == -1 and done[at]):
            done[at] |= dx == -1
            out, along = dx + dy * width, dx * width - dy
            share = phi[at] / (phi[at] - phi[at + out])
            points[count, 0], points[count, 1] = at % width + share * dx, at // width + share * dy
            count += 1
            if not phi[at + along] > 0:
                dx, dy = -dy, dx
            elif phi[at + along + out] > 0:
                at, dx, dy = at + along + out, dy, -dx
            else:
                at += along
        ends[loops] = count
        loops += 1
    return loops
