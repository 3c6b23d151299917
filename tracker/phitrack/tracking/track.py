"""What a tracker carries from one frame to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.motion import gait
from phitrack.solver import Prior
from phitrack.terms import View
from phitrack.terms.images import Gain
from phitrack.tracking.body import Size

State = Literal["tracking", "hidden", "lost"]

MOSTLY_SEEN = 0.1
"""Up to this hidden share, the image says more about the shape than the shape's past does."""
_PRESENCE_RATE = 0.15
_MISSED_MOTION = 1.5
"""Grid pixels between the pose that flow gives and the pose that is found."""
_WORST_FIT = 10.0


@dataclass(frozen=True)
class Track:
    """The last frame in which the object was seen."""

    time: float
    window: Window
    image: np.ndarray
    gain: Gain
    phi: np.ndarray
    """The visible outline."""
    whole: np.ndarray
    """The outline with its hidden parts."""
    lately: np.ndarray
    """See `View.lately`."""
    pose: Pose
    history: np.ndarray
    """λ in the recent frames, [frame, mode], the latest last."""
    size: Size
    """The usual size of the whole outline."""
    keyframe_size: Size
    misfit: float
    """The recent `Prior.error`."""
    area: float
    """Of the visible outline, in image pixels."""
    parts: int = 1
    """Of the visible outline."""
    keyframe_parts: int = 1
    hidden: float = 0.0
    occluder: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """The palette of what covers the object, if that is known."""
    confidence: float = 1.0
    age: int = 0
    """Frames tracked since the last keyframe."""
    unchecked: int = 0
    """Frames tracked since the last keyframe, or since the network last looked."""
    change: float = 0.0
    """The shares of the outline that have changed other than rigidly in those frames, added up."""
    quality: float = 1.0
    """The overlap with the truth that the network expected of its last look."""
    missed: int = 0
    """Frames since this one in which the object was lost."""
    cut: bool = False
    """Whether the scene has been cut since."""

    @property
    def state(self) -> State:
        """Whether the object is in view, partly hidden, or lost since this frame."""
        return "lost" if self.missed else "hidden" if self.hidden > MOSTLY_SEEN else "tracking"

    @classmethod
    def first(cls, time: float, view: View, prior: Prior, parts: int, keyframe_size: Size) -> "Track":
        """At a keyframe."""
        outline = Outline(view.window, view.phi)
        return cls(
            *(time, view.window, view.image, view.gain, view.phi, view.phi, view.presence),
            pose=prior.pose,
            history=prior.coefficients[None],
            size=Size.of(outline, view.frame.shape),
            keyframe_size=keyframe_size,
            misfit=min(prior.error, _WORST_FIT),
            area=max(outline.area, 1),
            parts=parts,
            keyframe_parts=parts,
        )

    def moved(self, time: float, view: View, whole: Outline, prior: Prior, expected: Pose) -> "Track":
        """After a frame in which the object was seen: where it is, and in what shape."""
        inside = (whole.phi + 0.5).clip(0, 1)
        lately = view.presence if view.flow else inside
        shift = np.array([expected.x - prior.pose.x, expected.y - prior.pose.y]) / view.window.step
        if view.flow and np.hypot(*shift) > _MISSED_MOTION:  # The flow has missed a part of the motion.
            lately = view.window.sample(lately, np.column_stack((np.eye(2), shift)), outside=0)
        lately = lately + _PRESENCE_RATE * (inside - lately)
        latest = [prior.coefficients] * min(1 + self.missed, gait.LENGTH)
        return replace(
            self,
            time=time,
            window=view.window,
            image=view.image,
            gain=view.gain,
            phi=view.phi,
            whole=whole.phi,
            lately=lately,
            pose=prior.pose,
            history=np.concatenate((self.history, latest))[-gait.LENGTH :],
            misfit=(self.misfit + min(prior.error, _WORST_FIT)) / 2,
            age=self.age + 1,
            missed=0,
            cut=False,
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """For a tracker's state."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return values | {"window": self.window.array, "pose": self.pose.array}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Track":
        """The track that gave these `arrays`."""
        values: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
        values["window"], values["pose"] = Window.from_array(arrays["window"]), Pose.from_array(arrays["pose"])
        values["gain"] = tuple(arrays["gain"].tolist())
        values |= {name: Size(*arrays[name].tolist()) for name in ("size", "keyframe_size")}
        return cls(**values)
