"""Each object frame by frame: a person's keyframes and absences, laid over what tracking has found."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from phitrack.annotation import pixels
from phitrack.annotation.document import Document
from phitrack.annotation.results import Finding
from phitrack.io.exchange import Instance
from phitrack.io.regions import Region


class Status(IntEnum):
    """What is known of an object in a frame."""

    UNTRACKED = 0
    KEYFRAME = 1
    TRACKED = 2
    LOST = 3
    ABSENT = 4


@dataclass(frozen=True)
class Timeline:
    """One object, with an entry for each frame. The measures are NaN where the object is untracked or absent."""

    status: np.ndarray
    stale: np.ndarray
    """It needs tracking. Until then it shows its last result, if it has one."""
    confidence: np.ndarray
    area: np.ndarray
    """As it was drawn or tracked, before other objects took any of it."""
    hidden: np.ndarray
    reason: np.ndarray
    """Why the tracker lost the object or doubts it, or an empty text."""


class Tracks:
    """Reads the outlines of a `document`."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._areas: dict[int, float] = {}  # Of keyframes, by their digests.

    def timeline(self, id: int) -> Timeline:
        """Of object `id`."""
        document = self._document
        with document.lock:
            plan = document.dependencies(id)
            found, current = document.results.summaries(id, plan)
            has_result = (plan.basis != 0) & (found["serial"] > 0)
            cases = (plan.keyframe, plan.absent, has_result & (found["area"] > 0), has_result)
            empty = Status.LOST if plan.can_be_lost else Status.ABSENT
            status = np.select(cases, (Status.KEYFRAME, Status.ABSENT, Status.TRACKED, empty), Status.UNTRACKED)
            confidence, area, hidden = (
                np.where(has_result, found[key], np.nan) for key in ("confidence", "area", "hidden")
            )
            confidence[plan.keyframe], hidden[plan.keyframe] = 1, 0
            for frame in np.flatnonzero(plan.keyframe).tolist():
                if (mark := int(plan.digests[frame])) not in self._areas:
                    self._areas[mark] = document.keyframe(id, frame).area
                area[frame] = self._areas[mark]
            reason = np.where(has_result, document.results.reasons(found), "")
            return Timeline(status, (plan.basis != 0) & ~current, confidence, area, hidden, reason)

    def stale(self, id: int) -> np.ndarray:
        """Whether each frame of object `id` needs tracking."""
        with self._document.lock:
            plan = self._document.dependencies(id)
            return (plan.basis != 0) & ~self._document.results.summaries(id, plan)[1]

    def find(self, id: int, frame: int) -> tuple[Finding | None, bool]:
        """The keyframe or result of object `id` in `frame` as it is stored, and whether it is up to date."""
        document = self._document
        with document.lock:
            plan = document.dependencies(id)
            if plan.keyframe[frame]:
                return Finding(document.keyframe(id, frame)), True
            return document.results.find(id, plan, frame) if plan.basis[frame] else (None, True)

    def region(self, id: int, frame: int) -> Region:
        """What shows of object `id` in `frame`."""
        return self.regions(frame, id).get(id, Region())

    def regions(self, frame: int, only: int | None = None) -> dict[int, Region]:
        """What shows of each object in `frame`, or of `only` one, from front to back."""
        document = self._document
        with document.lock:
            frame, exclusive = document.frame(frame), document.exclusive
            findings = self._layers(frame, list(document.objects) if exclusive or only is None else [only])
            tidy = {id: self._tidying(id, frame) for id in findings}
        stored, shown = [finding.region for finding in findings.values()], {}
        for depth, (id, region) in enumerate(zip(findings, stored, strict=True)):
            if only not in (None, id):
                continue
            if exclusive and (front := pixels.near(region, stored[:depth])):
                region = pixels.behind(region, front)
            if any(tidy[id]):
                others = pixels.near(region, stored[:depth] + stored[depth + 1 :]) if exclusive else ()
                region = pixels.tidied(region, *tidy[id], others)
            if region:
                shown[id] = region
        return shown

    def instances(self, frame: int) -> list[Instance]:
        """The objects in `frame` as the exchange formats take them, from back to front."""
        document, instances = self._document, []
        with document.lock:
            shown = self.regions(frame)
            for id, region in reversed(shown.items()):
                mask, finding = region.mask, self.find(id, frame)[0] or Finding(region)
                others = pixels.near(region, (each for other, each in shown.items() if other != id), gap=1)
                # Along a shared border, only the masks' own contours make polygons that cannot overlap.
                touches = document.exclusive and others and (pixels.covered(mask, others, gap=1) & mask.pixels).any()
                given = bool(document.dependencies(id).keyframe[frame])
                lines = None if touches else region.contours
                instances.append(Instance(id, mask, given, finding.confidence, lines, finding.hidden, finding.reason))
        return instances

    def missing(self) -> Callable[[int], dict[int, str]]:
        """For each frame, why objects have no valid outline. One without any keyframe is not missed."""
        timelines = {id: self.timeline(id) for id in self._document.objects if self._document.keyframes(id)}

        def in_frame(frame: int) -> dict[int, str]:
            said = {
                id: "stale" if each.stale[frame] else Status(each.status[frame]).name.lower()
                for id, each in timelines.items()
            }
            return {id: status for id, status in said.items() if status not in ("keyframe", "tracked")}

        return in_frame

    def _layers(self, frame: int, ids: list[int]) -> dict[int, Finding]:
        """From front to back: locked objects, keyframes, and then the person's order.

        Without one, whole outlines go by how much of them is hidden. Of two that claim to see a pixel, the smaller is
        usually on the larger, as a rider is on a horse.
        """
        document, masks = self._document, self._document.settings.prior.mask
        found = {id: finding for id in ids if (finding := self.find(id, frame)[0]) and finding.region}
        order = {id: place for place, id in enumerate(document.order or ())}
        by_size = document.exclusive and (masks == "visible" or (masks == "auto" and not document.prior))

        def depth(id: int) -> tuple:
            drawn, (region, _, hidden, _) = document.dependencies(id).keyframe[frame], found[id]
            return not document.is_locked(id), not drawn, order.get(id, 0), region.area if by_size else hidden, -id

        return {id: found[id] for id in sorted(found, key=depth)}

    def _tidying(self, id: int, frame: int) -> tuple[bool, bool]:
        """Whether to remove specks, and whether to fill holes. A keyframe stays as it was drawn."""
        document = self._document
        tracked = not document.dependencies(id).keyframe[frame]
        specks, holes = (document.flags(kind, id)[frame] for kind in ("no specks", "no holes"))
        return tracked and bool(specks), tracked and bool(holes)
