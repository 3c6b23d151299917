"""The names of objects, written beside them where they hide nothing."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from phitrack.geometry import Box

MAX_HIDDEN = 0.05
"""The share of an object's box that a caption may cover. A caption that finds no such place is left out."""
MAX_LETTERS = 24
_GAP = 2
# Where a caption may go, best first: the point of the box that it touches, from 0 to 1 across and down, and its side.
_ANCHORS = np.array([(0.5, 0), (0.5, 1), (1, 0.5), (0, 0.5), (1, 0), (0, 0), (1, 1), (0, 1)])
_SIDES = 2 * _ANCHORS - 1


def draw_captions(
    canvas: np.ndarray, boxes: Sequence[Box], captions: Sequence[tuple[str, tuple[int, int, int]]], size: int
) -> None:
    """Write each of `captions`, a text and its colour, on `canvas` beside the one of `boxes` that it names.

    `size` is the height of the font in pixels.
    """
    objects = np.array(boxes, float).reshape(-1, 4)
    taken = np.hstack([objects[:, :2], objects[:, :2] + objects[:, 2:]])
    limit = np.array(canvas.shape[1::-1])
    for box, (text, colour) in zip(objects, captions, strict=True):
        ink, cover = _lettering(text, colour, size)
        extent = np.array(cover.shape[::-1])
        if (extent > limit).any():
            continue
        corners = box[:2] + _ANCHORS * box[2:] + _SIDES * (extent / 2 + _GAP) - extent / 2
        corners = np.minimum(np.maximum(np.rint(corners), 0), limit - extent)
        hidden = _hidden_shares(corners, extent, taken)
        if hidden.min() <= MAX_HIDDEN:
            corner = corners[hidden.argmin()]
            taken = np.vstack([taken, [*corner, *(corner + extent)]])
            left, top = corner.astype(int)
            place = canvas[top : top + extent[1], left : left + extent[0]]
            place[:] = cv2.blendLinear(ink, place, cover, 1 - cover)


def _hidden_shares(corners: np.ndarray, extent: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """For a caption at each corner, the largest share that it covers of a box (left, top, right, bottom)."""
    sides = np.minimum(corners[:, None] + extent, taken[:, 2:]) - np.maximum(corners[:, None], taken[:, :2])
    shares = np.maximum(sides, 0) / (taken[:, 2:] - taken[:, :2])
    return (shares[..., 0] * shares[..., 1]).max(axis=1)


@lru_cache(1024)
def _lettering(text: str, colour: tuple[int, int, int], size: int) -> tuple[np.ndarray, np.ndarray]:
    """The text with a dark rim, so that it shows on any ground: its RGB pixels, and how much of each it covers."""
    text = " ".join(text.split())
    text = text if len(text) <= MAX_LETTERS else f"{text[: MAX_LETTERS - 1]}…"
    # Pillow's own font has few letters, and importing matplotlib only for the path of its font would be slow.
    package = find_spec("matplotlib")
    assert package and package.origin
    font = ImageFont.truetype(Path(package.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans-Bold.ttf", size)
    left, top, right, bottom = map(int, font.getbbox(text, stroke_width=1))
    picture = Image.new("RGBA", (max(right - left, 1), max(bottom - top, 1)))
    ImageDraw.Draw(picture).text((-left, -top), text, colour, font, stroke_width=1, stroke_fill=(0, 0, 0, 200))
    pixels = np.asarray(picture)
    return pixels[..., :3].copy(), pixels[..., 3] / np.float32(255)
