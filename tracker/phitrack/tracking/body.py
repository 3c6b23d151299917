"""The part of the prior that holds for any shape: an object is one body, of a size that changes slowly."""

import math
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from phitrack.geometry import Outline, Pose
from phitrack.kernels import kernel
from phitrack.settings.tracking import PriorSettings
from phitrack.shape.alignment import Moments
from phitrack.shape.registration import RADIUS
from phitrack.terms import View

LARGEST_AREA, LONGEST_REACH = 1.3, 1.2
"""How far a body may exceed its usual size at no cost."""
MOST_ELONGATION = 1.1
"""How much longer than in its keyframe it may usually be, for its thickness."""
SMALLEST_PART = 0.01
"""Of the body's area."""
_FREE_SPREAD = 4.0
"""Grid pixels by which an outline may spread in a frame at no cost."""
_EXCESS_FORCE, _STRAY_FORCE = np.float32(-4), np.float32(-8)
_GROWTH_RATE, _CONFIRMED_RATE, _SHRINK_RATE = 0.03, 0.3, 0.02
_PRESENCE_SUPPORT, _DEPTH_SUPPORT = 3, 0.3
"""In log-odds: for having lately been inside, and for each pixel of depth in the outline."""
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Size(NamedTuple):
    """In image pixels."""

    area: float
    reach: float
    """The diagonal of the bounding box."""
    thickness: float
    """The radius of the largest disc inside. It follows a zoom, but not an outline that creeps along an arm."""
    cropped: bool
    """Whether the frame's edge cuts it."""

    @classmethod
    def of(cls, outline: Outline, frame_shape: tuple[int, ...]) -> "Size":
        """That of an `outline`, in a frame of this `frame_shape`."""
        (x, y, width, height), step = outline.box, outline.window.step
        cropped = min(x, y, frame_shape[1] - x - width, frame_shape[0] - y - height) < 2 * step
        reach, thickness = max(math.hypot(width, height), 1), max(float(outline.phi.max()) * step, 0.5)
        return cls(max(outline.area, 1), reach, thickness, cropped)

    def zoomed(self, factor: float) -> "Size":
        """With its lengths multiplied by `factor`."""
        return Size(self.area * factor**2, self.reach * factor, self.thickness * factor, self.cropped)

    def between(self, last: "Size", seen: "Size", keyframe: "Size") -> "Size":
        """A zoom that flow has measured counts only as far as the outline, or the keyframe's size, bears it out."""
        bounds = np.array([last[:3], seen[:3], keyframe[:3]])
        area, reach, thickness = np.clip(self[:3], bounds[:2].min(0), bounds.max(0)).tolist()
        return Size(area, reach, thickness, self.cropped)

    def towards(self, seen: "Size", keyframe: "Size", confirmed: bool) -> "Size":
        """The usual size follows slowly, but at once for an object that has not yet come wholly into the picture.

        Only a zoom or the network takes it below the keyframe's, so an outline that wears away is noticed.
        """
        old, new = np.array(self[:3]), np.array(seen[:3])
        if not confirmed:
            new = np.maximum(new, np.minimum(old, keyframe[:3]))
        growth = 1 if self.cropped else _CONFIRMED_RATE if confirmed else _GROWTH_RATE
        area, reach, thickness = (old + np.where(new > old, growth, _SHRINK_RATE) * (new - old)).tolist()
        return Size(area, reach, thickness, self.cropped and seen.cropped)

    def plausible(self, keyframe: "Size") -> "Size":
        """The largest that this usual size lets the body be at no cost. It may always be as large as at `keyframe`."""
        reach = self.reach
        if not keyframe.cropped:
            reach = min(reach, MOST_ELONGATION * keyframe.reach * self.thickness / keyframe.thickness)
        area, reach = LARGEST_AREA * max(self.area, keyframe.area), LONGEST_REACH * max(reach, keyframe.reach)
        return self._replace(area=area, reach=reach)


def near_moments(pose: Pose, moments: Moments, leeway: float) -> Pose:
    """The nearest to a `pose` whose centre and log scale are within `leeway` of the `moments`, in the shape's radii.

    A fit to a shape that the model cannot draw is free to wander, and the model would then learn the wandering.
    """
    dx, dy = pose.x - moments.x, pose.y - moments.y
    kept = min(leeway * RADIUS * moments.scale / (math.hypot(dx, dy) + 1e-9), 1)
    scale = min(max(pose.scale, moments.scale * math.exp(-leeway)), moments.scale * math.exp(leeway))
    return replace(pose, x=moments.x + kept * dx, y=moments.y + kept * dy, scale=scale)


def spreading_force(carried: np.ndarray, settings: PriorSettings) -> np.ndarray:
    """Against pixels far from the last shape, carried into this frame; and, if so set, towards that shape."""
    force = settings.leash * np.minimum(carried + _FREE_SPREAD, 0)
    return force + settings.recent * carried.clip(-6, 6) if settings.recent else force


def body_force(view: View, phi: np.ndarray, data: np.ndarray, largest: Size) -> np.ndarray | None:
    """Against whatever makes φ more than one body of a plausible size. None if nothing does."""
    inside, step = phi > 0, view.window.step
    if (stray := stray_parts(view, inside, largest.reach / step)) is not None:
        return _STRAY_FORCE * cv2.dilate(stray.view(np.uint8), _NEIGHBOURS)
    area, reach = np.count_nonzero(inside) * step**2, math.hypot(*cv2.boundingRect(inside.view(np.uint8))[2:]) * step
    if area <= largest.area and reach <= largest.reach:
        return None
    # What has to go is what has the least support, from the image and from where the body has lately been.
    support = cv2.blur(data + _PRESENCE_SUPPORT * view.presence, (9, 9)) + _DEPTH_SUPPORT * phi
    excess = 1 - min(largest.area / area, largest.reach / reach)
    return _EXCESS_FORCE * (support <= np.quantile(support[inside], excess))


def stray_parts(view: View, inside: np.ndarray, reach: float) -> np.ndarray | None:
    """The detached parts that lie beyond the body's reach, or are new and move with the background.

    Both halves of a body that a post cuts in two lie within its reach.
    """
    count, parts = label_parts(inside, connectivity=8)
    if count <= 2:
        return None
    areas, familiar, low, high = _measure(parts, count, view.presence)
    main = familiar.argmax()
    spans = np.hypot(*(np.maximum(high, high[main]) - np.minimum(low, low[main])).T)
    stray, new = spans > max(reach, spans[main]), familiar < areas / 2
    if view.flow and new.any():
        stray |= new & (_measure(parts, count, view.flow.with_background.astype(np.float32))[1] > areas / 2)
    stray[main] = False
    return np.append(False, stray).take(parts) if stray.any() else None


@kernel
def _measure(
    parts: np.ndarray, count: int, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For each part, from label 1: its area, its sum of `values`, and its box's lowest and highest (x, y)."""
    areas, sums = np.zeros(count), np.zeros(count)
    low, high = np.full((count, 2), parts.size), np.zeros((count, 2), np.int64)
    for y in range(parts.shape[0]):
        for x in range(parts.shape[1]):
            part = parts[y, x]
            if part:
                areas[part] += 1
                sums[part] += values[y, x]
                low[part, 0], low[part, 1] = min(low[part, 0], x), min(low[part, 1], y)
                high[part, 0], high[part, 1] = max(high[part, 0], x + 1), y + 1
    return areas[1:], sums[1:], low[1:], high[1:]


def label_parts(inside: np.ndarray, connectivity: int) -> tuple[int, np.ndarray]:
    """The number of labels, with the outside's 0, and each pixel's."""
    return cv2.connectedComponents(inside.view(np.uint8), connectivity=connectivity)


def count_parts(outline: Outline) -> int:
    """How many separate parts the `outline` has."""
    return cv2.connectedComponents((outline.phi > 0).view(np.uint8))[0] - 1


def without_specks(outline: Outline, parts: int) -> tuple[Outline, int]:
    """Drop the small parts beyond the `parts` largest, and count what is left.

    The tracker goes on following them, as a part that comes out from behind something begins as a speck.
    """
    count, labels = label_parts(outline.phi > 0, connectivity=4)
    if count - 1 <= parts:
        return outline, count - 1
    areas = _measure(labels, count, outline.phi)[0]
    kept = areas >= min(SMALLEST_PART * areas.sum(), np.sort(areas)[-parts])
    if kept.all():
        return outline, count - 1
    return Outline(outline.window, _without(outline.phi, labels, np.append(False, ~kept))), int(np.count_nonzero(kept))


@kernel
def _without(phi: np.ndarray, parts: np.ndarray, dropped: np.ndarray) -> np.ndarray:
    """φ with its sign turned in the parts that are `dropped`."""
    changed, labels = phi.copy().ravel(), parts.ravel()
    for i in range(len(labels)):
        if labels[i] and dropped[labels[i]]:
            changed[i] = -changed[i]
    return changed.reshape(phi.shape)
