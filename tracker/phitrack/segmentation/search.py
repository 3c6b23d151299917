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
from phitrack.segmentation.palette import Palette
from phitrack.segmentation.patch import Patch, blur
from phitrack.segmentation.poses import PoseSearch
from phitrack.settings import Settings
from phitrack.shape import ShapeModel

_FILL = 0.4  # the share of its box that an object usually fills
_SPECK = 0.1  # of the largest part's area
_STEP_WITH_MODEL = 1.5  # The shapes supply the detail that a coarser search misses, and it is quicker.


class Estimate(NamedTuple):
    odds: np.ndarray
    """The log-odds that each pixel of the patch is the object's, hidden or not."""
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
        self.patch = lru_cache(1)(partial(Patch, image, settings=settings, following=following, step=step))

    def estimates(self, box: Box, hint: np.ndarray | float = 0.0) -> list[Estimate]:
        """`hint` is the log-odds that clicks or the network give, on the box's patch."""
        patch = self.patch(box)
        return list(with_model(patch, self.model, hint) if self.model else without_model(patch, hint))


def without_model(patch: Patch, hint: np.ndarray | float, rounds: int = 5) -> Iterator[Estimate]:
    """Ever better estimates."""
    palette, expected = Palette(patch), _expected_of_any_object(patch) + hint
    inside = _chance(expected) * patch.boxed
    for _ in range(rounds):
        odds = _with_neighbours(patch, expected + 2.7 * palette.log_odds(inside), inside, own=0.35)
        odds += 2 * (_FILL - inside[patch.boxed].mean())  # or an estimate that has shrunk goes on shrinking
        inside = _chance(1.5 * odds) * patch.boxed
        yield Estimate(_without_specks(odds), np.zeros_like(odds))


def with_model(patch: Patch, model: ShapeModel, hint: np.ndarray | float, rounds: int = 3) -> Iterator[Estimate]:
    """Ever better estimates, each with the pose of the model that fits it best."""
    palette, search = Palette(patch), PoseSearch(model, patch)
    shape, pose = search.vote(np.zeros_like(patch.reachable))
    inside = shape
    for _ in range(rounds):
        colour = 3 * np.tanh(palette.log_odds((inside + shape) / 2) / 3)
        covered = _covered(patch, palette, shape)
        # What joins the background never speaks for the object, and what covers it does not speak at all.
        # A hint against a pixel may only mean that it is hidden, so it counts where the shapes agree.
        hinted = np.maximum(hint, (1 - shape) * hint)
        evidence = (colour - patch.reachable * colour.clip(0) + hinted) * (1 - covered)
        shape, pose = search.vote(evidence)
        expected = np.log((shape + 0.02) / (1.002 - shape))  # highlights and markings must not punch holes
        alone = 1.5 * evidence + (0.5 + covered) * expected - 0.3 * (1 - covered)
        for _ in range(2):
            odds = _with_neighbours(patch, alone, inside, own=0.75)
            inside = _chance(1.5 * odds) * patch.boxed
        yield Estimate(_without_specks(odds), covered, pose)


def _expected_of_any_object(patch: Patch) -> np.ndarray:
    radius = (np.abs(patch.u - 0.5) ** 2.5 + np.abs(patch.v - 0.5) ** 2.5) ** 0.4
    speed = np.linalg.norm(patch.motion, axis=2)
    central = 1.5 * (0.33 - radius)
    clear_of_the_sides = -3 * (1 - patch.depth / 0.08).clip(0, 2)
    walled_off = 1.5 * (patch.barrier.clip(0, 2) - 1.6)
    moving = 1.5 * (speed - speed[patch.boxed].mean())
    return central + clear_of_the_sides + walled_off + moving


def _covered(patch: Patch, palette: Palette, shape: np.ndarray) -> np.ndarray:
    """Where something stands in front: it comes in from outside the box, yet lies where the shape should be."""
    from_outside = palette.mean(patch.reachable, patch.boxed)
    overlap = palette.mean(shape, patch.reachable * patch.boxed) / (shape[patch.boxed].mean() + 1e-3)
    return (1.6 * patch.smooth(from_outside * _chance(8 * (overlap - 0.6)))).clip(0, 1)


def _with_neighbours(patch: Patch, odds: np.ndarray, inside: np.ndarray, own: float) -> np.ndarray:
    """One mean-field step: pixels that no edge separates pool their evidence and their beliefs."""
    return np.where(patch.boxed, patch.smooth(odds + 2 * inside - 1) + own * odds, np.float32(-10))


def _without_specks(odds: np.ndarray) -> np.ndarray:
    """Turn against the parts that are much smaller than the largest."""
    _, parts, stats, _ = cv2.connectedComponentsWithStats((blur(_chance(1.5 * odds), 0.9) > 0.5).view(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    specks = areas < _SPECK * areas[1:].max(initial=0)
    specks[0] = False
    return np.where(cv2.dilate(specks[parts].view(np.uint8), np.ones((3, 3), np.uint8)), -np.abs(odds), odds)


def _chance(odds: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(odds / 2)
