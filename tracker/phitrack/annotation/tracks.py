"""Each object frame by frame: a person's keyframes and absences, laid over what tracking has found."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from phitrack.annotation.dependencies import Dependencies
from phitrack.annotation.document import Document
from phitrack.annotation.facts import digest
from phitrack.geometry.cropped import paint
from phitrack.io.exchange import Instance
from phitrack.io.regions import Region


class Status(IntEnum):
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
    hidden: np.ndarray


class Tracks(Document):
    def timeline(self, id: int) -> Timeline:
        with self._database.lock:
            plan = self._dependencies(id)
            found = self._results.summaries(id, plan.basis)
            has_result = (plan.basis != 0) & (found["serial"] > 0)
            cases = (plan.keyframe, plan.absent, has_result & (found["area"] > 0), has_result)
            status = np.select(cases, (Status.KEYFRAME, Status.ABSENT, Status.TRACKED, Status.LOST), Status.UNTRACKED)
            confidence, area, hidden = (
                np.where(has_result, found[key], np.nan) for key in ("confidence", "area", "hidden")
            )
            confidence[plan.keyframe], hidden[plan.keyframe] = 1, 0
            area[plan.keyframe] = self._keyframe_areas(id, np.flatnonzero(plan.keyframe).tolist())
            return Timeline(status, self._stale(id), confidence, area, hidden)

    def region(self, id: int, frame: int) -> Region:
        with self._database.lock:
            plan, frame = self._dependencies(id), self._frame(frame)
            if plan.keyframe[frame]:
                return self.keyframe(id, frame)
            return self._results.region(id, frame, plan.basis[frame]) if plan.basis[frame] else Region()

    def contours(self, id: int, frame: int) -> list[np.ndarray]:
        """Sub-pixel (x, y) points of each part and each hole."""
        return self.region(id, frame).contours

    def mask(self, id: int, frame: int) -> np.ndarray:
        return self.region(id, frame).mask.on(self.shape)

    def labels(self, frame: int) -> np.ndarray:
        """Each pixel's object; where they overlap, the one in front."""
        return paint(((each.id, each.mask) for each in self._instances(frame)), self.shape)

    def _instances(self, frame: int) -> list[Instance]:
        """From back to front: what is more hidden lies further back, and a keyframe covers all."""
        layers = []
        with self._database.lock:
            for id in self.objects:
                if region := self.region(id, frame):
                    plan = self._dependencies(id)
                    (found,) = self._results.summaries(id, plan.basis, np.s_[frame : frame + 1])
                    given = bool(plan.keyframe[frame])
                    confidence, depth = (1.0, -1.0) if given else (float(found["confidence"]), float(found["hidden"]))
                    layers.append((depth, Instance(id, region.mask, given, confidence, region.contours, max(depth, 0))))
        return [instance for _, instance in sorted(layers, key=lambda layer: -layer[0])]

    def _keyframe_areas(self, id: int, frames: list[int]) -> list[float]:
        digests = self._facts.digests("keyframe", id)
        for frame in frames:
            if digests[frame] not in self._areas:
                self._areas[digests[frame]] = self.keyframe(id, frame).area
        return [self._areas[digests[frame]] for frame in frames]

    @cached_property
    def _areas(self) -> dict[int, float]:
        """Of keyframes, by their digests."""
        return {}

    def _stale(self, id: int) -> np.ndarray:
        with self._database.lock:
            basis = self._dependencies(id).basis
            return (basis != 0) & (self._results.summaries(id, basis)["basis"] != basis)

    def _dependencies(self, id: int) -> Dependencies:
        def derive() -> Dependencies:
            settings = digest(repr([self._facts.digests(kind) for kind in ("settings", "prior")]).encode())
            return self._depend(self._facts.digests("keyframe", id), self._marked_absent(id), settings)

        return self._current(("dependencies", id), derive)

    def _depend(self, keyframes: Mapping[int, int], marked_absent: np.ndarray, settings: int) -> Dependencies:
        return Dependencies.of(keyframes, marked_absent, settings)
