"""What `analyse` returns, and the sentences that sum it up."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from phitrack.analysis.subjects import Subject
from phitrack.shape import ShapeModel


@dataclass(frozen=True)
class ShapeAnalysis:
    """The `subjects`, in the order of their clips and ids, and the `model` that they share if there are several.

    `videos` holds each clip's overlay by the clip's name, as the bytes of an MP4, or None if its frames are gone.
    """

    subjects: list[Subject]
    model: ShapeModel | None
    videos: Mapping[str, bytes | None] = field(repr=False)


def rounded(value: float) -> str:
    """`value` to three figures, without an exponent."""
    exponent = int(f"{value:.2e}".partition("e")[2])
    return f"{value:,.{max(2 - exponent, 0)}f}"


def cycle_sentence(subject: Subject) -> str:
    """The period of `subject`, or the plain statement that it has none."""
    if not (cycle := subject.cycle):
        return f"No cycle: {subject.no_cycle}."
    text = f"Its {cycle.of} repeats every {rounded(cycle.period_s)} s, with a strength of {cycle.strength:.2f}"
    in_step, shown = np.isfinite(cycle.phase).sum(), subject.shown.sum()
    return f"{text}, in {in_step:,} of its {shown:,} frames." if in_step < 0.9 * shown else f"{text}."


def motion_sentence(subject: Subject) -> str:
    """The mean speed of `subject`, or why it is not known."""
    if not (motion := subject.motion):
        return f"No speed: {subject.no_motion}."
    text = f"It moves at {rounded(motion.mean_speed)} {motion.unit}/s on average"
    if motion.unmeasured:
        frames = f"{motion.unmeasured:,} frame{'s' * (motion.unmeasured != 1)}"
        return f"{text}, leaving out {frames} in which the background could not be followed."
    return f"{text}."
