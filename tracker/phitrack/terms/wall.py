"""A ventricle's wall as a chain of points that move with its tissue.

Blood shows no motion, and the valve's leaflets swing, so only the wall is followed: the mitral plane descends because
its hinges do. Flow misses part of the contraction. That is made up by matching profiles across the wall with the
keyframe's, within bounds that keep the match from sliding into clutter.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phitrack.geometry import Outline
from phitrack.geometry.long_axis import LongAxis, area, is_elongated, resample
from phitrack.geometry.star import centroid_and_radius, sample
from phitrack.motion.flow import Flow
from phitrack.settings.heart import HeartSettings
from phitrack.terms.base import Evidence, Term, View

POINTS = 128
DEGREE = 5  # of the motion along the wall, from frame to frame
# These lengths are shares of the keyframe's radius.
ENDOCARDIUM, MUSCLE = (-0.12, 0.06), (0.0, 0.2)  # where the motion across the wall, and that along it, are read
SPACING = 0.015  # between a profile's samples
INWARD, OUTWARD, SEARCH = 20, 10, 6  # samples
LEASH = 0.1  # how far the match may ever take the wall from where flow has it
APICAL, EVENNESS = 0.5, 0.6  # Over this share of the length, the apex moves this much as the rest of the wall says.
APEX_TRAVEL = 0.5  # The apex moves only towards the base, and at most this share of the base's way.


@dataclass(frozen=True, eq=False)
class Chain:
    """A keyframe's contour. Its first `count` points are wall; in a long-axis view, the rest cross the valve."""

    points: np.ndarray
    count: int

    @classmethod
    def of(cls, contour: np.ndarray) -> "Chain":
        """The chain along `contour`, opened at the valve if it is a long-axis one."""
        points = resample(contour, POINTS)
        if not is_elongated(points):
            return cls(points, POINTS)
        first, last = (np.hypot(*(points - hinge).T).argmin() for hinge in LongAxis.of(points).wall[[0, -1]])
        return cls(np.roll(points, -first, axis=0), int(last - first) % POINTS + 1)

    @property
    def is_ring(self) -> bool:
        """Whether it is wall all round."""
        return self.count == POINTS

    @property
    def wall(self) -> np.ndarray:
        """The points that are wall."""
        return self.points[: self.count]

    @cached_property
    def apex(self) -> int:
        """The index of the point farthest from the valve."""
        return int(np.hypot(*(self.wall - _base(self.wall)).T).argmax())

    @cached_property
    def axis(self) -> np.ndarray:
        """From the middle of the valve to the apex."""
        return self.wall[self.apex] - _base(self.wall)

    @cached_property
    def heights(self) -> np.ndarray:
        """0 at the apex and 1 at the base; 1 all round a ring."""
        heights = (self.wall[self.apex] - self.wall) @ self.axis / (self.axis @ self.axis)
        return np.ones(POINTS) if self.is_ring else heights.clip(0, 1)

    def smoothed(self, values: np.ndarray, degree: int = DEGREE) -> np.ndarray:
        """`values` along the wall, fitted by a polynomial of `degree`, or by as many harmonics round a ring."""
        along = np.linspace(-1, 1, self.count, endpoint=not self.is_ring)
        basis = np.polynomial.legendre.legvander(along, degree)
        if self.is_ring:
            turns = np.pi * np.outer(along, np.arange(degree // 2 + 2))
            basis = np.hstack([np.cos(turns), np.sin(turns[:, 1:])])
        return basis @ np.linalg.lstsq(basis, values)[0]

    def with_even_apex(self, wall: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """Clutter hides the apex's motion, so it is drawn towards the even stretch that fits the rest of the wall."""
        basis, weights = np.column_stack([wall, np.ones(self.count)]), (self.heights / APICAL).clip(0.05, 1)[:, None]
        weights[self.apex] = 1
        even = basis @ np.linalg.lstsq(basis * weights, motion * weights)[0]
        return motion + EVENNESS * (1 - self.heights / APICAL).clip(0)[:, None] * (even - motion)

    def with_apex_held(self, wall: np.ndarray) -> np.ndarray:
        """A ventricle shortens by pulling its base towards an apex that all but stands still."""
        moved, length = wall - self.wall, self.axis @ self.axis
        base, apex = _base(moved) @ self.axis / length, moved[self.apex] @ self.axis / length
        low, high = sorted((0, -APEX_TRAVEL * base))
        excess = apex - np.clip(apex, low, high)
        return wall - excess * np.outer(1 - self.heights, self.axis)

    def closed(self, wall: np.ndarray) -> np.ndarray:
        """With the valve, which keeps the shape that it was drawn with, between the two hinges."""
        drawn, (start, end) = self.points @ [1, 1j], wall[[-1, 0]] @ [1, 1j]
        valve = start + (drawn[self.count :] - drawn[self.count - 1]) * (end - start) / (
            drawn[0] - drawn[self.count - 1]
        )
        return np.vstack([wall, np.column_stack([valve.real, valve.imag])])


class WallProfile(Term):
    """Draws the contour to the keyframe's chain as the tissue has carried it, with the weights of `settings`."""

    teachable = False

    def __init__(self, settings: HeartSettings) -> None:
        super().__init__()
        self._settings = settings

    def evidence(self, view: View) -> Evidence:
        """A force towards where the chain is in `view`."""
        if "wall" not in self.memory or not view.flow:
            return Evidence(np.zeros_like(view.phi))
        contour = self._chain.closed(self._moved(view, view.flow)["wall"])
        return Evidence(Outline.from_contours([contour], view.window).phi * np.float32(self._settings.wall))

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        """Move the chain on to `view`; on a `keyframe`, start it again from that contour."""
        if not keyframe and "wall" in self.memory and view.flow:
            self.memory = self.memory | self._moved(view, view.flow)
        elif (view.phi > 0).any():
            chain = Chain.of(max(Outline(view.window, view.phi).contours(), key=area))
            radius = centroid_and_radius(view.phi)[1] * view.window.step
            self.memory = {
                "keyframe": chain.points,
                "radius": np.array(radius),
                "profiles": _without_gain(_profiles(view, chain.wall, SPACING * radius, 0)),
                "wall": chain.wall,
                "matched": np.zeros(chain.count),
            }

    @property
    def _chain(self) -> Chain:
        return Chain(self.memory["keyframe"], len(self.memory["wall"]))

    def _moved(self, view: View, flow: Flow) -> dict[str, np.ndarray]:
        """The wall in this frame, and how far outside the flow's the match has taken each point."""
        chain, wall, matched, radius = self._chain, self.memory["wall"], self.memory["matched"], self.memory["radius"]
        wall = wall + chain.with_even_apex(wall, chain.smoothed(_tissue_motion(view, flow, wall, float(radius))))
        shifts = _shifts(view, wall, self.memory["profiles"], SPACING * float(radius))
        # Flow errs by too little motion. So the match may add to the change in size, but hardly go against it.
        growth, against = 5 * (area(wall) / area(chain.wall) - 1), chain.heights**2 / 4
        bounds = LEASH * radius * np.array([np.clip(growth, -1, 0) - against, np.clip(growth, 0, 1) + against])
        total = chain.smoothed(matched + self._settings.match * shifts).clip(*bounds)
        wall = wall + _normals(wall) * (total - matched)[:, None]
        wall = chain.wall + chain.smoothed(wall - chain.wall, DEGREE + 2)
        return {"wall": chain.with_apex_held(wall), "matched": total}


def _tissue_motion(view: View, flow: Flow, wall: np.ndarray, radius: float) -> np.ndarray:
    """How far the tissue at each point has moved since the last frame, in image pixels."""
    window, normals = view.window, _normals(wall)
    before = cv2.transform(flow.sources, cv2.invertAffineTransform(flow.drift))
    motion = np.indices(window.shape, np.float32)[::-1].transpose(1, 2, 0) - before

    def part(depths: tuple[float, float], directions: np.ndarray) -> np.ndarray:
        points = window.to_grid(wall[:, None] + normals[:, None] * radius * np.linspace(*depths, 5)[:, None])
        moved = sample(motion, points + sample(motion, points)).mean(axis=1)  # Flow is known where a pixel arrives.
        return directions * np.sum(moved * directions, axis=1, keepdims=True)

    return window.step * (part(ENDOCARDIUM, normals) + part(MUSCLE, normals[:, ::-1] * [-1, 1]))


def _shifts(view: View, wall: np.ndarray, known: np.ndarray, spacing: float) -> np.ndarray:
    """How far outward each point must go for its profile to match the keyframe's."""
    candidates = _without_gain(sliding_window_view(_profiles(view, wall, spacing, SEARCH), known.shape[1], axis=1))
    costs = _along(np.mean((candidates - known[:, None]) ** 2, axis=2), 5)
    least = costs.min(axis=1, keepdims=True)
    odds = np.exp(-8 * (costs - least) / np.maximum(least, 1))
    return odds @ np.arange(-SEARCH, SEARCH + 1) / odds.sum(axis=1) * spacing


def _profiles(view: View, wall: np.ndarray, spacing: float, spare: int) -> np.ndarray:
    """Averaged along the wall, which removes speckle and keeps the edge."""
    depths = np.arange(-INWARD - spare, OUTWARD + spare + 1) * spacing
    grey = cv2.GaussianBlur(view.grey.astype(np.float32), (0, 0), 1)
    return _along(sample(grey, view.window.to_grid(wall[:, None] + _normals(wall)[:, None] * depths[:, None])), 2)


def _without_gain(profiles: np.ndarray) -> np.ndarray:
    """A wall's echo brightens and fades as it turns against the beam."""
    return profiles - profiles.mean(axis=-1, keepdims=True)


def _normals(wall: np.ndarray) -> np.ndarray:
    x, y = _along(np.gradient(wall, axis=0), 3).T
    return np.column_stack([y, -x]) / (np.hypot(x, y)[:, None] + 1e-9)


def _along(values: np.ndarray, points: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (1, 0), 0.1, sigmaY=points)


def _base(wall: np.ndarray) -> np.ndarray:
    return (wall[0] + wall[-1]) / 2
