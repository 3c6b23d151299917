"""The clinical formulas, on closed contours of (x, y) points. StructureResults are in the contours' own unit."""

import numpy as np

from phitrack.geometry.long_axis import DISCS, LongAxis, resample
from phitrack.geometry.star import Star


def length(points: np.ndarray, closed: bool = True) -> float:
    """The length of the path through `points`, back to the first if it is `closed`."""
    steps = np.diff(points, axis=0, append=points[:1]) if closed else np.diff(points, axis=0)
    return float(np.hypot(*steps.T).sum())


def smoothed(contour: np.ndarray, harmonics: int = 12) -> np.ndarray:
    """The first `harmonics` of `contour`: the pixel grid's steps add to its length, but not to its area."""
    spectrum = np.fft.rfft(resample(contour, 256), axis=0)
    return np.fft.irfft(spectrum[: harmonics + 1], 256, axis=0)


def disc_heights(positions: np.ndarray) -> np.ndarray:
    """The slices at `positions` each reach half-way to their neighbours, and as far beyond the ends."""
    return np.abs(np.gradient(positions))


def method_of_discs(view: LongAxis, other: LongAxis | None = None) -> float:
    """Simpson's rule: circular discs from one `view`, or elliptical discs with an `other`, along the longer axis."""
    other = other or view
    return float(np.pi / 4 * view.diameters @ other.diameters * max(view.length, other.length) / DISCS)


def area_length(view: LongAxis, other: LongAxis | None = None) -> float:
    """The volume of the ellipsoid with the areas and length of a `view` and any `other`: 8 A₁ A₂ / 3πL."""
    other = other or view
    return 8 * view.area * other.area / (3 * np.pi * max(view.length, other.length))


def radii_of(contour: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The distance from `centre` to `contour` at each bearing."""
    return Star.through(contour, centre).radii


def mean_distance(points: np.ndarray, contour: np.ndarray) -> float:
    """The mean distance from `points` to `contour`."""
    offsets = points[:, None] - resample(contour, 400)
    return float(np.hypot(offsets[..., 0], offsets[..., 1]).min(axis=1).mean())
