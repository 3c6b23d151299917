"""The data term of one structure in one slice, by phase.

The network's region leads. A reader's contours move it to the reader's convention. For the left cavity, on which the
ejection fraction rests, two cues with other errors are averaged in: the flow from end-diastole, which misses part of
the contraction, and the hull of the bright blood, which overdoes it. Each cue is a signed distance.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from phitrack.cardiac.short_axis.regions import log_odds
from phitrack.cardiac.structures import Structure
from phitrack.geometry import redistance
from phitrack.geometry.star import Star, centroid_and_radius
from phitrack.motion.flow import dense_flow, destinations
from phitrack.settings.heart import HeartSettings
from phitrack.terms.pool import blood_hull

SLOPE = 3.0  # log-odds per pixel of distance, as the network's are near a contour
FAINTEST = 0.3  # A structure that is decided to be there is drawn at half its peak probability, but at least this.
AGREES = (0.5, 0.8)  # Dice with a reader's contour: below the first the network is not heeded, above the second fully
LASTING = 0.5  # the share of a reader's local departures that still holds at the other end of the beat
SWELLING = 1.1  # the most by which the left cavity's area may exceed that of a fuller phase
FARTHEST = 6  # pixels by which one cue may depart from another

Fields = Mapping[int, np.ndarray]
"""Signed distances by phase."""


@dataclass(frozen=True, eq=False)
class SliceCine:
    """One slice, on the grid that it is solved on."""

    images: np.ndarray
    contraction: np.ndarray
    cyclic: bool

    def way(self, start: int, end: int) -> int:
        """The steps from phase `start` to `end`, negative backwards. Round a cycle, the way with less motion."""
        count, steps = len(self.images), end - start
        if not self.cyclic:
            return steps
        motion = np.roll(np.abs(np.diff(self.contraction, append=self.contraction[0])) + 0.5 / count, -start)
        return steps % count if motion[: steps % count].sum() <= motion.sum() / 2 else steps % count - count

    def nearness(self, anchors: Fields, phase: int) -> dict[int, float]:
        """The weight of each of the `anchors` at `phase`. They sum to 1."""
        unlike = {at: abs(self.contraction[at] - self.contraction[phase]) for at in anchors}
        weights = {at: (unlike[at] + abs(self.way(at, phase)) / len(self.images) + 1e-3) ** -2 for at in anchors}
        return {at: float(weight / sum(weights.values())) for at, weight in weights.items()}


def forces_of(
    structure: Structure,
    cine: SliceCine,
    shares: np.ndarray,
    phases: list[int],
    keyframes: Fields,
    settings: HeartSettings,
) -> dict[int, np.ndarray]:
    """The log-odds of being inside `structure`, at those `phases` of `cine` at which any cue sees it.

    `shares` are the network's probabilities, `keyframes` a reader's contours, and `settings` weigh the cues.
    """
    odds = {phase: log_odds(shares[phase] / max(shares[phase].max(), FAINTEST)) for phase in phases}
    if not keyframes and not structure.is_blood_pool:
        return {phase: each * np.float32(settings.network) for phase, each in odds.items()}
    seen = {phase: redistance(each) for phase, each in odds.items() if (each > 0).any()}
    trust = float(np.interp(min((_dice(odds[at], phi) for at, phi in keyframes.items()), default=1), AGREES, (0, 1)))
    anchors = keyframes or {at: seen[at] for at in sorted(seen, key=lambda at: cine.contraction[at])[:1]}
    if structure.is_blood_pool and anchors:
        # A cavity that swells in systole is the network's mistake for the right one or for bright muscle.
        fullest = min(anchors, key=lambda at: cine.contraction[at])
        most = SWELLING * np.sum(seen.get(fullest, anchors[fullest]) > 0)
        later = cine.contraction > cine.contraction[fullest] + 0.2
        seen = {at: phi for at, phi in seen.items() if at in anchors or not later[at] or np.sum(phi > 0) <= most}
    cues = [(settings.network * trust, _to_convention(cine, seen, keyframes) if keyframes else seen)]
    if structure.is_blood_pool or trust < 1:
        carried = _carried(cine, anchors, phases)
        cues.append((settings.flow if structure.is_blood_pool else 1 - trust, carried))
    if structure.is_blood_pool and settings.pool:
        near = {**carried, **(seen if trust > 0.5 else {}), **anchors}
        cues.append((settings.pool, _to_convention(cine, _hulls(cine, near, settings.threshold), anchors)))
    forces = {}
    for phase in phases:
        if known := [(weight, fields[phase]) for weight, fields in cues if weight and phase in fields]:
            (_, first), total = known[0], sum(weight for weight, _ in known)
            distance = first + sum(
                weight / total * (field - first).clip(-FARTHEST, FARTHEST) for weight, field in known
            )
            forces[phase] = SLOPE * distance.clip(-2, 2)
    return forces


def _to_convention(cine: SliceCine, fields: Fields, anchors: Fields) -> Fields:
    """A cue's contours, moved by as much as the anchors lie off them. That margin shrinks with the structure."""
    anchors = {at: phi for at, phi in anchors.items() if at in fields}
    margins = {at: _margin(phi, fields[at]) for at, phi in anchors.items()}
    moved = {}
    for phase, field in fields.items():
        moved[phase], (here, size) = field.copy(), centroid_and_radius(field)
        for at, weight in cine.nearness(anchors, phase).items():
            mean, local, centre, radius = margins[at]
            matrix = np.column_stack([np.eye(2) * size / radius, here - centre * size / radius])
            lasting = float(1 - (1 - LASTING) * abs(cine.contraction[phase] - cine.contraction[at]))
            local = lasting * cv2.warpAffine(local, matrix, local.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
            moved[phase] += weight * min(size / radius, 1) * (mean + local)
    return moved


def _margin(anchor: np.ndarray, field: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, float]:
    """How far outside a cue's contour the anchor lies: on average, and beyond that at each place."""
    gap = cv2.GaussianBlur((anchor - field).clip(-FARTHEST, FARTHEST), (0, 0), 1.5)
    mean = float(gap[np.abs(field) < 1].mean())
    return mean, gap - mean, *centroid_and_radius(field)


def _carried(cine: SliceCine, anchors: Fields, phases: list[int]) -> Fields:
    """The anchors, moved along the optical flow from phase to phase."""
    count = len(cine.images)

    @cache
    def carry(start: int, steps: int) -> np.ndarray:
        if not steps:
            return anchors[start]
        before = steps - (1 if steps > 0 else -1)
        sources = destinations(
            dense_flow(cine.images[(start + steps) % count], cine.images[(start + before) % count], 0)
        )
        return cv2.remap(carry(start, before), sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    fields = {}
    for phase in sorted(phases, key=lambda phase: min((abs(phase - at) for at in anchors), default=0)):
        near = sorted(cine.nearness(anchors, phase).items(), key=lambda item: -item[1])[:2]
        field = sum(weight * carry(at, cine.way(at, phase)) for at, weight in near)
        if near and np.any(field > 0):
            fields[phase] = redistance(np.asarray(field))
    return fields


def _hulls(cine: SliceCine, near: Fields, threshold: float) -> Fields:
    hulls = {
        phase: blood_hull(cine.images[phase].astype(np.float32), phi, Star.of(phi), threshold).level(phi.shape)
        for phase, phi in near.items()
    }
    return {phase: redistance(hull) for phase, hull in hulls.items() if (hull > 0).any()}


def _dice(one: np.ndarray, other: np.ndarray) -> float:
    return 2 * int(np.sum((one > 0) & (other > 0))) / max(int(np.sum(one > 0) + np.sum(other > 0)), 1)
