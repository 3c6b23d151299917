"""The part of the prior that cannot drift: a trusted frame's outline, bent onto this frame in one step."""

import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.motion.flow import carry_outline
from phitrack.terms import View

_OUTSIDE_SHARE = 0.4
"""Flow wears thin parts away, so a vote for the outside counts for less."""


class Template:
    """It votes only where the object still looks as it did, so it never holds back a shape that has changed."""

    def __init__(self) -> None:
        self.memory: dict[str, np.ndarray] = {}

    @property
    def outline(self) -> Outline:
        """The trusted outline, in its own frame."""
        return Outline(Window.from_array(self.memory["window"]), self.memory["phi"])

    def teach(self, view: View, pose: Pose) -> None:
        """Trust the outline in this `view`, which the model fits at this `pose`."""
        self.memory = {"image": view.image, "phi": view.phi, "window": view.window.array, "pose": pose.array}

    def place(self, pose: Pose) -> None:
        """Give the outline's pose in another model."""
        self.memory["pose"] = pose.array

    def vote(self, view: View, pose: Pose, afresh: bool) -> np.ndarray:
        """Up to 1 for the inside, and negative for the outside. Unless `afresh`, the last vote is carried on."""
        if view.flow and "vote" in self.memory and not afresh:
            return view.flow.carry(self.memory["vote"])
        # The poses take out the shift and the change of size, which flow could not.
        then = Pose.from_array(self.memory["pose"])
        placing = view.window.placed_in(
            self.outline.window, (pose.x, pose.y), (then.x, then.y), then.scale / pose.scale
        )
        sides, match = carry_outline(self.memory["image"], self.memory["phi"], placing, view.image)
        return (sides * np.float32((1 + _OUTSIDE_SHARE) / 2) + np.float32((1 - _OUTSIDE_SHARE) / 2)) * match

    def keep(self, vote: np.ndarray | None) -> None:
        """The vote that the next frame may carry on."""
        self.memory.pop("vote", None)
        if vote is not None:
            self.memory["vote"] = vote
