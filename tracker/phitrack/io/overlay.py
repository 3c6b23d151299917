"""Outlines and their labels, drawn on a frame."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from phitrack.geometry import Outline
from phitrack.io.captions import draw_captions
from phitrack.io.paint import Colour

# Apart from each other, from the white of a projection, and from the red, amber and grey of the editor's statuses.
COLOURS: tuple[Colour, ...] = (
    *((0, 195, 255), (255, 90, 225), (90, 240, 60), (240, 240, 0), (180, 0, 255), (0, 255, 240)),
    *((255, 120, 30), (75, 105, 225), (255, 180, 165), (0, 135, 105), (195, 195, 255), (150, 150, 0)),
    *((225, 0, 150), (225, 225, 165), (0, 165, 30), (180, 105, 0), (0, 135, 165), (255, 180, 225)),
    *((120, 195, 150), (165, 105, 135), (0, 180, 180), (45, 150, 255), (180, 135, 255), (60, 255, 180)),
)
PROJECTION: Colour = (255, 255, 255)
SMALL_OBJECT = 120
"""In line widths. A smaller object gets a thin contour and no projection, or the lines would cover it."""
_SUBPIXEL_BITS = 4


class Style(NamedTuple):
    """The `name` and the `colour` with which an object is shown."""

    name: str
    colour: Colour


def colour_of(label: int) -> Colour:
    """The colour of the object `label`, unless its user has chosen one."""
    return COLOURS[(label - 1) % len(COLOURS)]


def style_of(label: int, styles: Mapping[int, Style] | None = None) -> Style:
    """The entry of `styles` for the object `label`, or else its number in its own colour."""
    return (styles or {}).get(label) or Style(str(label), colour_of(label))


def canvas_of(image: np.ndarray) -> np.ndarray:
    """An RGB copy of `image` to draw on."""
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image.copy()


def is_small(outline: Outline, shape: tuple[int, ...]) -> bool:
    """Whether `outline`, in a frame of `shape`, has room for one thin line only."""
    return max(outline.box[2:]) < SMALL_OBJECT * _line_width(shape)


def draw_contours(
    canvas: np.ndarray, contours: Iterable[np.ndarray], colour: Colour, thickness: int = 1, closed: bool = True
) -> None:
    """Draw `contours` of (x, y) points on `canvas`, to a fraction of a pixel, in this `colour` and `thickness`.

    If they are `closed`, the last point of each joins its first.
    """
    lines = [np.rint(contour * 2**_SUBPIXEL_BITS).astype(np.int32) for contour in contours]
    if thickness > 1:  # OpenCV draws a thick line's every segment and joint as a polygon of its own.
        lines = [cv2.approxPolyDP(line, 0.4 * 2**_SUBPIXEL_BITS, closed) for line in lines]
    cv2.polylines(canvas, lines, closed, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def draw_overlay(
    image: np.ndarray,
    outlines: Mapping[int, Outline],
    projections: Mapping[int, Sequence[np.ndarray]] | None = None,
    styles: Mapping[int, Style] | None = None,
) -> np.ndarray:
    """An RGB copy of `image` with the `outlines` of the objects, by label.

    `projections` are the contours of each object's shape model. They are drawn in white, and only on the object.
    `styles` replace the objects' numbers and colours. A single object without a style gets no caption.
    """
    canvas, width = canvas_of(image), _line_width(image.shape)
    shown = {label: outline for label, outline in outlines.items() if not outline.is_empty}
    for label, contours in (projections or {}).items():
        if label in shown:
            draw_contours(canvas, _parts_on(shown[label], contours, 2 * width), PROJECTION, width, closed=False)
    for label, outline in shown.items():
        thickness = width + (not is_small(outline, image.shape))
        draw_contours(canvas, outline.contours(), style_of(label, styles).colour, thickness)
    captions = [style_of(label, styles) for label in shown]
    if len(outlines) > 1 or any(caption.name != str(label) for label, caption in zip(shown, captions, strict=True)):
        draw_captions(canvas, [outline.box for outline in shown.values()], captions, 4 + 8 * width)
    return canvas


def _line_width(shape: tuple[int, ...]) -> int:
    return max(1, round(min(shape[:2]) / 480))


def _parts_on(outline: Outline, contours: Sequence[np.ndarray], margin: float) -> list[np.ndarray]:
    """The stretches of closed contours that lie inside the outline, or within `margin` pixels of it."""
    parts, window = [], outline.window
    for contour in contours:
        points = np.concatenate([contour, contour[:1]])
        grid = window.to_grid(points).astype(np.float32)[None]
        phi = cv2.remap(outline.phi, grid, None, cv2.INTER_LINEAR, borderValue=(-1e3,))[0]
        changes = np.flatnonzero(np.diff(phi * window.step > -margin, prepend=False, append=False))
        parts += [points[first:stop] for first, stop in changes.reshape(-1, 2) if stop - first > 1]
    return parts
