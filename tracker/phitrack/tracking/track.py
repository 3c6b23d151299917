"""What a tracker carries from one frame to the next."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.motion import gait
from phitrack.solver import Prior
from phitrack.terms import View

_RATE, _AREA_RATE = 0.15, 0.05


@dataclass(frozen=True)
class Track:
    """The last frame in which the object was seen."""

    time: float
    window: Window
    image: np.ndarray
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
    hidden: float = 0.0
    confidence: float = 1.0
    misfit: float = 0.0
    """The recent `Prior.error`."""
    gain: float = 1.0
    age: int = 0
    """Frames tracked since the last keyframe."""
    missed: int = 0
    """Frames since this one in which the object was lost."""

    @classmethod
    def first(cls, time: float, view: View, prior: Prior) -> "Track":
        """At a keyframe."""
        shape = view.phi, view.phi, view.presence, prior.pose, prior.coefficients[None]
        return cls(
            time, view.window, view.image, *shape, Outline(view.window, view.phi).area, misfit=min(prior.error, 10)
        )

    def next(self, time: float, view: View, whole: Outline, prior: Prior, hidden: float, confidence: float,rate=1) -> "Track":
        """After a frame in which the object was seen."""
        inside = np.clip(whole.phi + 0.5, 0, 1)
        lately = inside if self.missed else view.presence + _RATE *rate* (inside - view.presence)
        history = np.vstack(
            (self.history[1 - gait.LENGTH :], *[prior.coefficients] * min(1 + self.missed, gait.LENGTH))
        )
        area = self.area + _AREA_RATE * (whole.area - self.area)
        misfit = (self.misfit + min(prior.error, 10)) / 2
        shape = view.phi, whole.phi, lately, prior.pose, history, area
        return Track(time, view.window, view.image, *shape, hidden, confidence, misfit, view.gain, self.age + 1)

    def arrays(self) -> dict[str, np.ndarray]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return values | {"window": self.window.array, "pose": np.array(astuple(self.pose), float)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Track":
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        x, y, scale, angle, mirrored = arrays["pose"].tolist()
        placed = {"window": Window.from_array(arrays["window"]), "pose": Pose(x, y, scale, angle, bool(mirrored))}
        return cls(**values | placed)
