"""Where in the images the heart is."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from phitrack.cardiac.short_axis.regions import greys, probabilities
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, Place
from phitrack.geometry import Outline, Window
from phitrack.geometry.long_axis import is_elongated
from phitrack.geometry.star import DIRECTIONS, sample
from phitrack.io.medical import Study
from phitrack.networks.heart import PIXEL_MM, STRIDE, HeartNetwork, standardised

USUAL_FIELD_MM = 350  # Stands in for a missing calibration, in the search only.
SMALLEST_FIELD_MM = 80  # A smaller field holds a small animal, whose heart is enlarged to a person's.
SEARCHED_SLICES = 5
SIDE, MARGIN = 112, 10  # of the window, in the network's pixels
CAVITY_RADII = (12, 36)  # what the network knows of a ventricle's widest slice, likewise
POINT_REACH = 50  # A click may be anywhere in either ventricle.
WALLED = 0.85  # the share of a cavity's bearings on which the network must be sure of a wall


def find_heart(study: Study, network: HeartNetwork, point: tuple[float, ...] | None = None) -> Window | None:
    """A window round the ventricles of `study`, or None if `network` sees no short-axis heart.

    The left ventricle is the walled cavity that stays in place from slice to slice, near the (x, y) `point` if given.
    """
    step, count = _step(study), len(study.slices)
    rows, columns = (STRIDE * int(np.ceil(side / step / STRIDE)) for side in study.shape)
    whole = _centred(np.array(study.shape[::-1]) / 2, step, columns, rows)
    levels = np.unique(np.linspace(0.2 * (count - 1), 0.8 * (count - 1), SEARCHED_SLICES).round().astype(int))
    with ThreadPoolExecutor(cv2.getNumberOfCPUs()) as pool:
        shares = np.array(
            list(pool.map(lambda at: probabilities(network, standardised(greys(study, at, [0], whole)[0])), levels))
        )
    cavities = np.array([_walled_cavities(each) for each in shares])
    votes = cv2.GaussianBlur(cavities.mean(axis=0, dtype=np.float32), (0, 0), 5)
    if point is not None:
        x, y = whole.to_grid(np.array(point))
        votes *= np.hypot(*(np.indices(votes.shape) - np.array([y, x])[:, None, None])) < POINT_REACH
    peak = np.unravel_index(votes.argmax(), votes.shape)
    agreeing = cavities[:, peak[0], peak[1]]
    if not votes[peak] or agreeing.sum() < min(2, (len(levels) + 1) // 2):
        return None
    hearts = np.array([_part_at(each.argmax(axis=0) > 0, peak) for each in shares[agreeing]])
    widest = max(_part_at(each, peak).sum() for each in cavities[agreeing])
    x, y, width, height = cv2.boundingRect(hearts.max(axis=0).astype(np.uint8))
    centre = whole.to_image(np.array([x + (width - 1) / 2, y + (height - 1) / 2]))
    return _fitting(centre, step, step * np.sqrt(widest / np.pi), step * max(width, height))


def around_contours(study: Study, cavities: Mapping[Place, Outline]) -> Window:
    """A window round a reader's `cavities` in `study`, with room for a right ventricle on any side."""
    widest = max(cavities.values(), key=lambda outline: outline.area)
    x, y, width, height = widest.box
    radius = np.sqrt(widest.area / np.pi)
    return _fitting(np.array([x + width / 2, y + height / 2]), _step(study), radius, 6 * radius)


def _step(study: Study) -> float:
    """Image pixels to one of the network's."""
    longest = max(study.shape)
    pixel = float(np.sqrt(np.prod(study.spacing_mm))) if study.spacing_mm else USUAL_FIELD_MM / max(longest, 256)
    if not SMALLEST_FIELD_MM <= pixel * longest <= 3 * USUAL_FIELD_MM:
        pixel = 0.7 * USUAL_FIELD_MM / longest
    return PIXEL_MM / pixel


def _fitting(centre: np.ndarray, step: float, radius: float, extent: float) -> Window:
    step = float(np.clip(step, radius / CAVITY_RADII[1], radius / CAVITY_RADII[0]))
    side = int(np.clip(STRIDE * np.ceil((extent / step + 2 * MARGIN) / STRIDE), SIDE, 1.5 * SIDE) // STRIDE * STRIDE)
    return _centred(centre, step, side, side)


def _centred(centre: np.ndarray, step: float, columns: int, rows: int) -> Window:
    x, y = (centre - step * np.array([columns - 1, rows - 1]) / 2).tolist()
    return Window(x, y, step, columns, rows)


def _walled_cavities(shares: np.ndarray) -> np.ndarray:
    """The round cavities that have a wall on nearly every side, which a long-axis cut or an atrium has not."""
    count, parts, stats, centres = cv2.connectedComponentsWithStats((shares[CAVITY.label] > 0.5).view(np.uint8))
    kept = np.zeros(count, bool)
    for part in range(1, count):
        radius, mask = np.sqrt(stats[part, cv2.CC_STAT_AREA] / np.pi), parts == part
        if radius < 3 or shares[CAVITY.label][mask].mean() < 0.85:
            continue
        rays = centres[part] + DIRECTIONS[:, None] * np.arange(1.5 * radius + 4)[:, None]
        walled = np.mean(sample(np.ascontiguousarray(shares[EPICARDIUM.label]), rays, 0).max(axis=1) > 0.6)
        kept[part] = walled >= WALLED and not is_elongated(max(Outline.from_mask(mask).contours(), key=len))
    return kept[parts]


def _part_at(mask: np.ndarray, place: tuple[np.intp, ...]) -> np.ndarray:
    parts = cv2.connectedComponents(mask.view(np.uint8))[1]
    return mask & (parts == parts[place])
