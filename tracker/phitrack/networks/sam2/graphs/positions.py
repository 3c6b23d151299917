"""Position codes of a square grid of cells, in reading order."""

import numpy as np

WAVELENGTH_RANGE = 10_000


def cell_coordinates(side: int) -> np.ndarray:
    """(x, y) of each cell."""
    return np.indices((side, side))[::-1].reshape(2, -1).T


def frequencies(count: int) -> np.ndarray:
    """`count` frequencies that fall geometrically from 1."""
    return WAVELENGTH_RANGE ** -(np.arange(count) / count)


def sine_positions(side: int, channels: int) -> np.ndarray:
    """Sines and cosines in turn, of y and then of x."""
    angles = 2 * np.pi * (cell_coordinates(side)[:, ::-1, None] + 1) / side * frequencies(channels // 4)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, channels)


def rotary_angles(side: int, channels: int) -> np.ndarray:
    """The angle by which each pair of channels turns: by x and then by y."""
    return (cell_coordinates(side)[:, :, None] * frequencies(channels // 4)).reshape(-1, channels // 2)
