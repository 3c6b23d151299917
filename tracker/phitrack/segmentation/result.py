"""What `segment` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phitrack.geometry import Outline, Pose


class EvolutionStep(NamedTuple):
    """A contour on the way to the result, and the model's instance at that time."""

    outline: Outline
    projection: Outline | None = None


@dataclass(frozen=True, eq=False)
class Segmentation:
    """One object in one image."""

    image_shape: tuple[int, ...]
    outline: Outline
    """Empty if the box holds nothing that stands out."""
    pose: Pose
    """Of the model. Without one, it gives the outline's centroid and size."""
    coefficients: np.ndarray
    """λ, in standard deviations. Without a model there are none."""
    projection: Outline | None
    """The model's instance at that pose and those coefficients."""
    evolution: tuple[EvolutionStep, ...]
    """The box, then each estimate and each step of the solver. Empty unless asked for."""
    used_network: bool

    @cached_property
    def mask(self) -> np.ndarray:
        """Boolean, at the image's size."""
        return self.outline.mask(self.image_shape)
