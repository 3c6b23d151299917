"""A grid laid over part of an image, so that the cost of a frame does not follow its size."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

Box = tuple[float, float, float, float]
"""x, y, width, height, as in OpenCV: it covers the pixels x to x + width − 1."""


def enclosing_box(boxes: Iterable[Box], pad: float = 0) -> Box:
    """The smallest box round `boxes`, grown by `pad` on each side."""
    corners = np.array(list(boxes))
    low, high = corners[:, :2].min(0) - pad, (corners[:, :2] + corners[:, 2:]).max(0) + pad
    (x, y), (width, height) = low.tolist(), (high - low).tolist()
    return x, y, width, height


@dataclass(frozen=True)
class Window:
    """Grid pixel (0, 0) is at image point (x, y), and grid pixels are `step` image pixels apart."""

    x: float
    y: float
    step: float
    width: int
    height: int

    @classmethod
    def around(
        cls, box: Box, margin: float, pixels: float, within: tuple[int, ...] | None = None, finest: float = 1.0
    ) -> "Window":
        """About `pixels` grid pixels over the box plus `margin` times its mean side all round.

        `within` is a frame's shape, to which the window is cut; `finest` is the smallest step.
        """
        x, y, width, height = box
        pad = margin * math.sqrt(width * height)
        left, top, right, bottom = x - pad, y - pad, x + width + pad, y + height + pad
        if within is not None:
            left, top = min(max(left, 0), within[1] - 1), min(max(top, 0), within[0] - 1)
            right, bottom = max(min(right, within[1]), left + 1), max(min(bottom, within[0]), top + 1)
        step = max(math.sqrt((right - left) * (bottom - top) / pixels), finest)
        left, top = math.floor(left), math.floor(top)
        columns, rows = max(math.ceil((right - left) / step), 2), max(math.ceil((bottom - top) / step), 2)
        return cls(left + (step - 1) / 2, top + (step - 1) / 2, step, columns, rows)

    @property
    def array(self) -> np.ndarray:
        """The five fields as floats."""
        return np.array([self.x, self.y, self.step, self.width, self.height], float)

    @classmethod
    def from_array(cls, array: np.ndarray) -> "Window":
        """The window whose `array` this is."""
        x, y, step, width, height = array.tolist()
        return cls(x, y, step, int(width), int(height))

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.height, self.width

    @property
    def matrix(self) -> np.ndarray:
        """The 2×3 affine map from grid points to image points."""
        return np.array([[self.step, 0, self.x], [0, self.step, self.y]], float)

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """The grid's (x, y) `points` in the image."""
        return points * self.step + (self.x, self.y)

    def to_grid(self, points: np.ndarray) -> np.ndarray:
        """The image's (x, y) `points` on the grid."""
        return (points - np.array((self.x, self.y))) / self.step

    def placed_in(
        self, other: "Window", here: tuple[float, float], there: tuple[float, float], zoom: float
    ) -> np.ndarray:
        """The 2×3 map from this grid to the `other`, whose image has the point `here` `there`, enlarged by `zoom`."""
        x, y = other.to_grid(np.add(there, zoom * np.subtract((self.x, self.y), here))).tolist()
        step = self.step * zoom / other.step
        return np.array([[step, 0, x], [0, step, y]])

    def meets(self, box: Box) -> bool:
        """Whether it overlaps `box`."""
        x, y, width, height = box
        return -width < x - self.x < self.width * self.step and -height < y - self.y < self.height * self.step

    def moved(self, dx: float, dy: float) -> "Window":
        """The same grid, moved by (`dx`, `dy`) image pixels."""
        return Window(self.x + dx, self.y + dy, self.step, self.width, self.height)

    def part(self, column: int, row: int, width: int, height: int) -> "Window":
        """The `width` × `height` grid pixels from (`column`, `row`) on."""
        return Window(self.x + column * self.step, self.y + row * self.step, self.step, width, height)

    def divided(self, factor: int) -> "Window":
        """The same area, with each pixel split into factor × factor."""
        step = self.step / factor
        shift = (step - self.step) / 2
        return Window(self.x + shift, self.y + shift, step, self.width * factor, self.height * factor)

    @property
    def oversampled(self) -> "Window":
        """The grid on which to sample a frame: a coarse one takes four samples a pixel, against aliasing."""
        return self.divided(2) if self.step >= 1.3 else self

    def averaged(self, samples: np.ndarray) -> np.ndarray:
        """`samples` on a finer grid over the same area, such as the `oversampled` one, averaged onto this one."""
        return cv2.resize(samples, (self.width, self.height), interpolation=cv2.INTER_AREA)

    def crop(self, frame: np.ndarray) -> np.ndarray:
        """The frame on this grid."""
        grid = self.oversampled
        return self.averaged(grid.warped(frame))

    def warped(self, frame: np.ndarray) -> np.ndarray:
        """The `frame` at this grid's points."""
        return self.sample(frame, self.matrix)

    def resized(self, frame: np.ndarray) -> np.ndarray:
        """As `warped`, by separable filters, for a window that `around` has put `within` this `frame`."""
        left, top = round(self.x - (self.step - 1) / 2), round(self.y - (self.step - 1) / 2)
        part = frame[
            top : top + math.ceil(self.height * self.step) + 1, left : left + math.ceil(self.width * self.step) + 1
        ]
        scale = max(1 / self.step, 1 / min(part.shape[:2]))
        image = cv2.resize(part, None, fx=scale, fy=scale)[: self.height, : self.width]
        return cv2.copyMakeBorder(
            image, 0, self.height - len(image), 0, self.width - image.shape[1], cv2.BORDER_REPLICATE
        )

    def resample(self, values: np.ndarray, onto: "Window", outside: float | None = None) -> np.ndarray:
        """`values` on this grid, on the grid `onto`. Beyond this grid they are `outside`, or else the nearest."""
        if onto == self:
            return values
        ratio = onto.step / self.step
        matrix = np.array([[ratio, 0, (onto.x - self.x) / self.step], [0, ratio, (onto.y - self.y) / self.step]])
        return onto.sample(values, matrix, outside)

    def sample(self, values: np.ndarray, matrix: np.ndarray, outside: float | None = None) -> np.ndarray:
        """Bilinear samples of `values` at `matrix` times each grid point. `outside` is as for `resample`."""
        return cv2.warpAffine(
            values,
            matrix,
            (self.width, self.height),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT,
            borderValue=(outside or 0,) * 4,
        )
