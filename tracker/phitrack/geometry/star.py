"""A rounded outline as its radius at each bearing, which is how the heart's terms see a chamber."""

from dataclasses import dataclass

import cv2
import numpy as np

BEARINGS = np.linspace(0, 2 * np.pi, 128, endpoint=False)
DIRECTIONS = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)])


@dataclass(frozen=True, eq=False)
class Star:
    """A region that can all be seen from its centre. Lengths are in the pixels of some grid."""

    centre: np.ndarray
    radii: np.ndarray

    @classmethod
    def of(cls, phi: np.ndarray, centre: np.ndarray | None = None) -> "Star":
        """Where rays from `centre`, by default the centroid, last leave the region `phi`, which is not empty."""
        if centre is None:
            centre = centroid_and_radius(phi)[0]
        steps = np.arange(int(0.75 * max(phi.shape)) + 2, dtype=np.float32)
        levels = sample(phi, centre + DIRECTIONS[:, None] * steps[:, None], outside=-1)
        levels[:, 0], levels[:, -1] = np.maximum(levels[:, 0], 1e-3), -1
        last = len(steps) - 1 - (levels[:, ::-1] > 0).argmax(axis=1)
        inner, outer = np.take_along_axis(levels, last[:, None] + [0, 1], axis=1).T
        return cls(centre, last + inner / (inner - outer))

    @classmethod
    def through(cls, points: np.ndarray, centre: np.ndarray) -> "Star":
        """The star round `centre` through `points` that lie close together along a contour."""
        x, y = (points - centre).T
        return cls(centre, np.interp(BEARINGS, np.arctan2(y, x), np.hypot(x, y), period=2 * np.pi))

    @property
    def points(self) -> np.ndarray:
        """The (x, y) end of each ray."""
        return self.centre + DIRECTIONS * self.radii[:, None]

    @property
    def radius(self) -> float:
        """Of the disc with the same area."""
        return float(np.sqrt(np.mean(self.radii**2)))

    def convex(self) -> "Star":
        """Its convex hull."""
        corners = cv2.convexHull((self.points - self.centre).astype(np.float32))[:, 0].astype(float)
        x, y = (np.roll(corners, -1, axis=0) - corners).T
        normals = np.column_stack([y, -x])
        heights = np.sum(normals * corners, axis=1)  # A ray leaves by the side that it meets first.
        return Star(self.centre, 1 / np.max(DIRECTIONS @ normals.T / np.maximum(heights, 1e-12), axis=1).clip(1e-6))

    def level(self, shape: tuple[int, ...]) -> np.ndarray:
        """How far inside each pixel of a grid of `shape` is, along its ray."""
        rows, columns = np.indices(shape[:2], np.float32)
        distance, bearing = cv2.cartToPolar(columns - np.float32(self.centre[0]), rows - np.float32(self.centre[1]))
        radii = np.r_[self.radii, self.radii[:2]].astype(np.float32)[None]
        along = bearing * np.float32(len(BEARINGS) / (2 * np.pi))
        return cv2.remap(radii, along, np.zeros_like(along), cv2.INTER_LINEAR) - distance


def centroid_and_radius(phi: np.ndarray) -> tuple[np.ndarray, float]:
    """The centroid of the region `phi`, and the radius of a disc of its area."""
    moments = cv2.moments((phi + 0.5).clip(0, 1))
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"], float(np.sqrt(moments["m00"] / np.pi))


def smooth_round(values: np.ndarray, harmonics: float) -> np.ndarray:
    """A Gaussian low-pass of `values` round a closed contour (the first axis), with a deviation of `harmonics`."""
    spectrum = np.fft.rfft(values, axis=0)
    gains = np.exp(-0.5 * (np.arange(len(spectrum)) / harmonics) ** 2)
    return np.fft.irfft((spectrum.T * gains).T, len(values), axis=0)


def sample(values: np.ndarray, points: np.ndarray, outside: float | None = None) -> np.ndarray:
    """Bilinear samples of `values` at `points`, (rows, columns, 2). Beyond them: `outside`, or else the nearest."""
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    x, y = points.astype(np.float32).transpose(2, 0, 1)
    return cv2.remap(values, x, y, cv2.INTER_LINEAR, borderMode=border, borderValue=(outside or 0,))
