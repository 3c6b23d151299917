"""Images of more than 8 bits, brought to 8 through a window."""

from collections.abc import Iterable

import cv2
import numpy as np


def intensity_window(images: Iterable[np.ndarray]) -> tuple[float, float]:
    """The range that the images use. A median filter, unlike a percentile, drops hot pixels but not a small object."""
    low, high = np.inf, -np.inf
    for image in images:
        values = image if image.dtype == np.uint16 else _finite(image)
        if values is not None:
            smooth = cv2.medianBlur(values, 3)
            low, high = min(low, float(smooth.min())), max(high, float(smooth.max()))
    if low > high:
        return 0.0, 1.0
    return low, high if high > low else low + 1


def _finite(image: np.ndarray) -> np.ndarray | None:
    values = image.astype(np.float32)
    finite = np.isfinite(values)
    return np.where(finite, values, values[finite].min()) if finite.any() else None


def to_uint8(image: np.ndarray, window: tuple[float, float]) -> np.ndarray:
    low, high = window
    if image.dtype == np.uint16:  # The subtraction saturates at 0.
        return cv2.convertScaleAbs(cv2.subtract(image, (low,) * 4), alpha=255 / (high - low))  # type: ignore[call-overload]
    scaled = (image.astype(np.float32) - low) * (255 / (high - low))
    return cv2.convertScaleAbs(np.fmin(np.fmax(scaled, 0), 255))  # fmax also turns NaN into 0.
