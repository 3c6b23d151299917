"""A ventricle's cavity as the convex hull of its bright blood.

A plain region term cuts the papillary muscles out, since they look like the wall. The hull bridges them.
"""

import cv2
import numpy as np

from phitrack.geometry.star import Star, smooth_round
from phitrack.settings.heart import HeartSettings
from phitrack.terms.base import Evidence, Term, View

REACH = 0.1  # How far outside the contour blood is looked for, as a share of its radius.
WALL = 0.3  # The depth of the ring that gives the muscle's grey, likewise.
HARMONICS = 5


class BloodPool(Term):
    """A reader's contour lies off the hull, by trabeculae or across the outflow tract. That margin is learnt."""

    def __init__(self, settings: HeartSettings) -> None:
        super().__init__()
        self._settings = settings

    def evidence(self, view: View) -> Evidence:
        """A force towards the hull of the blood round the contour of `view`, plus the learnt margin."""
        if not (view.phi > 0).any():
            return Evidence(np.zeros_like(view.phi))
        current, hull = self._hull(view)
        margin = self._margin(current.radius * view.window.step) if self.memory else 0
        target = Star(hull.centre, hull.radii + margin * current.radius)
        return Evidence(target.level(view.phi.shape) * np.float32(self._settings.pool))

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        """On a `keyframe`, note how far the contour of `view` lies off the hull."""
        if keyframe and (view.phi > 0).any():
            given, hull = self._hull(view)
            margin = smooth_round(given.radii - hull.radii, HARMONICS + 1) / given.radius
            for name, value in {"margin": margin, "radius": np.array(given.radius * view.window.step)}.items():
                self.memory[name] = np.stack([value, self.memory[name][0] if name in self.memory else value])

    def _margin(self, radius: float) -> np.ndarray:
        """Of the last two keyframes, that of the nearer size, which is the nearer phase."""
        return self.memory["margin"][np.abs(self.memory["radius"] - radius).argmin()]

    def _hull(self, view: View) -> tuple[Star, Star]:
        current = Star.of(view.phi)
        grey = cv2.GaussianBlur(view.grey.astype(np.float32), (0, 0), 0.7)
        return current, blood_hull(grey, view.phi, current, self._settings.threshold)


def blood_and_muscle(grey: np.ndarray, phi: np.ndarray, radius: float) -> tuple[float, float]:
    """The two tissues' levels in `grey`, within and round the contour `phi` of this `radius`. Inflow changes them."""
    ring = (phi <= 0) & (phi > -max(WALL * radius, 1.5))
    return _quantile(grey[phi > 0], 0.7), _quantile(grey[ring], 0.3)


def blood_hull(grey: np.ndarray, phi: np.ndarray, near: Star, threshold: float) -> Star:
    """The smooth convex hull of the blood in and just round a contour, which is given both as `phi` and as `near`."""
    blood, muscle = blood_and_muscle(grey, phi, near.radius)
    brightness = (grey - muscle) / max(blood - muscle, 1) - threshold
    level = np.minimum(4 * brightness, phi + REACH * near.radius)
    count, parts = cv2.connectedComponents((level > 0).view(np.uint8), connectivity=4)
    if count < 2:
        return near
    within = np.bincount(parts[phi > 0], minlength=count)
    own = within > 0.6 * np.bincount(parts.ravel())  # Not the right ventricle, nor fat.
    own[0] = own[1 + within[1:].argmax()] = True
    hull = Star.of(np.where(own[parts], level, np.float32(-0.1)), near.centre).convex()
    return Star(near.centre, smooth_round(hull.radii, HARMONICS))


def _quantile(values: np.ndarray, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank]) if len(values) else 0.0
