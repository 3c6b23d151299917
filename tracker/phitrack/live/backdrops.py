"""Hiding the background: everything but the tracked objects is blurred or replaced."""

from collections.abc import Callable, Iterable
from functools import cache

import cv2
import numpy as np

from phitrack.geometry import Outline, Window

Backdrop = Callable[[np.ndarray], np.ndarray]
"""From an RGB picture to a new one of its size, to stand behind the objects."""

BLUR_WIDTH = 80  # a picture is blurred at this width, so the cost and the look do not follow its size
FEATHER = 3.0  # pixels


def blurred(image: np.ndarray) -> np.ndarray:
    """The backdrop that is the `image` itself, out of focus."""
    height, width = image.shape[:2]
    size = BLUR_WIDTH, max(BLUR_WIDTH * height // width, 1)
    sampled = cv2.resize(image, (4 * size[0], 4 * size[1]))
    small = cv2.GaussianBlur(cv2.resize(sampled, size, interpolation=cv2.INTER_AREA), (0, 0), 1.5)
    return cv2.resize(small, (width, height))


def replaced(picture: np.ndarray) -> Backdrop:
    """A fixed picture, cropped to cover the frame. One pixel makes a plain colour."""

    @cache
    def covering(height: int, width: int) -> np.ndarray:
        scale = max(height / picture.shape[0], width / picture.shape[1])
        rows, columns = max(round(height / scale), 1), max(round(width / scale), 1)
        top, left = (picture.shape[0] - rows) // 2, (picture.shape[1] - columns) // 2
        part = _as_rgb(picture[top : top + rows, left : left + columns])
        return cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)

    return lambda image: covering(*image.shape[:2]).copy()


def composite(image: np.ndarray, outlines: Iterable[Outline], backdrop: Backdrop) -> np.ndarray:
    """The parts of `image` inside `outlines`, with soft edges, in front of the `backdrop`."""
    image = _as_rgb(image)
    shown = backdrop(image)
    for outline in outlines:
        if outline.is_empty:
            continue
        x, y, width, height = outline.box
        left, top = max(int(x - FEATHER), 0), max(int(y - FEATHER), 0)
        part = np.s_[top : max(int(y + height + FEATHER), 0), left : max(int(x + width + FEATHER), 0)]
        if shown[part].size:
            distance = outline.level_on(Window(left, top, 1, shown[part].shape[1], shown[part].shape[0]))
            alpha = np.clip(distance / FEATHER + 0.5, 0, 1)
            shown[part] = cv2.blendLinear(image[part], shown[part], alpha, 1 - alpha)
    return shown


def _as_rgb(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image
