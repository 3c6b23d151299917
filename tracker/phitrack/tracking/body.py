"""The part of the prior that holds for any shape: an object is one body, of a size that changes slowly."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from phitrack.geometry import Outline
from phitrack.settings.tracking import PriorSettings
from phitrack.terms import View

LARGEST_AREA, LONGEST_REACH = 1.3, 1.2
"""How far a body may exceed its usual size at no cost."""
MOST_ELONGATION = 1.1
"""How much longer than in its keyframe it may usually be, for its thickness."""
SMALLEST_PART = 0.03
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
        (x, y, width, height), step = outline.box, outline.window.step
        cropped = min(x, y, frame_shape[1] - x - width, frame_shape[0] - y - height) < 2 * step
        reach, thickness = max(math.hypot(width, height), 1), max(float(outline.phi.max()) * step, 0.5)
        return cls(max(outline.area, 1), reach, thickness, cropped)

    def zoomed(self, factor: float) -> "Size":
        return Size(self.area * factor**2, self.reach * factor, self.thickness * factor, self.cropped)

    def towards(self, seen: "Size", confirmed: bool) -> "Size":
        """The usual size follows slowly, but at once for an object that has not yet come wholly into the picture."""
        old, new = np.array(self[:3]), np.array(seen[:3])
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
    if cv2.connectedComponents(inside.view(np.uint8))[0] <= 2:
        return None
    parts = np.empty(inside.shape, np.int32)
    count, _, boxes, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8), parts)
    labels, areas = parts[inside], boxes[1:, 4]
    familiar = np.bincount(labels, view.presence[inside], count)[1:]
    low, high, main = boxes[1:, :2], boxes[1:, :2] + boxes[1:, 2:4], familiar.argmax()
    spans = np.hypot(*(np.maximum(high, high[main]) - np.minimum(low, low[main])).T)
    stray = spans > max(reach, spans[main])
    if view.flow:
        still = np.bincount(labels, view.flow.with_background[inside], count)[1:]
        stray |= (still > areas / 2) & (familiar < areas / 2)
    stray[main] = False
    return np.append(False, stray).take(parts) if stray.any() else None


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
    inside = outline.phi > 0
    count, labels = label_parts(inside, connectivity=4)
    if count - 1 <= parts:
        return outline, count - 1
    areas = np.bincount(owners := labels[inside])
    kept = areas >= min(SMALLEST_PART * len(owners), np.sort(areas)[-parts])
    phi = outline.phi.copy()
    phi[inside] *= np.where(kept, np.float32(1), np.float32(-1)).take(owners)
    return Outline(outline.window, phi), int(np.count_nonzero(kept))
