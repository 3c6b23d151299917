"""The frames that a person would call wrong, and why."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phitrack.annotation.tracks import Status, Timeline
from phitrack.tracking.confidence import AREA_JUMP, CONFIDENT

_REACH = 10
"""The number of frames over which a keyframe's help falls to 1/e."""
_BESIDE_KEYFRAME = 0.3
"""By this share, a frame next to a keyframe gains less from a correction."""
# The doubt of a frame: where the object was lost, after an empty keyframe, after a cut, and where its area jumped.
_LOST, _PRESUMED_ABSENT, _AFTER_CUT, _JUMPED = 0.7, 0.2, 0.6, 0.45


class Doubt(NamedTuple):
    """An object's frame that needs a look, and the reason in words."""

    id: int
    frame: int
    reason: str


class Assessment(NamedTuple):
    """How likely each frame of an object is to be wrong, from 0 to 1, and why."""

    doubt: np.ndarray
    reason: np.ndarray
    decided: np.ndarray
    """A person has outlined the object here, or said that it is absent."""

    @property
    def doubtful(self) -> np.ndarray:
        """Whether each frame should be shown as such."""
        return self.doubt > 1 - CONFIDENT

    @classmethod
    def of(cls, timeline: Timeline, marked_absent: np.ndarray, drawn: list[int], cuts: Sequence[int]) -> "Assessment":
        """Of the frames in `timeline`, given the `cuts`. Those `drawn`, `marked_absent` or stale are not judged."""
        status, frames = timeline.status, np.arange(len(timeline.status))
        tracked = status == Status.TRACKED
        size = np.log(np.where(timeline.area > 0, timeline.area, np.nan))
        jump = np.abs(np.diff(size, prepend=np.nan))
        told, unsure = timeline.reason != "", 1 - timeline.confidence
        plain = np.where(unsure > 1 - CONFIDENT, "the tracker is unsure of it", "it is the least certain one left")
        signs = [
            (tracked, unsure + 0.001, np.where(told, timeline.reason, plain)),
            (status == Status.LOST, _LOST, "it was lost" + np.where(told, ": " + timeline.reason, "")),
            (status == Status.ABSENT, _PRESUMED_ABSENT, "it is only presumed absent, after an empty keyframe"),
            (tracked & np.isin(frames, cuts), _AFTER_CUT, "it was found again after a cut"),
            (tracked & (jump > np.log(AREA_JUMP)), _JUMPED, "its area jumped"),
        ]
        decided = marked_absent | np.isin(frames, drawn)
        doubts = np.array([np.where(where, doubt, 0) for where, doubt, _ in signs]) * ~(decided | timeline.stale)
        reasons = np.choose(doubts.argmax(axis=0), [np.asarray(reason, object) for *_, reason in signs])
        return cls(doubts.max(axis=0), np.where(doubts.any(axis=0), reasons, ""), decided)


def doubts(assessments: Mapping[int, Assessment]) -> Iterator[Doubt]:
    """From the `assessments` by object, the frames that need a look, the worst first."""
    return (doubt for _, doubt in heapq.merge(*(_ranked(id, each) for id, each in assessments.items())))


def _ranked(id: int, assessment: Assessment) -> Iterator[tuple[float, Doubt]]:
    """Each frame is chosen as if those before it had been corrected, so that they are not all from one bad stretch."""
    frames = np.arange(len(assessment.doubt))
    marks = np.concatenate([[-np.inf], np.flatnonzero(assessment.decided), [np.inf]])
    following = np.searchsorted(marks, frames)
    distance = np.minimum(frames - marks[following - 1], marks[following] - frames)
    doubt = assessment.doubt * (1 - _BESIDE_KEYFRAME * np.exp(-distance / _REACH))
    while doubt.any():
        frame = int(doubt.argmax())
        yield -float(doubt[frame]), Doubt(id, frame, str(assessment.reason[frame]))
        doubt *= 1 - np.exp(-np.abs(frames - frame) / _REACH)
