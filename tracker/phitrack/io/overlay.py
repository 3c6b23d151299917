"""Outlines drawn on a frame."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from phitrack.geometry import Outline

Colour = tuple[int, int, int]

# Bright, and apart from each other and from the white of a projection.
COLOURS: tuple[Colour, ...] = (
    *((255, 56, 56), (0, 194, 255), (255, 196, 0), (203, 96, 255), (40, 220, 110), (255, 128, 31)),
    *((255, 110, 199), (82, 112, 255), (0, 212, 187), (176, 220, 40), (190, 130, 80), (150, 170, 200)),
)
PROJECTION: Colour = (255, 255, 255)
_SUBPIXEL_BITS = 4


def colour_of(label: int) -> Colour:
    return COLOURS[(label - 1) % len(COLOURS)]


def canvas_of(image: np.ndarray) -> np.ndarray:
    """An RGB copy to draw on."""
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image.copy()


def draw_contours(canvas: np.ndarray, contours: Iterable[np.ndarray], colour: Colour, thickness: int = 1) -> None:
    """Draw closed (x, y) lines in place, to a fraction of a pixel."""
    lines = [np.rint(contour * 2**_SUBPIXEL_BITS).astype(np.int32) for contour in contours]
    if thickness > 1:  # OpenCV draws a thick line's every segment and joint as a polygon of its own.
        lines = [cv2.approxPolyDP(line, 0.4 * 2**_SUBPIXEL_BITS, True) for line in lines]
    cv2.polylines(canvas, lines, True, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def draw_overlay(image: np.ndarray, outlines: Mapping[int, Outline], projections: Iterable[Outline] = ()) -> np.ndarray:
    """An RGB copy with each object's contour in its colour, over the thin white contour of its projection."""
    canvas = canvas_of(image)
    thickness = max(1, round(min(image.shape[:2]) / 480))
    for projection in projections:
        draw_contours(canvas, projection.contours(), PROJECTION, thickness)
    for label, outline in outlines.items():
        small = max(outline.box[2:]) < 120 * thickness
        draw_contours(canvas, outline.contours(), colour_of(label), thickness + (not small))
        if len(outlines) > 1 and not outline.is_empty:
            x, y, width, _ = outline.box
            corner = (round(x + width / 2) - 4 * thickness, max(round(y) - 4 * thickness, 12 * thickness))
            font = (cv2.FONT_HERSHEY_SIMPLEX, 0.45 * thickness)
            cv2.putText(canvas, str(label), corner, *font, colour_of(label), thickness, cv2.LINE_AA)
    return canvas
