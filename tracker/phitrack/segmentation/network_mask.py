"""The network's log-odds over a crop of a still image, and where such crops lie."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from phitrack.geometry import Box, Window
from phitrack.segmentation.prompt import cut
from phitrack.terms.network import Crop

BACKGROUND = -10.0  # The log-odds beyond a crop.
MAX_STRETCH = 1.5
MIN_SIDE = 48  # In image pixels. Less shows the network nothing but blur.


def surroundings(box: Box, margin: float, shape: tuple[int, ...]) -> Box:
    """The `box` plus `margin` times its mean side all round, made nearer to square, in an image of this `shape`."""
    x, y, width, height = box
    sides = np.array([width, height]) + 2 * margin * math.sqrt(width * height)
    wide, high = np.maximum(sides, max(sides.max() / MAX_STRETCH, MIN_SIDE)).tolist()
    left, top = math.floor(x + (width - wide) / 2), math.floor(y + (height - high) / 2)
    return cut((left, top, math.ceil(wide) + 1, math.ceil(high) + 1), shape)


def holds(crop: Crop, box: Box) -> bool:
    """Whether all of a `box` is in the `crop`, to within a step of the grid on which that was sampled."""
    low, extent = np.subtract(box[:2], crop.box[:2]), np.array(crop.box[2:])
    return bool((low > -0.5).all() and (low + box[2:] < extent + max(extent.min() / crop.embedding.size, 0.5)).all())


def to_square(crop: Crop, points: np.ndarray) -> np.ndarray:
    """Image `points` in the square that the network has encoded for a `crop`."""
    return (points + 0.5 - crop.box[:2]) * crop.embedding.size / crop.box[2:] - 0.5


@dataclass(frozen=True, eq=False)
class NetworkMask:
    """The network's log-odds over a crop."""

    crop: Crop
    logits: np.ndarray

    @classmethod
    def sampled(cls, crop: Crop, odds: np.ndarray, to_image: np.ndarray) -> "NetworkMask":
        """Log-`odds` over a `crop`, from another grid that has the affine map `to_image`."""
        side = crop.embedding.size // 4
        matrix = cv2.invertAffineTransform(to_image[:2]) @ _cells_to_image(crop)
        return cls(crop, Window(0, 0, 1, side, side).sample(odds, matrix, BACKGROUND))

    def on(self, window: Window) -> np.ndarray:
        """The log-odds on a `window`."""
        return self.crop.odds(self.logits, window)

    def moved_to(self, crop: Crop) -> "NetworkMask":
        """The same mask over another `crop`."""
        return self if crop is self.crop else self.sampled(crop, self.logits, _cells_to_image(self.crop))

    @property
    def boxes(self) -> list[Box]:
        """The box round what is inside, in the image; none if nothing is."""
        column, row, width, height = cv2.boundingRect((self.logits > 0).view(np.uint8))
        x, y, dx, dy = *self.crop.box[:2], *(side / len(self.logits) for side in self.crop.box[2:])
        return [(x + dx * column, y + dy * row, dx * width, dy * height)] if width else []


def _cells_to_image(crop: Crop) -> np.ndarray:
    x, y, width, height = crop.box
    dx, dy = 4 * width / crop.embedding.size, 4 * height / crop.embedding.size
    return np.array([[dx, 0, x + (dx - 1) / 2], [0, dy, y + (dy - 1) / 2], [0, 0, 1]])
