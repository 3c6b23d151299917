"""The cavity and the epicardium of one short-axis MR image, found along rays from the cavity's centre.

All of it works on a grid of one millimetre, so lengths here are in millimetres.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from phitrack.geometry import Outline, Window, redistance
from phitrack.geometry.star import DIRECTIONS, Star, centroid_and_radius, sample, smooth_round
from phitrack.terms.images import window_image
from phitrack.terms.pool import blood_and_muscle, blood_hull

LARGEST_RADIUS = 48
TRABECULAE = 0.25  # A reader includes tissue that is only this bright, from muscle (0) to blood (1).
MARGIN = 0.7  # And draws a little outside even that.
USUAL_WALL = 8
_HALF = 72
_RAYS = DIRECTIONS[::2, None]


@dataclass(frozen=True)
class Cavity:
    outline: Outline
    centre: np.ndarray  # in the image
    radius: float
    contrast: float  # (blood − muscle) / blood
    walled: float  # the share of the contour that has muscle behind it


def find_cavity(image: np.ndarray, point: np.ndarray, pixel_mm: float, largest: float = LARGEST_RADIUS) -> Cavity:
    """The bright pool round a point: the closed path along which blood gives way to muscle, made convex."""
    window, grey = _grid(image, point, pixel_mm)
    centre, reach = np.full(2, float(_HALF)), int(min(largest, LARGEST_RADIUS))
    for _ in range(3):  # Rays from the middle meet the wall more squarely than rays from the click.
        rays = sample(grey, centre + _RAYS * np.arange(reach + 6)[:, None])
        blood, muscle = np.percentile(rays[:, : max(reach // 4, 4)], 75), np.median(rays.min(axis=1))
        level = ((rays - muscle) / max(blood - muscle, 1)).clip(0, 1.1)
        falls = (level[:, :-4] - level[:, 4:]).clip(-1, 0.6)
        muscle_crossed = np.cumsum((0.45 - level).clip(0), axis=1)[:, 2:-2]
        radii = 2 + _best_ring((falls - 0.1 * muscle_crossed)[:, :reach], stiffness=0.05)
        star = Star(centre, smooth_round(radii, 8)).convex()
        centre = centroid_and_radius(star.level(grey.shape))[0]
    star = Star.through(star.points, centre)
    star = blood_hull(grey, star.level(grey.shape), star, TRABECULAE, reach=0.14)
    star = Star(centre, star.radii + MARGIN)
    phi = redistance(star.level(grey.shape))
    blood, muscle = blood_and_muscle(grey, phi, star.radius)
    behind = sample(grey, centre + DIRECTIONS[:, None] * (star.radii[:, None] + np.arange(-1, 7))[..., None])
    walled = float(np.mean(behind.min(axis=1) < muscle + 0.35 * (blood - muscle)))
    return Cavity(
        Outline(window, phi).trimmed(), window.to_image(centre), star.radius, 1 - muscle / max(blood, 1), walled
    )


def find_epicardium(image: np.ndarray, cavity: Outline, pixel_mm: float) -> Outline:
    """Where the even grey of the muscle ends, whether in brighter fat and blood or in darker lung."""
    x, y, width, height = cavity.box
    window, grey = _grid(image, np.array([x + width / 2, y + height / 2]), pixel_mm)
    phi = cavity.on(window)
    if not (phi > 0).any():
        return Outline.empty()
    inner = Star.of(phi).convex()
    start, depths = smooth_round(inner.radii, 4), np.arange(24)
    rays = sample(grey, inner.centre + _RAYS * (start[::2, None] + depths)[..., None])
    overall = np.median(rays[:, 2:5])
    muscle = (overall + smooth_round(np.minimum(rays[:, 2:5].mean(axis=1), 1.5 * overall), 2))[:, None] / 2
    contrast = max(np.percentile(grey[phi > 0], 75) - muscle.mean(), 1)
    unlike = np.maximum((rays - muscle) / (0.35 * contrast), (muscle - rays) / (0.7 * muscle + 1)).clip(0, 1)
    crossed = np.cumsum((unlike[:, 3:-1] - 0.3).clip(0), axis=1)
    scores = unlike[:, 4:] - unlike[:, 2:-2] - 0.08 * crossed - 0.003 * (depths[3:-1] - USUAL_WALL) ** 2
    outer = Star(inner.centre, smooth_round(start + 3.5 + _best_ring(scores, stiffness=0.08), 5))
    return Outline(window, redistance(outer.level(grey.shape))).trimmed()


def _grid(image: np.ndarray, centre: np.ndarray, pixel_mm: float) -> tuple[Window, np.ndarray]:
    x, y = (centre - _HALF / pixel_mm).tolist()
    window = Window(x, y, 1 / pixel_mm, 2 * _HALF + 1, 2 * _HALF + 1)
    grey = cv2.cvtColor(window_image(image, window), cv2.COLOR_RGB2GRAY)
    return window, cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.9)


def _best_ring(scores: np.ndarray, stiffness: float) -> np.ndarray:
    """The depth on each ray that scores most, less the squared jumps between neighbours; two bearings per ray.

    Dynamic programming goes round twice and keeps the middle lap, so that the ring's ends agree.
    """
    rays, depths = scores.shape
    jumps = stiffness * np.subtract.outer(np.arange(depths), np.arange(depths)) ** 2
    totals, origins = np.zeros(depths), []
    for row in np.vstack([scores, scores]):
        options = totals - jumps
        origins.append(options.argmax(axis=1))
        totals = options.max(axis=1) + row
    path = [totals.argmax()]
    for origin in origins[:0:-1]:
        path.append(origin[path[-1]])
    return np.repeat(np.roll(path[::-1][rays // 2 : rays // 2 + rays], rays // 2), 2).astype(float)
