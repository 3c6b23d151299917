"""Between masks and polygons.

Polygons here are in the exchange formats' coordinates, where the frame's corner is (0, 0) and the first pixel's
centre (0.5, 0.5): half a pixel off the tracker's.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from phitrack.io.exchange.patch import EMPTY, Patch

# A mask's contour passes no nearer than 0.35 px to a pixel's centre, so thinning it by less changes no pixel.
TOLERANCE = 0.2


def contours(patch: Patch) -> list[np.ndarray]:
    """The closed lines halfway between the pixels inside and outside, in the tracker's coordinates."""
    if not patch:
        return []
    # On a grid twice as fine, those halfway points are pixels, and OpenCV's border following is marching squares.
    padded = cv2.copyMakeBorder(patch.pixels.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    doubled = cv2.resize(padded, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    pairs = doubled[1:] + doubled[:-1]
    lines, _ = cv2.findContours(
        (pairs[:, 1:] + pairs[:, :-1] >= 2).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    return [line[::-1, 0] / 2 + (patch.left - 1, patch.top - 1) for line in lines]


def parts(lines: Sequence[np.ndarray], shape: tuple[int, int]) -> list[np.ndarray]:
    """A polygon for each separate part of a region, the largest first, with its holes let in by slits of no width."""
    rings = [_thinned((line + 0.5).clip(0, shape[::-1])) for line in lines if len(line) > 2]
    rings = sorted((ring for ring in rings if len(ring) > 2), key=cv2.contourArea, reverse=True)
    outward = [cv2.contourArea(ring, oriented=True) > 0 for ring in rings]
    families = [[ring] for ring, turn in zip(rings, outward, strict=True) if turn == outward[0]]
    for hole in (ring for ring, turn in zip(rings, outward, strict=True) if turn != outward[0]):
        point = hole[0].tolist()
        around = (family for family in reversed(families) if cv2.pointPolygonTest(family[0], point, False) >= 0)
        next(around, families[0]).append(hole)
    return [joined(family) for family in families]


def joined(rings: Sequence[np.ndarray]) -> np.ndarray:
    """One polygon that goes out to each further ring from the nearest point of the first, round it, and back."""
    first, detours = rings[0], []
    for ring in rings[1:]:
        matches = cv2.BFMatcher(cv2.NORM_L2).match(ring.astype(np.float32), first.astype(np.float32))
        nearest = min(matches, key=lambda match: match.distance)
        at, entry = nearest.trainIdx, nearest.queryIdx
        detours.append((at, np.concatenate([ring[entry:], ring[: entry + 1], first[at : at + 1]])))
    detours.sort(key=lambda detour: detour[0])
    stretches = np.split(first, [at + 1 for at, _ in detours])
    pieces = [piece for stretch, (_, way) in zip(stretches, detours, strict=False) for piece in (stretch, way)]
    return np.concatenate([*pieces, stretches[-1]]).astype(float).round(2)


def fill(polygon: Sequence | np.ndarray, shape: tuple[int, int]) -> Patch:
    """The pixels of a frame whose centres lie inside the polygon, by the even-odd rule."""
    points = np.asarray(polygon, float).reshape(-1, 2) - 0.5
    if not np.isfinite(points).all():
        raise ValueError("a polygon has a point that is not a number")
    if len(points) < 3:
        return EMPTY
    # Each edge is taken downward, so that the two sides of a slit cross a row at the very same point.
    edges = np.stack([points, np.roll(points, -1, axis=0)], axis=1)
    upward = edges[:, 0, 1] > edges[:, 1, 1]
    edges[upward] = edges[upward, ::-1]
    first, stop = np.ceil(edges[..., 1]).clip(0, shape[0]).astype(int).T
    counts = stop - first
    if not counts.any():
        return EMPTY
    rows = np.arange(counts.sum()) + np.repeat(stop - counts.cumsum(), counts)
    (x0, y0), (x1, y1) = np.repeat(edges, counts, axis=0).transpose(1, 2, 0)
    columns = np.ceil(x0 + (rows - y0) * (x1 - x0) / (y1 - y0)).clip(0, shape[1]).astype(int)
    left, top = int(columns.min()), int(rows.min())
    crossings = np.zeros((rows.max() - top + 1, columns.max() - left + 1), bool)
    np.logical_xor.at(crossings, (rows - top, columns - left), True)
    return Patch.of(np.logical_xor.accumulate(crossings, axis=1), left, top)


def ellipse(centre: Sequence[float], radii: Sequence[float], degrees: float = 0) -> np.ndarray:
    turn = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    points = (radii[0] * np.cos(turn) + 1j * radii[1] * np.sin(turn)) * np.exp(1j * np.radians(degrees))
    return np.column_stack([points.real + centre[0], points.imag + centre[1]])


def _thinned(ring: np.ndarray) -> np.ndarray:
    return cv2.approxPolyDP(ring.astype(np.float32), TOLERANCE, closed=True).reshape(-1, 2)
