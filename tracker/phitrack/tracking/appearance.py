"""Knowing the object by its colours. These palettes are coarse: they outlast a change of view."""

import numpy as np

from phitrack.terms import View
from phitrack.terms.colours import in_any_light, likeness, palette
from phitrack.tracking.judging import Observation

_OBJECT_RATE, _CONFIRMED_RATE, _SURROUNDINGS_RATE = 0.03, 0.3, 0.1
_SURE = 0.88
"""The likeness from which colours are learnt. Any lower, and a leak teaches the background."""


class Appearance:
    """The palettes of the object, in its keyframes and lately, and of its surroundings."""

    def __init__(self) -> None:
        self.memory: dict[str, np.ndarray] = {}

    @property
    def surroundings(self) -> np.ndarray:
        """The palette of what has lately been round the object."""
        return self.memory["surroundings"]

    @property
    def colours(self) -> np.ndarray:
        """The object's palette."""
        return (self.memory["keyframe"] + self.memory["recent"]) / 2

    def teach(self, view: View) -> None:
        """From a keyframe, wherever it is in the clip."""
        inside = palettes_of(view)[0]
        self.memory["keyframe"] = (self.memory.get("keyframe", inside) + inside) / 2

    def start(self, view: View) -> None:
        """From the keyframe at which tracking begins."""
        inside, outside = palettes_of(view)
        self.memory |= {"recent": inside, "last": inside, "surroundings": outside}

    def learn(self, inside: np.ndarray, outside: np.ndarray | None, confirmed: bool) -> None:
        """From a tracked frame. `outside` is None while something covers the object."""
        rate = _CONFIRMED_RATE if confirmed else _OBJECT_RATE * (outside is not None and self.likeness(inside) > _SURE)
        memory = self.memory
        memory["last"], memory["recent"] = inside, memory["recent"] + rate * (inside - memory["recent"])
        if outside is not None:
            memory["surroundings"] = self.surroundings + _SURROUNDINGS_RATE * (outside - self.surroundings)

    def likeness(self, colours: np.ndarray) -> float:
        """Of these `colours` to the object, as it was in its keyframes or as it has been lately."""
        return max(likeness(colours, self.memory["keyframe"]), likeness(colours, self.memory["recent"]))

    def compare(self, inside: np.ndarray, outside: np.ndarray) -> Observation:
        """What the palettes `inside` and `outside` a solution say of it."""
        around, before = in_any_light(outside), in_any_light(self.surroundings)
        return Observation(
            likeness=self.likeness(inside),
            likeness_to_last=likeness(inside, self.memory["last"]),
            likeness_outside=self.likeness(around),
            likeness_to_background=likeness(inside, before),
            same_scene=likeness(around, before),
        )


def palettes_of(view: View) -> tuple[np.ndarray, np.ndarray]:
    """Inside the contour, in any light; and outside it."""
    inside = view.phi > 0
    return in_any_light(palette(view.colours, inside)), palette(view.colours, ~inside)
