"""A wall that keeps its look: the keyframe's contour, bent smoothly to where its profiles match.

Profiles are averaged along the wall, which removes speckle and keeps the edge. A long-axis view has no wall across
the mitral valve, whose leaflets swing: there the contour only follows the valve's two hinges.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phitrack.geometry import Outline, Window
from phitrack.geometry.long_axis import LongAxis, area, is_elongated, resample
from phitrack.geometry.star import Star, centroid_and_radius, sample, smooth_round
from phitrack.settings.heart import HeartSettings
from phitrack.terms.base import Evidence, Term, View
from phitrack.terms.keyframe_pair import recall, remember

POINTS = 128
SPACING = 0.015  # between a profile's samples, as a share of the keyframe's radius
INWARD, OUTWARD, SEARCH = 20, 10, 6  # samples
POWERS = np.array([(i, j) for i in range(4) for j in range(4 - i)])  # The bending is a cubic in x and y.
STIFFNESS = POINTS * np.diag(np.tile(np.array([0, 0.001, 0.002, 0.002])[POWERS.sum(axis=1)], 2))
HINGE = 0.25  # the share of the valve, at either end, that moves with the wall

CORNER = np.radians(35)  # the turn over four points


class WallProfile(Term):
    def __init__(self, settings: HeartSettings) -> None:
        super().__init__()
        self._settings = settings

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        if not keyframe or not (view.phi > 0).any():
            return
        contour = max(Outline(Window(0, 0, 1, *view.phi.shape[::-1]), view.phi).contours(), key=area)
        points = smooth_round(resample(contour, POINTS), 30)
        centre, radius = centroid_and_radius(view.phi)
        remember(
            self.memory,
            radius * view.window.step,
            shape=(points - centre) / radius,
            valve=_valve_depth(points) if is_elongated(points) else np.zeros(POINTS),
            profiles=_without_gain(_profiles(view, points, SPACING * radius, 0)),
        )

    def evidence(self, view: View) -> Evidence:
        if not self.memory or not (view.phi > 0).any():
            return Evidence(np.zeros_like(view.phi))
        centre, radius = centroid_and_radius(view.phi)
        key = recall(self.memory, radius * view.window.step)
        shape, valve = key["shape"], key["valve"]
        basis, weights = np.prod(shape[:, None] ** POWERS, axis=2), (valve < HINGE) & ~_corners(shape)
        points = placed = centre + radius * shape
        bending = np.zeros(2 * len(POWERS))
        for last in (False, False, False, True):  # Gauss-Newton: onto the warm start, and at last beyond it.
            outward = sample(view.phi, points[None])[0]
            if last:
                outward = outward + self._settings.match * _shifts(view, points, key)
            jacobian = (_normals(points)[:, :, None] * basis[:, None]).reshape(POINTS, -1)[weights]
            gradient = jacobian.T @ outward[weights] - STIFFNESS @ bending
            bending = bending + np.linalg.lstsq(jacobian.T @ jacobian + STIFFNESS, gradient)[0]
            points = placed + basis @ bending.reshape(2, -1).T
        level = Star.through(resample(points, 4 * POINTS), centre).level(view.phi.shape)
        return Evidence(level * np.float32(self._settings.wall))


def _shifts(view: View, points: np.ndarray, key: dict[str, np.ndarray]) -> np.ndarray:
    """How far outward each point must go for its profile to match the keyframe's."""
    known, walled, spacing = key["profiles"], key["valve"] == 0, SPACING * float(key["radius"]) / view.window.step
    candidates = _without_gain(sliding_window_view(_profiles(view, points, spacing, SEARCH), known.shape[1], axis=1))
    costs = smooth_round(np.mean((candidates - known[:, None]) ** 2, axis=2) * walled[:, None], 4).clip(0)
    least = costs.min(axis=1, keepdims=True)
    odds = np.exp(-8 * (costs - least) / np.maximum(least, 1))
    return smooth_round(odds @ np.arange(-SEARCH, SEARCH + 1) / odds.sum(axis=1), 8) * walled * spacing


def _profiles(view: View, points: np.ndarray, spacing: float, spare: int) -> np.ndarray:
    depths = np.arange(-INWARD - spare, OUTWARD + spare + 1) * spacing
    grey = cv2.GaussianBlur(view.grey.astype(np.float32), (0, 0), 1)
    return smooth_round(sample(grey, points[:, None] + _normals(points)[:, None] * depths[:, None]), 10)


def _normals(points: np.ndarray) -> np.ndarray:
    x, y = (np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0)).T
    return np.column_stack([y, -x]) / (np.hypot(x, y)[:, None] + 1e-9)


def _corners(points: np.ndarray) -> np.ndarray:
    """A level set rounds corners a little in every frame, so to follow them would be to shrink."""
    normals = _normals(points)
    return np.sum(np.roll(normals, 2, axis=0) * np.roll(normals, -2, axis=0), axis=1) < np.cos(CORNER)


def _without_gain(profiles: np.ndarray) -> np.ndarray:
    """A wall's echo brightens and fades as it turns against the beam."""
    return profiles - profiles.mean(axis=-1, keepdims=True)


def _valve_depth(points: np.ndarray) -> np.ndarray:
    """0 on the wall; on the valve, the share of its width by which a point is past the nearer hinge."""
    wall = LongAxis.of(points).wall
    end, start = (np.hypot(*(points - hinge).T).argmin() for hinge in wall[[0, -1]])
    width = (end - start) % POINTS + 4  # The corners belong to the valve.
    along = ((np.arange(POINTS) - start + 2) % POINTS) / width
    return np.minimum(along, 1 - along).clip(0)
