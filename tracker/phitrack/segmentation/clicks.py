"""What clicks say without the network, and how they are made to hold."""

from collections.abc import Sequence

import cv2
import numpy as np

from phitrack.geometry import Box, Outline, Window
from phitrack.segmentation.paths import barrier_distance
from phitrack.segmentation.prompt import Click, Prompt, loosened
from phitrack.terms.images import window_image

CLICK_RADIUS = 2.0  # In grid pixels.
CLICK_FORCE = 100.0
_ONE_PIXEL = 0.71  # A wider seed could straddle an edge.
_CLEARLY_NEARER = 0.05
_JOINED = 0.4  # Of the mean barrier.
_BOX_SEARCH_PIXELS = 480**2


def click_marks(clicks: Sequence[Click], window: Window, radius: float = CLICK_RADIUS) -> np.ndarray:
    """1 near a click inside, −1 near one outside, and 0 elsewhere. Where two meet, the nearer counts, or the later."""
    marks, nearest = np.zeros(window.shape, np.float32), np.full(window.shape, radius, np.float32)
    for click in clicks:
        x, y = window.to_grid(np.array(click[:2]))
        rows, columns = (
            np.arange(max(int(at - radius), 0), min(int(at + radius) + 1, length))
            for at, length in zip((y, x), window.shape, strict=True)
        )
        near, distance = np.ix_(rows, columns), np.hypot(rows[:, None] - y, columns - x).astype(np.float32)
        marks[near] = np.where(distance <= nearest[near], 1 if click.inside else -1, marks[near])
        nearest[near] = np.minimum(nearest[near], distance)
    return marks


def with_clicks(values: np.ndarray, marks: np.ndarray, strength: float = CLICK_FORCE) -> np.ndarray:
    """Log-odds that the clicks overrule."""
    return np.where(marks, strength * marks, values)


def click_odds(colour: np.ndarray, window: Window, clicks: Sequence[Click], background: np.ndarray) -> np.ndarray:
    """From −1 to 1: whether weaker edges part each pixel from the clicks inside than from all that is outside."""
    colour, marks = cv2.medianBlur(colour, 3), click_marks(clicks, window, _ONE_PIXEL)
    if not (marks > 0).any():  # Only a box says what is inside, so the clicks speak only against what joins them.
        distance = barrier_distance(colour, marks < 0)
        return -np.exp(-((distance / (_JOINED * distance.mean() + 1e-3)) ** 2))
    seeds = (marks > 0, (marks < 0) | background & (marks <= 0))
    to_inside, to_outside = (barrier_distance(colour, each) for each in seeds)
    return (to_outside - to_inside) / (to_outside + to_inside + 1e-3)


def box_from_clicks(image: np.ndarray, prompt: Prompt, denoise: bool) -> Box:
    """A loose box round what joins the clicks inside more easily than it joins those outside or the image's rim."""
    window = Window.around((0, 0, image.shape[1], image.shape[0]), 0, _BOX_SEARCH_PIXELS, image.shape)
    lab = cv2.cvtColor(window_image(image, window, denoise), cv2.COLOR_RGB2LAB).astype(np.float32)
    marks, rim = click_marks(prompt.clicks, window, _ONE_PIXEL), np.ones(window.shape, bool)
    rim[1:-1, 1:-1] = False
    parts = cv2.connectedComponents((click_odds(lab, window, prompt.clicks, rim) > _CLEARLY_NEARER).view(np.uint8))[1]
    region = np.isin(parts, parts[marks > 0]) & (parts > 0)
    boxes = [Outline(window, region - np.float32(0.5)).box] if region.any() else []
    return loosened(boxes + prompt.pixels, image.shape)
