"""A part of an image, stretched to a square and encoded by the network."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from phitrack.geometry import Box, Window
from phitrack.networks import Sam2
from phitrack.segmentation.prompt import cut
from phitrack.terms.images import window_image

BACKGROUND = -10.0  # The log-odds beyond a crop.
MAX_STRETCH = 1.5
MIN_SIDE = 48  # In image pixels. Less shows the network nothing but blur.


def surroundings(box: Box, margin: float, shape: tuple[int, ...]) -> Box:
    """The box plus `margin` times its mean side all round, made nearer to square, and cut to the image."""
    x, y, width, height = box
    sides = np.array([width, height]) + 2 * margin * math.sqrt(width * height)
    wide, high = np.maximum(sides, max(sides.max() / MAX_STRETCH, MIN_SIDE)).tolist()
    return cut((x + (width - wide) / 2, y + (height - high) / 2, wide, high), shape)


class Crop:
    """The `box` of an `image`, as the `network` encodes it at `size` pixels a side."""

    def __init__(self, network: Sam2, image: np.ndarray, box: Box, size: int, denoise: bool) -> None:
        window = Window.around(box, 0, math.inf, image.shape, finest=max(min(box[2:]) / size, 1))
        self.corner = window.to_image(np.array([-0.5, -0.5]))
        self.extent = window.step * np.array([window.width, window.height])
        interpolation = cv2.INTER_AREA if min(window.shape) >= size else cv2.INTER_LINEAR
        pixels = cv2.resize(window_image(image, window, denoise), (size, size), interpolation=interpolation)
        self.embedding = network.encode(pixels)

    def holds(self, box: Box) -> bool:
        """Whether all of a `box` of the image is in the crop."""
        low = np.array(box[:2]) - 0.5 - self.corner
        return bool((low > -0.5).all() and (low + box[2:] < self.extent + 0.5).all())

    def to_square(self, points: np.ndarray) -> np.ndarray:
        """Image `points` in the encoded square."""
        return (points - self.corner) * self.embedding.size / self.extent - 0.5

    def cell_matrix(self) -> np.ndarray:
        """The 3×3 map from the grid of the network's log-odds to image points."""
        (dx, dy), (x, y) = self.extent / (self.embedding.size // 4), self.corner
        return np.array([[dx, 0, x + dx / 2], [0, dy, y + dy / 2], [0, 0, 1]])

    def sample(self, values: np.ndarray, to_image: np.ndarray) -> np.ndarray:
        """Log-odds from another grid, which has this affine map to image points, on the network's grid."""
        side = self.embedding.size // 4
        matrix = cv2.invertAffineTransform(to_image[:2]) @ self.cell_matrix()
        return Window(0, 0, 1, side, side).sample(values, matrix, BACKGROUND)


@dataclass(frozen=True, eq=False)
class NetworkMask:
    """The network's log-odds over a crop."""

    crop: Crop
    logits: np.ndarray

    def on(self, window: Window) -> np.ndarray:
        """The log-odds on a `window`."""
        # Repeating the rim keeps an object that the image's edge cuts from fading there.
        padded = np.pad(self.logits, 1, "edge")
        matrix = cv2.invertAffineTransform(self.crop.cell_matrix()[:2]) @ np.vstack([window.matrix, (0, 0, 1)])
        matrix[:, 2] += 1
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(padded, matrix, window.shape[::-1], flags=flags, borderValue=(BACKGROUND,))

    def moved_to(self, crop: Crop) -> "NetworkMask":
        """The same mask over another `crop`."""
        return self if crop is self.crop else NetworkMask(crop, crop.sample(self.logits, self.crop.cell_matrix()))

    @property
    def boxes(self) -> list[Box]:
        """The box round what is inside, in the image; none if nothing is."""
        column, row, width, height = cv2.boundingRect((self.logits > 0).view(np.uint8))
        step = self.crop.extent / len(self.logits)
        (x, y), (wide, high) = (
            (self.crop.corner + 0.5 + step * (column, row)).tolist(),
            (step * (width, height)).tolist(),
        )
        return [(x, y, wide, high)] if width else []
