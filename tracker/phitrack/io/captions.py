"""The names of objects, written beside them where they hide nothing."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from phitrack.geometry import Box
from phitrack.io.paint import Colour

MAX_HIDDEN = 0.05
"""The share of an object's box that a caption may cover. A caption that finds no such place is left out."""
MAX_LETTERS = 24
_GAP = 2
# Where a caption may go, best first: the point of the box that it touches, from 0 to 1 across and down, and its side.
_ANCHORS = np.array([(0.5, 0), (0.5, 1), (1, 0.5), (0, 0.5), (1, 0), (0, 0), (1, 1), (0, 1)])
_SIDES = 2 * _ANCHORS - 1


def draw_captions(canvas: np.ndarray, boxes: Sequence[Box], captions: Sequence[tuple[str, Colour]], size: int) -> None:
    """Write each of `captions`, a text and its colour, on `canvas` beside the one of `boxes` that it names.

    `size` is the height of the font in pixels.
    """
    if not captions:
        return
    letterings = [_lettering(text, colour, size) for text, colour in captions]
    objects, limit = np.array(boxes, float)[:, None], np.array(canvas.shape[1::-1])
    extents = np.array([cover.shape[::-1] for _, cover, _ in letterings])[:, None]
    corners = objects[..., :2] + _ANCHORS * objects[..., 2:] + _SIDES * (extents / 2 + _GAP) - extents / 2
    corners = np.minimum(np.maximum(np.rint(corners), 0), limit - extents)  # [caption, place, (x, y)]
    hidden = _hidden_shares(corners, extents, objects[:, 0, :2], objects[:, 0, 2:])
    hidden[(corners < 0).any(2)] = 1  # The caption is larger than the frame.
    written: list[tuple[int, int, int, int]] = []
    for (ink, cover, rest), places, shares in zip(
        letterings, corners.astype(int).tolist(), hidden.tolist(), strict=True
    ):
        height, width = cover.shape
        for share, (left, top) in sorted(zip(shares, places, strict=True), key=lambda place: place[0]):
            clashes = (
                x < left + width and left < right and y < top + height and top < bottom
                for x, y, right, bottom in written
            )
            if share <= MAX_HIDDEN and not any(clashes):
                written.append((left, top, left + width, top + height))
                ground = canvas[top : top + height, left : left + width]
                ground[:] = cv2.blendLinear(ink, ground, cover, rest)
                break


def _hidden_shares(corners: np.ndarray, extents: np.ndarray, origins: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each caption in each place, the largest share that it covers of any object's box."""
    low, high = corners[..., None], (corners + extents)[..., None]
    shares = np.maximum(np.minimum(high, (origins + sizes).T) - np.maximum(low, origins.T), 0) / sizes.T
    return (shares[:, :, 0] * shares[:, :, 1]).max(axis=2)


@lru_cache(1024)
def _lettering(text: str, colour: Colour, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The text with a dark rim: its RGB pixels, the share of each that it covers, and the share that it leaves."""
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
    cover = pixels[..., 3] / np.float32(255)
    return pixels[..., :3].copy(), cover, 1 - cover
