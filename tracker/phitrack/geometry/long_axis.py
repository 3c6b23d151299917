"""A ventricle cut along its length: its valve, its apex and its widths. Contours are closed, of (x, y) points."""

from dataclasses import dataclass

import numpy as np

DISCS = 20


@dataclass(frozen=True, eq=False)
class LongAxis:
    """A long-axis contour, measured from the middle of the mitral plane to the apex."""

    base: np.ndarray
    apex: np.ndarray
    diameters: np.ndarray  # of the discs, from base to apex
    wall: np.ndarray  # the contour from one hinge of the valve, round the apex, to the other
    area: float

    @property
    def length(self) -> float:
        """From the base to the apex."""
        return float(np.hypot(*(self.apex - self.base)))

    @classmethod
    def of(cls, contour: np.ndarray, towards_apex: np.ndarray | None = None) -> "LongAxis":
        """Measure `contour`. The direction `towards_apex` may be rough; without it, the apex is the narrower end."""
        points = resample(contour, 400)
        along = _principal_direction(points, towards_apex)
        across = np.array([-along[1], along[0]])
        hinges = sorted(int(np.argmax(points @ (side * across - 1.5 * along))) for side in (1, -1))
        middle = points[hinges].mean(axis=0)
        tip = int(np.argmax(np.hypot(*(points - middle).T)))
        along = (points[tip] - middle) / np.hypot(*(points[tip] - middle))
        frame = np.array([along, [-along[1], along[0]]])
        local = (points - points[tip]) @ frame.T  # (height, offset), with the apex at the origin
        depth = _crossings(local[:, ::-1], 0).min()
        heights = depth * (1 - (np.arange(DISCS) + 0.5) / DISCS)
        diameters = np.array([np.ptp(_crossings(local, height)) for height in heights])
        first, last = hinges
        wall = points[first : last + 1] if first < tip < last else np.vstack([points[last:], points[: first + 1]])
        return cls(points[tip] + depth * along, points[tip], diameters, wall, area(contour))


def is_elongated(contour: np.ndarray) -> bool:
    """Whether the cavity within `contour` is too long for its width to be a short-axis cut."""
    points = resample(contour, 400)
    along = _principal_direction(points, None)
    return bool(np.ptp(points @ along) > 1.35 * np.ptp(points @ [-along[1], along[0]]))


def area(contour: np.ndarray) -> float:
    """The area within `contour`."""
    x, y = contour.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)


def resample(contour: np.ndarray, count: int) -> np.ndarray:
    """`count` points at equal steps along `contour`."""
    ring = np.vstack([contour, contour[:1]])
    along = np.r_[0, np.hypot(*np.diff(ring, axis=0).T).cumsum()]
    targets = np.linspace(0, along[-1], count, endpoint=False)
    return np.column_stack([np.interp(targets, along, values) for values in ring.T])


def _principal_direction(points: np.ndarray, hint: np.ndarray | None) -> np.ndarray:
    centred = points - points.mean(axis=0)
    across, along = np.linalg.eigh(centred.T @ centred)[1].T
    if hint is not None:
        return along if along @ hint >= 0 else -along
    height, offset = centred @ along, centred @ across
    third = np.ptp(height) / 3
    ahead, behind = np.abs(offset[height > height.max() - third]), np.abs(offset[height < height.min() + third])
    return along if ahead.mean() <= behind.mean() else -along


def _crossings(points: np.ndarray, level: float) -> np.ndarray:
    """The second coordinates at which a closed contour's first coordinate passes a level."""
    following = np.roll(points, -1, axis=0)
    crosses = (points[:, 0] <= level) != (following[:, 0] <= level)
    (u0, v0), (u1, v1) = points[crosses].T, following[crosses].T
    return v0 + (level - u0) / (u1 - u0) * (v1 - v0)
