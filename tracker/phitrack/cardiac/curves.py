"""A stack's volume through the cycle, without the steps that whole slices make as they come and go."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np


def without_steps(volumes: np.ndarray, excluded: np.ndarray, exact: Collection[int], cyclic: bool) -> np.ndarray:
    """The sum of the slices' volumes, [slice, phase], at the `exact` phases, and a smooth curve between them.

    A slice has a contour or has none, but the valve plane passes through it gradually. So its volume is taken away,
    or given back, in step with the change of the other slices. A slice that the user excludes still goes at once.
    """
    count, curve = volumes.shape[1], volumes.sum(axis=0)
    following = np.roll(volumes, -1, axis=1)
    passing = ((volumes > 0) != (following > 0)) & ~(excluded | np.roll(excluded, -1, axis=1))
    changes = following - volumes
    steps, paces = (changes * passing).sum(axis=0), np.abs((changes * ((volumes > 0) & (following > 0))).sum(axis=0))
    ends = sorted({*exact} if cyclic else {*exact, 0, count - 1})
    for first, last in pairwise([*ends, ends[0] + count] if cyclic else ends):
        phases = np.arange(first, last) % count
        if (pace := paces[phases]).any():
            spread = steps[phases].sum() * pace / pace.sum()
            curve[(phases + 1) % count] += np.cumsum(spread - steps[phases])
    return curve
