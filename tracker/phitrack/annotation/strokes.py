"""A stroke that says "inside" or "outside", and the contour fitted again round it."""

import cv2
import numpy as np

from phitrack.annotation.pixels import parts_touching
from phitrack.annotation.tools import stroke_mask
from phitrack.geometry import CroppedMask, Outline, Window, signed_distance
from phitrack.settings import Settings
from phitrack.solver import minimise
from phitrack.terms import Evidence
from phitrack.terms.boundary import edge_weight
from phitrack.terms.images import window_image

_PIXELS = 160**2
_BINS = 24
_CLICK_RADIUS = 2
_COLOUR, _NEARNESS, _BASIN = 1.5, 0.9, 1.6  # The weights of the three cues, in log-odds.
# Long steps in a band as wide as the window: the contour may have far to go.
_SETTINGS = Settings.model_validate({"solver": {"iterations": 2, "band": 1000, "step": 200, "length": 6}})


def refit(image: np.ndarray, mask: np.ndarray, stroke: np.ndarray, inside: bool) -> np.ndarray:
    """`mask` after a `stroke` on `image`, which says `inside` or not.

    The stroke's side of the contour grows from it, over what is like it and near it. Nothing else moves.
    """
    side = mask == inside
    if not (drawn := CroppedMask.of(stroke & ~side)):
        return mask
    return _grown(image, mask, drawn, inside, _reach(drawn, side, mask, max(drawn.box[2:])))


def refit_at(image: np.ndarray, mask: np.ndarray, point: tuple[float, float], inside: bool) -> np.ndarray:
    """As `refit` on `image` and `mask`, for a click at the (x, y) `point` that says `inside` or not."""
    side = mask == inside
    if not (drawn := CroppedMask.of(stroke_mask(np.array([point]), _CLICK_RADIUS, mask.shape) & ~side)):
        return mask
    return _grown(image, mask, drawn, inside, _reach(drawn, side, mask, round(np.count_nonzero(mask) ** 0.5 / 2) + 1))


def _grown(image: np.ndarray, mask: np.ndarray, drawn: CroppedMask, inside: bool, reach: float) -> np.ndarray:
    side, gained, (left, top, width, height) = mask == inside, drawn.on(mask.shape), drawn.box
    box = left - 3 * reach, top - 3 * reach, width + 6 * reach, height + 6 * reach
    window = Window.around(box, 0, _PIXELS, mask.shape)
    picture = window_image(image, window, True)
    held, marked = window.crop(side.view(np.uint8) * np.uint8(255)) > 127, _marked(drawn, window)
    away = -signed_distance(marked) * np.float32(window.step / reach)
    like, unlike = marked / marked.sum() + 0.3 * held / (held.sum() + 1), ~held * (away - 0.5).clip(0, 1.5)
    force = _COLOUR * _log_odds(picture, like, unlike) + _NEARNESS * (1 - away)
    force += _BASIN * _basin(picture, marked | held, away > 2)
    evidence = Evidence(np.select((marked, held), (20, 4), force).astype(np.float32), edge_weight(picture, 2.0))
    solution = minimise(window, signed_distance(marked | held), evidence, None, _SETTINGS)
    place, grown = Outline(window, solution.phi).patch(mask.shape)
    gained[place] |= grown & ~side[place]
    candidate = CroppedMask.of(gained)
    touched = parts_touching(candidate.pixels, drawn.on(candidate.pixels.shape, candidate.left, candidate.top))
    return mask ^ CroppedMask(candidate.left, candidate.top, touched).on(mask.shape)


def _reach(drawn: CroppedMask, side: np.ndarray, mask: np.ndarray, length: int) -> float:
    """A stroke runs down the middle of what it means, which is thus about as wide as the stroke is from the contour."""
    near = tuple(slice(max(each.start - 2 * length, 0), each.stop + 2 * length) for each in drawn.slices)
    gaps = cv2.distanceTransform((~side[near]).view(np.uint8), cv2.DIST_L2, 3)
    gap = gaps[drawn.on(gaps.shape, near[1].start, near[0].start)].clip(0, 1e5).mean()
    return max(0.9 * min(float(gap), length), 0.04 * np.count_nonzero(mask) ** 0.5, 4)


def _marked(drawn: CroppedMask, window: Window) -> np.ndarray:
    """The stroke on the window, where resampling could lose a thin one."""
    points = window.to_grid(np.argwhere(drawn.pixels)[:, ::-1] + drawn.box[:2])
    columns, rows = points.round().clip(0, (window.width - 1, window.height - 1)).astype(int).T
    marked = np.zeros(window.shape, bool)
    marked[rows, columns] = True
    return marked


def _log_odds(picture: np.ndarray, like: np.ndarray, unlike: np.ndarray) -> np.ndarray:
    """From the colour histograms of two sets of weighted pixels, smoothed because a stroke has few."""
    bins = np.ravel_multi_index(tuple(np.moveaxis(picture.astype(int) * _BINS >> 8, 2, 0)), (_BINS,) * 3)
    smoothing = 0.8 * np.eye(_BINS) + 0.1 * (np.eye(_BINS, k=1) + np.eye(_BINS, k=-1))
    densities = []
    for weights in (like, unlike):
        density = np.bincount(bins.ravel(), weights.ravel(), _BINS**3).reshape((_BINS,) * 3) / (weights.sum() + 1e-9)
        for _ in range(3):
            density = np.moveaxis(density @ smoothing, 2, 0)
        densities.append(density.ravel() + 1e-4)
    return np.log(densities[0] / densities[1]).clip(-4, 4)[bins]


def _basin(picture: np.ndarray, near: np.ndarray, far: np.ndarray) -> np.ndarray:
    """1 where a flood from the near pixels arrives first, over the weakest edges, and −1 where one from the far."""
    seeds = np.pad(np.where(near, 1, 2 * far).astype(np.int32), 1)
    flooded = cv2.watershed(np.pad(picture, ((1, 1), (1, 1), (0, 0)), "edge"), seeds)[1:-1, 1:-1]
    return (flooded == 1).astype(float) - (flooded == 2)
