"""Densities along the contour: each pixel is compared with the pixels that were near it before."""

import cv2
import numpy as np
from numba import uint64

from phitrack.kernels import kernel
from phitrack.terms.base import Evidence, Term, View

_RECENT_VARIANCE, _LAYER_VARIANCE = 300.0, 200.0
"""Of the kernel on colour, summed over the channels."""
_RECENT, _OBJECT, _FLOOR = 2.0, 0.5, 0.03
"""The shares of the last frame, the object's layer and a uniform density in a mixture; the background's is 1."""
_ARRIVED, _RESEMBLES, _DOUBT = 1.6, 1.0, 0.1
"""Log-odds for a changed background, a match with the object's layer, and for nothing."""
_FADE = np.dstack([np.arange(256)] * 3 + [np.arange(256) * 0.9]).astype(np.uint8)


def _disc(radius: int, stride: int) -> np.ndarray:
    span = range(-radius, radius + 1, stride)
    return np.array([(x, y) for y in span for x in span if x * x + y * y <= radius * (radius + 1)])


_NEAR, _WIDE = _disc(1, 1), _disc(6, 2)


class LocalDensities(Term):
    """Parzen densities from three layers, each an RGB image with a weight.

    The last frame moves with the flow and has both sides, so it follows limbs. The object's and the background's
    layers move rigidly and remember what is covered: they undo the flow's errors, and bring back what was hidden.
    """

    teachable = False

    def __init__(self, weight: float) -> None:
        super().__init__()
        self._weight = np.float32(weight)
        self._carried: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def evidence(self, view: View) -> Evidence:
        """The log-odds of each pixel's colour among its neighbours; none for a `view` without flow."""
        if view.flow is None or not self.memory:
            return Evidence(np.zeros(view.window.shape, np.float32))
        flow, pixels = view.flow, _planes(view.image)
        front = view.window.sample(self.memory["object"], flow.of_object)
        back = view.window.sample(self.memory["background"], flow.of_background, outside=0)
        self._carried = view.image, front, back
        inside, both = _matches(pixels, _layer(flow.image, flow.phi + 0.5), _WIDE, _RECENT_VARIANCE)
        as_object = _smooth(_matches(pixels, _layer(front, view.presence), _NEAR, _LAYER_VARIANCE)[0])
        as_background = _smooth(_matches(pixels, back, _NEAR, _LAYER_VARIANCE)[0])
        p_in = _RECENT * inside + _OBJECT * as_object + _FLOOR
        p_out = _RECENT * (both - inside) + as_background + _FLOOR
        # Where the background is known and is no longer there, something has come in front of it.
        known = _smooth(cv2.extractChannel(back, 3)) * np.float32(1 / 255)
        arrived = known * np.exp(-12 * as_background / (known + 0.01))
        odds = np.log(p_in / p_out) + _ARRIVED * arrived + _RESEMBLES * as_object - _DOUBT
        return Evidence(self._weight * odds)

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        """Paint the `view`'s pixels `inside` onto the object's layer, and those `outside` onto the background's."""
        seen = cv2.cvtColor(view.image, cv2.COLOR_RGB2RGBA)
        front, back = view.image, np.zeros_like(seen)
        if self._carried and self._carried[0] is view.image:
            front = cv2.copyTo(view.image, (inside > 0).view(np.uint8), self._carried[1])
            back = cv2.LUT(self._carried[2], _FADE)
        clear = (outside > 0) & (view.phi < -1)
        self.memory = {"object": front, "background": cv2.copyTo(seen, clear.view(np.uint8), back)}


def _smooth(values: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(values, (5, 5), 1)


def _layer(image: np.ndarray, weight: np.ndarray) -> np.ndarray:
    layer = cv2.cvtColor(image, cv2.COLOR_RGB2RGBA)
    layer[..., 3] = cv2.convertScaleAbs(np.maximum(weight, 0), alpha=255)
    return layer


def _planes(image: np.ndarray) -> np.ndarray:
    return np.array(cv2.split(image)).reshape(image.shape[2], -1)


def _matches(pixels: np.ndarray, layer: np.ndarray, offsets: np.ndarray, variance: float) -> list[np.ndarray]:
    """The mean kernel between each pixel and the layer round it: with the layer's weights, and without."""
    weighted, plain = np.zeros((2, *layer.shape[:2]), np.float32)
    shifts = offsets @ (1, layer.shape[1])
    _add_kernels(pixels, _planes(layer), shifts, np.float32(1 / variance), weighted.ravel(), plain.ravel())
    return [weighted / (255 * len(offsets)), plain / len(offsets)]


@kernel
def _add_kernels(
    pixels: np.ndarray,
    layer: np.ndarray,
    shifts: np.ndarray,
    precision: np.float32,
    weighted: np.ndarray,
    plain: np.ndarray,
) -> None:
    """The images are taken as one long row, in pieces that stay in the cache. The kernel has heavy tails."""
    count = len(plain)
    for piece in range(0, count, 1024):
        for shift in shifts:
            first, last = max(piece, -shift), min(piece + 1024, count - max(shift, 0))
            for n in range(uint64(max(last - first, 0))):
                i, j = n + uint64(first), n + uint64(first + shift)
                r = np.float32(pixels[0, i]) - np.float32(layer[0, j])
                g = np.float32(pixels[1, i]) - np.float32(layer[1, j])
                b = np.float32(pixels[2, i]) - np.float32(layer[2, j])
                near = np.float32(1) / (np.float32(1) + (r * r + g * g + b * b) * precision)
                weighted[i] += near * near * np.float32(layer[3, j])
                plain[i] += near * near
