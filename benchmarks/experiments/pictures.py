"""What an experiment shows: a picture of titled panels."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from phitrack.geometry import Outline, Window
from phitrack.pipeline.still import panel


def titled(
    title: str, image: np.ndarray, outline: Outline, projection: Outline | None = None, window: Window | None = None
) -> np.ndarray:
    """A contour in yellow over its projection in white, under a title."""
    picture = panel(image, window or Window(0, 0, 1, *image.shape[1::-1]), outline, projection)
    picture = cv2.copyMakeBorder(picture, 20, 2, 0, 2, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return cv2.putText(picture, title, (2, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA)


def save_picture(path: Path, rows: list[list[np.ndarray]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.vstack([np.hstack(row) for row in rows])).save(path, quality=82)
