"""Is a solution the object? Each rule that can say no has a name, and gives the reason that the user sees."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SMALLEST_SHARE = 0.04
"""Of the usual area. Less is a speck."""
WORN_SHARE, WORN_OUTSIDE = 0.15, 0.4
LARGEST_SHARE = 3.5
STEADY_SHARE = 0.5
SAME_COLOURS = 0.7
"""A likeness at which the colours are still the object's."""
BEYOND_DOUBT, IDENTICAL = 0.9, 0.97
FADED = 0.86
STANDS_OUT = 0.2
"""The least contrast of something that is apart from its surroundings."""
BLENDS_IN = 0.28
AT_REST = 0.5
"""Grid pixels a frame."""
CUT_MATCH = 0.2
"""The share of the window that flow explains by chance."""
CUT_CONTINUITY, CUT_SCENE = 0.8, 0.4
SURELY_CUT = 0.4
"""A continuity that neither a pan nor a passer-by gives."""
CUT_DISCOUNT = 0.08
TAKEN, SCRAPS = 0.6, 0.15
"""The share of an outline that other objects claim too, and the share of the usual area that they leave."""


@dataclass(frozen=True)
class Observation:
    """What is measured of a solution. A likeness of colours runs from 0 to 1. The defaults are a perfect frame's."""

    share: float = 1.0
    """Its area, as a share of the usual."""
    likeness: float = 1.0
    """To the object."""
    likeness_to_last: float = 1.0
    """To the solution of the last frame."""
    likeness_outside: float = 0.0
    """Of what lies round it to the object."""
    likeness_to_background: float = 0.0
    """To what used to lie round the object."""
    same_scene: float = 1.0
    """The likeness of what lies round it to what used to."""
    flow_match: float = 1.0
    """The share of the window that flow finds in the last frame."""
    speed: float = np.inf
    """Against its surroundings, in grid pixels a frame."""
    continuity: float = 1.0
    """Of the whole frame with the last; see `cuts.continuity`."""
    after_cut: bool = False
    """Whether the scene has been cut since the object was last seen."""
    growth: float = 1.0
    """Its area, as a share of the last frame's."""
    new_parts: int = 0
    overlap: float = 0.0
    """The share of it that other objects claim too."""
    presence: float = 0.0
    """The network's log-odds that the object is in view."""
    unseen: bool = False
    """Whether the network has looked, and not found the object."""
    quality: float = 1.0
    """The overlap with the truth that the network expects."""
    agreement: float = 1.0
    """The overlap of the network's outline with the level set's own."""

    @property
    def familiarity(self) -> float:
        """Of the scene. A cut makes the same colours less convincing."""
        return self.same_scene - CUT_DISCOUNT if self.after_cut else 1.0

    @property
    def contrast(self) -> float:
        """How much more like the object it is than its surroundings are."""
        return self.likeness - self.likeness_outside


Rule = Callable[[Observation], bool]


def scene_was_cut(seen: Observation) -> bool:
    """Flow finds nothing of the last frame, and either the picture's layout or the surroundings' colours are new."""
    new = seen.continuity < CUT_CONTINUITY or seen.same_scene < CUT_SCENE
    return new and seen.flow_match < CUT_MATCH and seen.likeness < BEYOND_DOUBT


def has_vanished(seen: Observation) -> bool:
    """Only a speck is left."""
    return seen.share <= SMALLEST_SHARE


def has_worn_away(seen: Observation) -> bool:
    """It holds a small part, and the rest of the object's colours lie round it."""
    return seen.share < WORN_SHARE and seen.likeness_outside > WORN_OUTSIDE


def was_left_behind(seen: Observation) -> bool:
    """It stands still with the scene, and looks little more like the object than its surroundings do."""
    return seen.speed < AT_REST and seen.likeness < FADED and seen.contrast < BLENDS_IN


def shows_background(seen: Observation) -> bool:
    """It has the colours that used to lie round the object."""
    return seen.likeness_to_background > max(seen.likeness, seen.likeness_to_last)


def has_leaked(seen: Observation) -> bool:
    """Sudden growth is allowed only to what plainly is the object, as when it comes into view."""
    return seen.share > LARGEST_SHARE and not (seen.likeness > SAME_COLOURS and seen.contrast > STANDS_OUT)


def has_changed_colour(seen: Observation) -> bool:
    """An object may change its look gradually, as long as it keeps its size."""
    gradual = seen.likeness_to_last > SAME_COLOURS and (seen.share > STEADY_SHARE or seen.contrast > STANDS_OUT)
    return seen.likeness <= SAME_COLOURS and not gradual


CUT, VANISHED = "the scene was cut", "it vanished"
KEEPING: dict[str, Rule] = {
    CUT: scene_was_cut,
    VANISHED: has_vanished,
    "the outline wore away": has_worn_away,
    "the outline was left on the background": was_left_behind,
    "the background showed where it had been": shows_background,
    "the outline leaked": has_leaked,
    "its colours changed at once": has_changed_colour,
}

# It takes more to find an object than to keep one, above all in a new scene.
# Each pair is for another scene, and for the same.
SCENES = 0.6, 0.72
FOUND_LIKENESS = 0.95, 0.83
FOUND_CONTRAST = 0.4, 0.2
FOUND_SHARE = 0.55, 0.15
CONFIRMED_LIKENESS = 0.8, 0.5
"""For what the network has found."""
SURE_PRESENCE, PRESENCE_DISCOUNT = 6.0, 0.1
CONTRAST_DISCOUNT = 0.3


def _for_scene(seen: Observation, pair: tuple[float, float]) -> float:
    return float(np.interp(seen.familiarity, SCENES, pair))


def is_unlike(seen: Observation) -> bool:
    """In the same scene, what stands out strongly need be less like the object."""
    discount = CONTRAST_DISCOUNT * max(seen.contrast - FOUND_CONTRAST[0], 0) * (seen.familiarity > SCENES[1])
    return seen.likeness <= _for_scene(seen, FOUND_LIKENESS) - discount


def blends_in(seen: Observation) -> bool:
    """What lies round it is as like the object. In grey frames all is alike, so an exact match needs half as much."""
    exact = seen.likeness > IDENTICAL and seen.familiarity > SCENES[1]
    return seen.contrast <= _for_scene(seen, FOUND_CONTRAST) / (1 + exact)


def has_wrong_size(seen: Observation) -> bool:
    """It is much smaller or larger than the object was."""
    return not _for_scene(seen, FOUND_SHARE) < seen.share < LARGEST_SHARE


FINDING: dict[str, Rule] = {
    "nothing of its size was found": has_wrong_size,
    "nothing of its colours was found": is_unlike,
    "nothing stood out": blends_in,
}


def both_miss_it(seen: Observation) -> bool:
    """The network can overlook a small or blurred object whose colours leave no doubt."""
    return seen.unseen and (seen.likeness < BEYOND_DOUBT or blends_in(seen))


def neither_finds_it(seen: Observation) -> bool:
    """Without the network's word, only the very same colours in the same scene will do."""
    plain = seen.likeness > IDENTICAL and seen.familiarity > SCENES[1] and not objection(seen, FINDING)
    return seen.unseen and not plain


def is_another_object(seen: Observation) -> bool:
    """The network takes another of the same kind for the object, which its colours can tell apart."""
    return seen.likeness < _for_scene(seen, CONFIRMED_LIKENESS) - PRESENCE_DISCOUNT * (seen.presence > SURE_PRESENCE)


def is_covered(seen: Observation) -> bool:
    """Another object has won most of what the network took for this one, and left it scraps."""
    return seen.overlap > TAKEN and seen.share < SCRAPS


def is_taken(seen: Observation) -> bool:
    """What was found is another tracked object."""
    return seen.overlap > TAKEN


UNSEEN, COVERED = "the network did not see it", "another object covers it"
KEEPING_WITH_NETWORK: dict[str, Rule] = {
    CUT: lambda seen: seen.unseen and scene_was_cut(seen),
    UNSEEN: both_miss_it,
    COVERED: is_covered,
}
FINDING_WITH_NETWORK: dict[str, Rule] = {
    UNSEEN: neither_finds_it,
    "the network found something else": is_another_object,
    COVERED: is_taken,
}


def objection(seen: Observation, rules: dict[str, Rule]) -> str:
    """The reason of the first rule that refuses the solution, or nothing."""
    return next((reason for reason, refuses in rules.items() if refuses(seen)), "")
