"""How far the picture itself bears a cavity's contour out, where no network does."""

import cv2
import numpy as np

from phitrack.geometry import Outline, Window
from phitrack.geometry.star import DIRECTIONS, Star, sample, smooth_round
from phitrack.terms.images import window_image


def wall_support(image: np.ndarray, cavity: Outline) -> float:
    """The share of the `cavity`'s contour behind which `image` differs from the blood's grey, as a wall does."""
    blood, wall = _across(image, cavity)
    if np.median(wall) > blood:
        blood, wall = -blood, -wall
    steps = blood - smooth_round(wall.min(axis=1), 12)
    return float(np.mean(steps > max(0.6 * np.median(steps), 4)))


def is_bright(image: np.ndarray, cavity: Outline) -> bool:
    """Whether the `cavity` is brighter than its wall in `image`."""
    blood, wall = _across(image, cavity)
    return bool(blood > np.median(wall))


def _across(image: np.ndarray, cavity: Outline) -> tuple[float, np.ndarray]:
    """The blood's grey, and the greys just outside the contour along each ray."""
    window = Window.around(cavity.box, 0.2, 40**2, finest=0.25)
    grey = cv2.cvtColor(window_image(image, window), cv2.COLOR_RGB2GRAY).astype(np.float32)
    phi = cavity.level_on(window)
    if not (phi > 0).any():
        return 0.0, np.zeros((len(DIRECTIONS), 1))
    star = Star.of(phi)
    depths = star.radii[:, None] + star.radius * np.linspace(0, 0.25, 5)
    return float(np.median(grey[phi > 0])), sample(grey, star.centre + DIRECTIONS[:, None] * depths[..., None])
