"""A box and its surroundings on a small grid, with what can be said of them before any outline is known."""

import math
from functools import cached_property

import cv2
import numpy as np

from phitrack.geometry import Box, Window
from phitrack.motion.affine import fit_affine
from phitrack.motion.flow import dense_flow, destinations
from phitrack.segmentation.paths import barrier_distance, spread
from phitrack.settings import Settings
from phitrack.terms.images import window_image

_SIDES = (48, 96)  # the least and the most grid pixels along the box's mean side
MARGIN = 0.2
_WHITENING = 0.3
_TEXTURE = 0.22
_MOTION = 0.7
_REACH = 0.16  # how far `smooth` carries a value where there is no edge, in box sides
_EDGE = 2.0  # the step that stops it, in mean steps
_MIN_BORDER = 2
_OPEN_BARRIER = 0.4


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """`values` as floats, under a Gaussian of `sigma` pixels."""
    return cv2.GaussianBlur(values.astype(np.float32, copy=False), (0, 0), sigma)


class SearchGrid:
    """The colour, texture and motion in and round a `box` of an `image`.

    Motion is measured into the `following` frame. `step` is the image pixels to a grid pixel, as far as the limits on
    the grid's size allow.
    """

    def __init__(
        self, image: np.ndarray, box: Box, settings: Settings, following: np.ndarray | None = None, step: float = 1
    ) -> None:
        x, y, width, height = box
        options, denoise = settings.segment, settings.window.denoise
        self._attached = options.attached
        side = math.sqrt(width * height)
        self.side = min(max(side / step, _SIDES[0]), _SIDES[1])
        self.window = Window.around(box, MARGIN, math.inf, image.shape, finest=side / self.side)
        left, top = self.window.to_grid(np.array([x, y]) - 0.5).tolist()
        self.box = (left, top, width / self.window.step, height / self.window.step)
        """In grid points, from edge to edge."""
        self.u = (np.arange(self.window.width, dtype=np.float32)[None] - left) / self.box[2]
        self.v = (np.arange(self.window.height, dtype=np.float32)[:, None] - top) / self.box[3]
        self.depth = np.minimum(np.minimum(self.u, 1 - self.u), np.minimum(self.v, 1 - self.v))
        """How far inside the box each pixel is, as a share of its side."""
        self.boxed = self.depth > 0

        picture = window_image(image, self.window, denoise)
        lab = cv2.cvtColor(picture, cv2.COLOR_RGB2LAB) * np.array([1, options.chroma, options.chroma], np.float32)
        self.colour = _standardised(lab)
        self.motion = self.colour[..., :0]
        if options.motion and following is not None:
            self.motion = self._own_motion(image, following, denoise)
        self.features = np.dstack((self.colour, _TEXTURE * _roughness(lab[..., 0]), _MOTION * self.motion))

    @cached_property
    def barrier(self) -> np.ndarray:
        """How hard each pixel is to reach from the background: 0 there, and 1 on average in the box."""
        colour = cv2.medianBlur(self.colour, 3)
        if self._attached and len(sides := self._open_sides()) >= 3:
            # One side may be the object's own continuation, so the background is what two sides reach.
            distance = np.sort([barrier_distance(colour, side) for side in sides], axis=0)[1]
        else:
            distance = barrier_distance(colour, self.background)
        return distance / (distance[self.boxed].mean() + 1e-3)

    @cached_property
    def reachable(self) -> np.ndarray:
        """From 1 where no edge parts a pixel from the background, to 0."""
        return np.exp(-((self.barrier / _OPEN_BARRIER) ** 2))

    @cached_property
    def background(self) -> np.ndarray:
        """What lies outside the box, or the picture's own rim where the box leaves little else."""
        left, top, width, height = self.box
        room = np.array([left, top, self.window.width - left - width, self.window.height - top - height]) > _MIN_BORDER
        # Where the box meets the picture's edge, the object may well be cut by it.
        beyond = (self.u < 0) & room[0] | (self.v < 0) & room[1] | (self.u > 1) & room[2] | (self.v > 1) & room[3]
        if room.sum() < 3:
            beyond[[0, -1]] = beyond[:, [0, -1]] = True
        return beyond

    def _open_sides(self) -> list[np.ndarray]:
        """The background beside each side of the box that has any. The corners belong to none."""
        u, v = self.u, self.v
        across, down = (u > 0) & (u < 1), (v > 0) & (v < 1)
        sides = ((u < 0) & down, (u > 1) & down, (v < 0) & across, (v > 1) & across)
        return [seeds for side in sides if (seeds := side & self.background).any()]

    def smooth(self, values: np.ndarray) -> np.ndarray:
        """Average within regions, but not across edges of colour or motion."""
        return spread(values.astype(np.float32), *self._links)

    @cached_property
    def _links(self) -> list[np.ndarray]:
        guide = blur(np.dstack((self.colour, 0.5 * self.motion)), 0.6)
        steps = [np.linalg.norm(guide - np.roll(guide, -1, axis), axis=2) for axis in (1, 0)]
        busy = (steps[0] + steps[1]) / 2 + 1e-4
        # An edge counts for less amid texture.
        usual = busy.mean() * (blur(busy / busy.mean(), 4) + 0.1) ** 0.3
        return [np.exp(-1 / (_REACH * self.side) - (step / (_EDGE * usual)) ** 1.5) for step in steps]

    def _own_motion(self, image: np.ndarray, following: np.ndarray, denoise: bool) -> np.ndarray:
        """The flow that the background's affine motion does not explain; a length of 1 is clearly moving."""
        fine = self.window.divided(2)
        before, after = (
            cv2.cvtColor(window_image(frame, fine, denoise), cv2.COLOR_RGB2GRAY) for frame in (image, following)
        )
        if min(fine.shape) < 32:  # too narrow for the flow's patches
            return self.colour[..., :0]
        flow = fine.resample(dense_flow(before, after, detail=0, smoothing=5), self.window) / 2
        ends = destinations(flow)
        camera = fit_affine(ends, self.background, np.eye(2, 3))
        own = ends - cv2.transform(destinations(np.zeros_like(flow)), camera)
        speed = np.linalg.norm(own, axis=2)
        clear = np.percentile(speed[self.boxed], 80) + 2 * np.median(speed[self.background]) + 0.06
        return (2 * own / (speed + clear)[..., None]).astype(np.float32)


def _standardised(lab: np.ndarray) -> np.ndarray:
    """Colours with a total variance of one, partly whitened so that faint differences of hue count."""
    pixels = lab.reshape(-1, 3) - np.array(cv2.mean(lab)[:3], np.float32)
    variances, axes = np.linalg.eigh(pixels.T @ pixels / len(pixels))
    gains = (variances + 9) ** (-_WHITENING / 2)
    return (pixels @ (axes * gains / np.sqrt((variances + 1) @ gains**2))).reshape(lab.shape)


def _roughness(lightness: np.ndarray) -> np.ndarray:
    rough = np.log1p(cv2.medianBlur(blur(np.abs(lightness - blur(lightness, 1)), 1), 5))
    return (rough - rough.mean()) / (rough.std() + 0.05)
