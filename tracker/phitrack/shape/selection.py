"""CAIM: dropping the modes that depend on others (Zhao et al., section 2.2).

PCA's coefficients are uncorrelated, but need not be independent: in a gait, the later modes are functions of the
first two. The paper gives the measures of dependence and no rule, so the rule in `select_modes` is phitrack's own.
"""

import numpy as np

from phitrack.shape.model import ShapeModel


def entropy(*attributes: np.ndarray) -> float:
    """H(j) of one discrete attribute, or H(j, j′) of two, in nats (equations 9 and 11)."""
    _, counts = np.unique(np.column_stack(attributes), axis=0, return_counts=True)
    shares = counts / counts.sum()
    return float(-shares @ np.log(shares))


def interdependence(first: np.ndarray, second: np.ndarray) -> float:
    """R = I(j, j′)/H(j, j′), from 0 for independent attributes to 1 for ones that fix each other (equation 12)."""
    joint = entropy(first, second)
    return (entropy(first) + entropy(second) - joint) / joint if joint else 0.0


def dependent(first: np.ndarray, second: np.ndarray, significance: float) -> bool:
    """R ≥ χ²/(2n·H(j, j′)), where χ² has (L_j − 1)(L_j′ − 1) degrees of freedom (equation 13)."""
    from scipy.special import chdtri

    freedom = (len(np.unique(first)) - 1) * (len(np.unique(second)) - 1)
    statistic = 2 * len(first) * entropy(first, second) * interdependence(first, second)
    return bool(freedom and statistic >= chdtri(freedom, significance))


def select_modes(scores: np.ndarray, epsilon: float = 1.0, significance: float = 0.05) -> list[int]:
    """From the largest mode down, keep each one that depends on none already kept.

    `scores` is [shape, mode], in standard deviations. Values count as equal within bins `epsilon` wide
    (equation 8), and those beyond 2 join the outer bins. A mode's tests share the `significance`.
    """
    attributes = np.floor(scores.clip(-1.999, 1.999) / epsilon).T
    kept: list[int] = []
    for mode, attribute in enumerate(attributes):
        if not any(dependent(attribute, attributes[other], significance / len(kept)) for other in kept):
            kept.append(mode)
    return kept


def caim(model: ShapeModel, epsilon: float = 1.0, significance: float = 0.05) -> ShapeModel:
    """The model with only the modes that `select_modes` keeps."""
    return model.keep(select_modes(model.scores, epsilon, significance))
