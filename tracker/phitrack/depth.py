"""Images of more than 8 bits, brought to 8 through a window."""

from collections.abc import Iterable

import cv2
import numpy as np

from phitrack.errors import InputError


def eight_bit(frame: np.ndarray, memory: dict[str, np.ndarray] | None = None) -> np.ndarray:
    """The frame as uint8 RGB or grey. Deeper frames all take the intensity window of the first, kept in `memory`."""
    frame = np.asarray(frame)
    if frame.ndim == 3 and frame.shape[2] in (1, 4):
        frame = frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]
    if frame.ndim not in (2, 3) or frame.shape[2:] not in ((), (3,)) or min(frame.shape[:2]) < 2:
        raise InputError(f"a frame of shape {frame.shape}: expected (rows, columns) or (rows, columns, 3)")
    if frame.dtype == np.uint8:
        return np.ascontiguousarray(frame)
    memory = {} if memory is None else memory
    if "levels" not in memory:
        memory["levels"] = np.array(intensity_window([frame]))
    return to_uint8(frame, tuple(memory["levels"].tolist()))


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
    if image.dtype not in (np.uint16, np.int16):
        image = np.fmin(np.fmax(image.astype(np.float32), low), high)  # NaN becomes the lowest.
    gain = 255 / (high - low)
    return cv2.addWeighted(image, gain, image, 0, -low * gain, dtype=cv2.CV_8U)
