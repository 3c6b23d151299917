"""What a box holds: a first estimate over the whole box, which a level set, being local, cannot make.

Both searches alternate between estimating the densities of object and background, and deciding each pixel from
those, from its neighbours, and from what is expected of the object's shape. All the weights are of log-odds.
"""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from phitrack.geometry import Box, Pose
from phitrack.segmentation.densities import SearchDensities
from phitrack.segmentation.grid import SearchGrid, blur
from phitrack.segmentation.poses import PoseSearch
from phitrack.segmentation.specks import find_specks
from phitrack.settings import Settings
from phitrack.shape import ShapeModel

_FILL = 0.4  # the share of its box that an object usually fills
_SPECK = 0.1  # of the largest part's area
_STEP_WITH_MODEL = 1.5  # The shapes supply the detail that a coarser search misses, and it is quicker.


class Estimate(NamedTuple):
    """One round of a search."""

    odds: np.ndarray
    """The log-odds that each pixel of the grid is the object's, hidden or not."""
    covered: np.ndarray
    """How likely each pixel is to show something that stands in front of the object."""
    pose: Pose | None = None


class BoxSearch:
    """The search in any box of one image."""

    def __init__(
        self, image: np.ndarray, model: ShapeModel | None, settings: Settings, following: np.ndarray | None
    ) -> None:
        self.model = model if settings.prior.enabled else None
        step = _STEP_WITH_MODEL if model else 1
        self.grid = lru_cache(1)(partial(SearchGrid, image, settings=settings, following=following, step=step))

    def estimates(self, box: Box, hint: np.ndarray | float = 0.0) -> list[Estimate]:
        """`hint` is the log-odds that clicks or the network give, on the box's grid."""
        grid = self.grid(box)
        return list(with_model(grid, self.model, hint) if self.model else without_model(grid, hint))


def without_model(grid: SearchGrid, hint: np.ndarray | float, rounds: int = 5) -> Iterator[Estimate]:
    """Ever better estimates."""
    densities, expected = SearchDensities(grid), _expected_of_any_object(grid) + hint
    inside = _probability(expected) * grid.boxed
    for _ in range(rounds):
        odds = _with_neighbours(grid, expected + 2.7 * densities.log_odds(inside), inside, own=0.35)
        odds += 2 * (_FILL - inside[grid.boxed].mean())  # or an estimate that has shrunk goes on shrinking
        inside = _probability(1.5 * odds) * grid.boxed
        yield Estimate(_without_specks(odds), np.zeros_like(odds))


def with_model(grid: SearchGrid, model: ShapeModel, hint: np.ndarray | float, rounds: int = 3) -> Iterator[Estimate]:
    """Ever better estimates, each with the pose of the model that fits it best."""
    densities, search = SearchDensities(grid), PoseSearch(model, grid)
    shape, pose = search.vote(np.zeros_like(grid.reachable))
    inside = shape
    for _ in range(rounds):
        colour = 3 * np.tanh(densities.log_odds((inside + shape) / 2) / 3)
        covered = _covered(grid, densities, shape)
        # What joins the background never speaks for the object, and what covers it does not speak at all.
        # A hint against a pixel may only mean that it is hidden, so it counts where the shapes agree.
        hinted = np.maximum(hint, (1 - shape) * hint)
        evidence = (colour - grid.reachable * colour.clip(0) + hinted) * (1 - covered)
        shape, pose = search.vote(evidence)
        expected = np.log((shape + 0.02) / (1.002 - shape))  # highlights and markings must not punch holes
        alone = 1.5 * evidence + (0.5 + covered) * expected - 0.3 * (1 - covered)
        for _ in range(2):
            odds = _with_neighbours(grid, alone, inside, own=0.75)
            inside = _probability(1.5 * odds) * grid.boxed
        yield Estimate(_without_specks(odds), covered, pose)


def _expected_of_any_object(grid: SearchGrid) -> np.ndarray:
    radius = (np.abs(grid.u - 0.5) ** 2.5 + np.abs(grid.v - 0.5) ** 2.5) ** 0.4
    speed = np.linalg.norm(grid.motion, axis=2)
    central = 1.5 * (0.33 - radius)
    clear_of_the_sides = -3 * (1 - grid.depth / 0.08).clip(0, 2)
    walled_off = 1.5 * (grid.barrier.clip(0, 2) - 1.6)
    moving = 1.5 * (speed - speed[grid.boxed].mean())
    return central + clear_of_the_sides + walled_off + moving


def _covered(grid: SearchGrid, densities: SearchDensities, shape: np.ndarray) -> np.ndarray:
    """Where something stands in front: it comes in from outside the box, yet lies where the shape should be."""
    from_outside = densities.mean(grid.reachable, grid.boxed)
    overlap = densities.mean(shape, grid.reachable * grid.boxed) / (shape[grid.boxed].mean() + 1e-3)
    return (1.6 * grid.smooth(from_outside * _probability(8 * (overlap - 0.6)))).clip(0, 1)


def _with_neighbours(grid: SearchGrid, odds: np.ndarray, inside: np.ndarray, own: float) -> np.ndarray:
    """One mean-field step: pixels that no edge separates pool their evidence and their beliefs."""
    return np.where(grid.boxed, grid.smooth(odds + 2 * inside - 1) + own * odds, np.float32(-10))


def _without_specks(odds: np.ndarray) -> np.ndarray:
    """Turn against the parts that are much smaller than the largest."""
    specks = find_specks(blur(_probability(1.5 * odds), 0.9) > 0.5, _SPECK)
    return np.where(cv2.dilate(specks.view(np.uint8), np.ones((3, 3), np.uint8)), -np.abs(odds), odds)


def _probability(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)
