"""Between masks and polygons.

Polygons here are in the exchange formats' coordinates, where the frame's corner is (0, 0) and the first pixel's
centre (0.5, 0.5): half a pixel off the tracker's.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from phitrack.geometry import CroppedMask
from phitrack.io.exchange import rle

# A mask's contour passes no nearer than 0.35 px to a pixel's centre, so thinning it by less changes no pixel.
TOLERANCE = 0.2


def parts(lines: Sequence[np.ndarray], shape: tuple[int, int]) -> list[np.ndarray]:
    """A polygon for each separate part within the contours `lines`, cut to a frame of `shape`.

    The largest is first. Holes are joined to their part by slits of no width.
    """
    rings = [_thinned(line, shape) for line in lines if len(line) > 2]
    if len(rings := [ring for ring in rings if len(ring) > 2]) < 2:
        return [joined([ring]) for ring in rings]
    rings.sort(key=cv2.contourArea, reverse=True)
    outward = [cv2.contourArea(ring, oriented=True) > 0 for ring in rings]
    families = [[ring] for ring, turn in zip(rings, outward, strict=True) if turn == outward[0]]
    for hole in (ring for ring, turn in zip(rings, outward, strict=True) if turn != outward[0]):
        point = hole[0].tolist()
        around = (family for family in reversed(families) if cv2.pointPolygonTest(family[0], point, False) >= 0)
        next(around, families[0]).append(hole)
    return [joined(family) for family in families]


def joined(rings: Sequence[np.ndarray]) -> np.ndarray:
    """One polygon that goes out from the first of `rings` to the nearest point of each other, round it, and back."""
    first, detours = rings[0], []
    for ring in rings[1:]:
        matches = cv2.BFMatcher(cv2.NORM_L2).match(ring.astype(np.float32), first.astype(np.float32))
        nearest = min(matches, key=lambda match: match.distance)
        at, entry = nearest.trainIdx, nearest.queryIdx
        detours.append((at, np.concatenate([ring[entry:], ring[: entry + 1], first[at : at + 1]])))
    pieces: list[np.ndarray] = []
    done = 0
    for at, way in sorted(detours, key=lambda detour: detour[0]):
        pieces += first[done : (done := at + 1)], way
    return np.concatenate([*pieces, first[done:]], dtype=float).round(2)


def fill(polygon: Sequence | np.ndarray, shape: tuple[int, int]) -> CroppedMask:
    """The pixels of a frame of `shape` whose centres lie inside `polygon`, by the even-odd rule."""
    points = np.asarray(polygon, float).reshape(-1, 2) - 0.5
    if not np.isfinite(points).all():
        raise ValueError("a polygon has a point that is not a number")
    if len(points) < 3:
        return CroppedMask.empty()
    # Each edge is taken downward, so that the two sides of a slit cross a row at the very same point.
    ends = np.concatenate([points[1:], points[:1]])
    upward = points[:, 1:] > ends[:, 1:]
    edges = np.concatenate([np.where(upward, ends, points), np.where(upward, points, ends)], axis=1).T
    first, stop = _pixel_after(edges[1::2], shape[0])
    counts = stop - first
    if not (total := counts.sum()):
        return CroppedMask.empty()
    rows = np.arange(total) + (stop - counts.cumsum()).repeat(counts)
    x0, y0, x1, y1 = edges.repeat(counts, axis=1)
    columns = _pixel_after(x0 + (rows - y0) * (x1 - x0) / (y1 - y0), shape[1])
    left, top = int(columns.min()), int(rows.min())
    size = int(rows.max()) + 1 - top, int(columns.max()) - left
    runs = np.diff(np.sort((rows - top) * size[1] + columns - left), prepend=0, append=size[0] * size[1])
    return CroppedMask.of(rle.from_row_runs(runs, size), left, top)


def _pixel_after(places: np.ndarray, side: int) -> np.ndarray:
    return np.fmin(np.fmax(np.ceil(places), 0), side).astype(int)


def ellipse(centre: Sequence[float], radii: Sequence[float], degrees: float = 0) -> np.ndarray:
    """The polygon of an ellipse with this `centre` and these `radii`, turned clockwise on screen by `degrees`."""
    turn = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    points = (radii[0] * np.cos(turn) + 1j * radii[1] * np.sin(turn)) * np.exp(1j * np.radians(degrees))
    return np.column_stack([points.real + centre[0], points.imag + centre[1]])


def _thinned(line: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    ring = np.maximum(line + 0.5, 0, dtype=np.float32)
    for axis, side in zip(ring.T, shape[::-1], strict=True):
        np.minimum(axis, side, out=axis)
    return cv2.approxPolyDP(ring, TOLERANCE, closed=True).reshape(-1, 2)
