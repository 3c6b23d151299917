"""What a tracker says about one frame."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from phitrack.geometry import Outline, Pose
from phitrack.shape import ShapeModel
from phitrack.shape.registration import modes_at_limit

ResultStatus = Literal["keyframe", "tracked", "lost", "absent"]


@dataclass(frozen=True, eq=False)
class Result:
    """Frozen: nothing in it changes as tracking goes on. When the object is lost or absent, its outlines are empty."""

    frame_shape: tuple[int, int]
    status: ResultStatus
    outline: Outline = field(default_factory=Outline.empty)
    """`whole` or `visible`, as `prior.mask` chooses."""
    visible: Outline = field(default_factory=Outline.empty)
    whole: Outline = field(default_factory=Outline.empty)
    """With the hidden parts completed."""
    confidence: float = 0.0
    """From 0 to 1; it rises with the outline's likely overlap with the truth."""
    hidden: float = 0.0
    """The share of the whole outline's area that is covered."""
    pose: Pose = field(default_factory=Pose)
    coefficients: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """λ, in standard deviations of `model`'s modes."""
    model: ShapeModel | None = None
    """The given model, or else the provisional one of the object's own recent shapes."""
    predicted: Pose | None = None
    """Where the Kalman filter expected the object."""
    odds: Outline | None = None
    """The log-odds of being inside, on the solver's window. A keyframe has none: it is certain."""
    iterations: int = 0
    reason: str = ""
    """Why the object is lost, or what lowers the confidence."""
    looked: bool = False
    """Whether the network's look at this very frame went into the outline."""

    @classmethod
    def empty(cls, frame_shape: tuple[int, ...], status: ResultStatus, reason: str = "") -> "Result":
        """For a frame of this `frame_shape` without an outline: its `status`, and the `reason` if it is lost."""
        return cls((frame_shape[0], frame_shape[1]), status, reason=reason)

    @cached_property
    def mask(self) -> np.ndarray:
        """The outline as a boolean array of the frame's size."""
        return self.outline.mask(self.frame_shape)

    @cached_property
    def contours(self) -> list[np.ndarray]:
        """Sub-pixel (x, y) points of each part and each hole."""
        return self.outline.contours()

    @property
    def area(self) -> float:
        """Of the outline, in pixels."""
        return self.outline.area

    @property
    def at_limit(self) -> list[int]:
        """The modes, counted from 1, whose λ sits at its limit: the shape is beyond what the model has seen."""
        return modes_at_limit(self.coefficients)

    @cached_property
    def projection(self) -> Outline:
        """The model's instance for this pose and these coefficients."""
        if self.model is None or self.outline.is_empty:
            return Outline.empty()
        return self.model.outline(self.coefficients, self.pose)

    @cached_property
    def certainty(self) -> np.ndarray:
        """Local confidence, from 0 to 1, on the outline's window."""
        if self.odds is None:
            return np.ones(self.outline.window.shape, np.float32)
        return np.tanh(np.abs(self.odds.window.resample(self.odds.phi, self.outline.window)) / 2)
