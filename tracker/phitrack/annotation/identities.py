"""Swapping, splitting and merging tracks. Tracked outlines move with them, so nothing has to be tracked again."""

from collections.abc import Mapping
from typing import NamedTuple, get_args

import numpy as np

from phitrack.annotation.document import Document, RangeKind
from phitrack.annotation.results import PROVISIONAL, Finding
from phitrack.annotation.tracks import Status, Tracks
from phitrack.errors import InputError
from phitrack.geometry import CroppedMask
from phitrack.io.regions import Region


class _Piece(NamedTuple):
    """Some frames of an object's track, as they were before an edit."""

    frames: range
    findings: dict[int, Finding]
    stale: np.ndarray
    absent: np.ndarray
    keyframes: dict[int, Region]
    flags: Mapping[RangeKind, np.ndarray]


class Identities:
    """Moves pieces of tracks between the objects of a `document`, whose outlines `tracks` reads."""

    def __init__(self, document: Document, tracks: Tracks) -> None:
        self._document, self._tracks = document, tracks

    def swap(self, id: int, other: int, frame: int) -> None:
        """Exchange the tracks of objects `id` and `other` from `frame` onward."""
        document = self._document
        with document.edit("Swap objects", id, frame := document.frame(frame)):
            id, other = self._pair(id, other)
            (head, tail), (other_head, other_tail) = self._cut(id, frame), self._cut(other, frame)
            self._rebuild(id, head, other_tail)
            self._rebuild(other, other_head, tail)

    def split(self, id: int, frame: int) -> int:
        """Give the track of object `id` from `frame` onward to a new object, and return its id."""
        document = self._document
        with document.edit("Split track", id := document.unlocked(id), frame := document.frame(frame)):
            pieces = self._cut(id, frame)
            if not all(any(each.region for each in piece.findings.values()) for piece in pieces):
                name = document.object(id).name
                raise InputError(
                    f"to split {name} at frame {frame}, it needs an outline before that and one from there on"
                )
            new = document.add_object(category=document.object(id).category)
            self._rebuild(id, pieces[0])
            self._rebuild(new, pieces[1])
            return new

    def merge(self, id: int, other: int) -> None:
        """Add the outlines of object `other` to those of object `id` in every frame, and remove it."""
        document = self._document
        with document.edit("Merge objects", id):
            pieces = [self._piece(each, range(document.count)) for each in self._pair(id, other)]
            one, two = pieces
            frames = sorted(one.findings.keys() | two.findings.keys())
            findings = {at: _union([piece.findings[at] for piece in pieces if at in piece.findings]) for at in frames}
            drawn = {
                at for piece in pieces for at, region in piece.keyframes.items() if region and not piece.absent[at]
            }
            if unknown := [at for at in drawn for piece in pieces if piece.stale[at] and at not in piece.findings]:
                raise InputError(
                    f"track both objects before merging them: one has no outline yet in frame {min(unknown)}"
                )
            absent = (one.absent | (not one.findings)) & (two.absent | (not two.findings))
            flags = {kind: one.flags[kind] | two.flags[kind] for kind in one.flags}
            keyframes = {at: findings[at].region for at in drawn}
            document.remove_object(other)
            self._rebuild(id, _Piece(one.frames, findings, one.stale | two.stale, absent, keyframes, flags))

    def _pair(self, id: int, other: int) -> tuple[int, int]:
        if id == other:
            raise InputError(f"id and other are both object {id}; expected two objects")
        return self._document.unlocked(id), self._document.unlocked(other)

    def _cut(self, id: int, frame: int) -> tuple[_Piece, _Piece]:
        """The track before a frame and from it onward.

        The outlines next to the cut become keyframes. Tracked again, each piece would otherwise go back to its old
        keyframes, and so to the mistake.
        """
        pieces = self._piece(id, range(frame)), self._piece(id, range(frame, self._document.count))
        for piece, nearest in zip(pieces, (max, min), strict=True):
            if shown := [at for at, each in piece.findings.items() if each.region]:
                piece.keyframes[nearest(shown)] = piece.findings[nearest(shown)].region
        return pieces

    def _piece(self, id: int, frames: range) -> _Piece:
        document, timeline = self._document, self._tracks.timeline(id)
        findings = {at: finding for at in frames if (finding := self._tracks.find(id, at)[0])}
        keyframes = {at: document.keyframe(id, at) for at in document.keyframes(id) if at in frames}
        flags = {kind: document.flags(kind, id) for kind in get_args(RangeKind)}
        return _Piece(frames, findings, timeline.stale, timeline.status == Status.ABSENT, keyframes, flags)

    def _rebuild(self, id: int, *pieces: _Piece) -> None:
        """Make these pieces the object's whole track. Beyond them it is absent."""
        document = self._document
        keyframes = {at: region for piece in pieces for at, region in piece.keyframes.items()}
        for at in {*document.keyframes(id), *keyframes}:
            document.store.put("keyframe", id, at, keyframes[at].packed if at in keyframes else None)
        for kind in get_args(RangeKind):
            flags = np.full(document.count, kind == "absences")
            for piece in pieces:
                flags[piece.frames] = (piece.absent if kind == "absences" else piece.flags[kind])[piece.frames]
            document.set_flags(kind, id, flags)
        document.renew_identity(id)
        bases = document.dependencies(id).basis
        for piece in pieces:
            for at, finding in piece.findings.items():
                if bases[at]:
                    document.results.add(id, at, PROVISIONAL if piece.stale[at] else bases[at], finding)
        document.results.save()


def _union(findings: list[Finding]) -> Finding:
    """It is as doubtful as the least certain of its parts. One that was lost is no part."""
    shown = [each for each in findings if each.region] or findings[:1]
    worst = min(shown, key=lambda each: each.confidence)
    return (
        worst
        if len(shown) == 1
        else worst._replace(region=Region.of(CroppedMask.union(each.region.mask for each in shown)))
    )
