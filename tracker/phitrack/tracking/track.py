"""What a tracker carries from one frame to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.motion import gait
from phitrack.solver import Prior
from phitrack.terms import View

_RATE, _AREA_RATE = 0.15, 0.05
_WORST_FIT = 10.0


@dataclass(frozen=True)
class Track:
    """The last frame in which the object was seen."""

    time: float
    window: Window
    image: np.ndarray
    gain: float
    phi: np.ndarray
    """The visible outline."""
    whole: np.ndarray
    """The outline with its hidden parts."""
    lately: np.ndarray
    """See `View.lately`."""
    pose: Pose
    history: np.ndarray
    """λ in the recent frames, [frame, mode], the latest last."""
    area: float
    """The usual area of the whole outline, in image pixels."""
    misfit: float
    """The recent `Prior.error`."""
    hidden: float = 0.0
    confidence: float = 1.0
    age: int = 0
    """Frames tracked since the last keyframe."""
    missed: int = 0
    """Frames since this one in which the object was lost."""
    cut: bool = False
    """Whether it was lost at a cut to another scene."""

    @property
    def mostly_seen(self) -> bool:
        """Whether the image says more about λ than λ's past does."""
        return self.hidden <= 0.1

    @classmethod
    def first(cls, time: float, view: View, prior: Prior) -> "Track":
        """At a keyframe."""
        return cls(
            *(time, view.window, view.image, view.gain, view.phi, view.phi, view.presence),
            pose=prior.pose,
            history=prior.coefficients[None],
            area=max(Outline(view.window, view.phi).area, 1),
            misfit=min(prior.error, _WORST_FIT),
        )

    def next(self, time: float, view: View, whole: Outline, prior: Prior, hidden: float, confidence: float) -> "Track":
        """After a frame in which the object was seen."""
        inside = (whole.phi + 0.5).clip(0, 1)
        lately = inside if self.missed else view.presence + _RATE * (inside - view.presence)
        latest = [prior.coefficients] * min(1 + self.missed, gait.LENGTH)
        return Track(
            *(time, view.window, view.image, view.gain, view.phi, whole.phi, lately),
            pose=prior.pose,
            history=np.concatenate((self.history, latest))[-gait.LENGTH :],
            area=self.area + _AREA_RATE * (whole.area - self.area),
            misfit=(self.misfit + min(prior.error, _WORST_FIT)) / 2,
            hidden=hidden,
            confidence=confidence,
            age=self.age + 1,
        )

    def arrays(self) -> dict[str, np.ndarray]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"window": self.window.array, "pose": self.pose.array}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Track":
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        values["window"], values["pose"] = Window.from_array(arrays["window"]), Pose.from_array(arrays["pose"])
        return cls(**values)
