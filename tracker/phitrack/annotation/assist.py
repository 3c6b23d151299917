"""A stroke that says "inside" or "outside", and the contour fitted again round it."""

import numpy as np


def refit(image: np.ndarray, mask: np.ndarray, stroke: np.ndarray, inside: bool) -> np.ndarray:
    return mask | stroke if inside else mask & ~stroke
