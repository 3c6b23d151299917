"""Where a correction would do most good."""

import numpy as np

from phitrack.annotation.tracks import Status, Timeline

_REACH = 20
"""The number of frames over which a keyframe's help falls to 1/e."""
# The doubt of a frame without an outline: one where the object was lost, and one that merely follows an empty keyframe.
_LOST, _PRESUMED_ABSENT = 0.7, 0.2


def benefit(timeline: Timeline, decided: np.ndarray) -> np.ndarray:
    """For each frame, the doubt that a keyframe there would remove, beyond what the nearest keyframes already do.

    `decided` are the frames that a person has outlined or marked absent. Stale frames are not judged.
    """
    cases = [timeline.status == status for status in (Status.TRACKED, Status.LOST, Status.ABSENT)]
    doubt = np.select(cases, (1.001 - timeline.confidence, _LOST, _PRESUMED_ABSENT)) * ~(decided | timeline.stale)
    frames, marks = np.arange(len(doubt)), np.concatenate([[-np.inf], np.flatnonzero(decided), [np.inf]])
    following = np.searchsorted(marks, frames)
    helped = np.exp(-np.minimum(frames - marks[following - 1], marks[following] - frames) / _REACH)
    radius, total = 3 * _REACH, np.zeros(len(doubt))
    around = np.pad([doubt, helped], ((0, 0), (radius, radius)))
    for shift in range(-radius, radius + 1):
        other_doubt, other_helped = around[:, radius + shift :][:, : len(doubt)]
        total += other_doubt * np.maximum(np.exp(-abs(shift) / _REACH) - other_helped, 0)
    return total * np.sqrt(doubt)  # Among neighbours, the worst.
