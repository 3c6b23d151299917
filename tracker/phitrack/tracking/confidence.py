"""How far a tracked frame can be trusted, and the reason if it is little."""

import numpy as np

from phitrack.tracking.judging import Observation, Rule

CONFIDENT = 0.6
"""Below this a frame is shown as doubtful."""
AREA_JUMP = 1.3
"""The factor by which an area does not change in one frame."""
OVERLAP = 0.15
"""The share of the outline that another object may claim too."""
AGREEMENT = 0.6
"""The least overlap that the level set and the network should have."""


def area_jumped(seen: Observation) -> bool:
    """No body grows or shrinks so much in a frame."""
    return not 1 / AREA_JUMP < seen.growth < AREA_JUMP


def has_new_parts(seen: Observation) -> bool:
    """It has more parts than in the last frame and in the keyframe."""
    return seen.new_parts > 0


def overlaps_another(seen: Observation) -> bool:
    """Another object claims much of it."""
    return seen.overlap > OVERLAP


def network_disagrees(seen: Observation) -> bool:
    """The level set had not found what the network sees."""
    return seen.agreement < AGREEMENT


DOUBTS: dict[str, tuple[Rule, float]] = {
    "its area jumped": (area_jumped, 0.6),
    "the network disagreed": (network_disagrees, 0.7),
    "it overlaps another object": (overlaps_another, 0.7),
    "it has new parts": (has_new_parts, 0.85),
}
"""What a person sees at once, and the factor by which each lowers the confidence."""
UNCLEAR = "the image is unclear"


def expected_overlap(sides: np.ndarray) -> float:
    """The overlap with the truth that the odds themselves expect. `sides` runs from −1 (outside) to 1 (inside)."""
    inside = int(np.count_nonzero(sides > 0))
    shared = (inside + float(np.maximum(sides, 0).sum())) / 2
    return min(shared / max(inside + (sides.size + float(sides.sum())) / 2 - shared, 1e-9), 1)


def confidence(overlap: float, seen: Observation, unchecked: int, last: float) -> tuple[float, str]:
    """From the `expected_overlap`, the frames since the outline was last checked, and the last frame's confidence.

    It is less for strange colours and for surroundings like the object. Neighbouring pixels err together, which the
    odds do not know, so the expected overlap is raised to a power.
    """
    colours = min(seen.likeness, 1) ** 0.5 * (1 - 0.1 * seen.likeness_outside)
    value = overlap**2.3 * colours * seen.quality * (1 - 0.12 * unchecked / (unchecked + 15))
    reasons = [reason for reason, (holds, _) in DOUBTS.items() if holds(seen)]
    for reason in reasons:
        value *= DOUBTS[reason][1]
    value = min(value, 0.55 * value + 0.45 * last)
    return float(value), reasons[0] if reasons else UNCLEAR if value < CONFIDENT else ""
