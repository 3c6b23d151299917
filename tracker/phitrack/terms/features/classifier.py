"""Ridge regression from features to ±1. Examples are kept only as their second moments, so memory is constant."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from phitrack.geometry import Window
from phitrack.terms.features.network import FeatureMap

RIDGE = 3e-4


def moments(maps: list[FeatureMap], points: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of z·zᵀ over the points, where z is (the features of every map, 1, the label)."""
    examples = np.column_stack([*(each.at(points) for each in maps), np.ones_like(labels), labels])
    examples *= np.sqrt(weights)[:, None]
    return examples.T @ examples


def fit(moments: np.ndarray) -> np.ndarray:
    """The coefficient of each feature, and last the constant."""
    normal = moments[:-1, :-1].copy()
    normal[np.diag_indices_from(normal)] += RIDGE
    factor = cho_factor(normal.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, moments[-1, :-1], check_finite=False)


def scores(maps: list[FeatureMap], coefficients: np.ndarray, window: Window) -> np.ndarray:
    """Near 1 inside and −1 outside. Being linear, each map is scored at its own size and only then enlarged."""
    *shares, constant = np.split(coefficients, np.cumsum([each.values.shape[2] for each in maps]))
    total = np.full(window.shape, constant[0], np.float32)
    for each, share in zip(maps, shares, strict=True):
        score = each.values.reshape(-1, len(share)) @ share
        total += each.window.resample(score.reshape(each.window.shape), window)
    return total
