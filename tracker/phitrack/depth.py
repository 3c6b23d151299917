"""Arrays of any type, brought to the depth that the tracker works at: 8 bits for a frame, and one for a mask."""

from collections.abc import Iterable

import cv2
import numpy as np

from phitrack.errors import InputError


def eight_bit(frame: np.ndarray, memory: dict[str, np.ndarray] | None = None) -> np.ndarray:
    """The frame as uint8 RGB or grey. `memory` keeps the first frame's type and intensity window for the others."""
    frame = np.asarray(frame)
    if frame.ndim == 3 and frame.shape[2] in (1, 4):
        frame = frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]
    if frame.ndim not in (2, 3) or frame.shape[2:] not in ((), (3,)) or min(frame.shape[:2]) < 2:
        raise InputError(f"a frame of shape {frame.shape}: expected (rows, columns) or (rows, columns, 3)")
    memory, kind = {} if memory is None else memory, type_of(frame)
    if kind != (first := str(memory.setdefault("frame_type", np.array(kind)))):
        raise InputError(f"a frame is {kind}, but the first was {first}; give every frame of a clip the same type")
    if frame.dtype == np.uint8:
        return np.ascontiguousarray(frame)
    if "levels" not in memory:
        memory["levels"] = np.array(intensity_window([frame]))
    return to_uint8(frame, tuple(memory["levels"].tolist()))


def type_of(image: np.ndarray) -> str:
    """A name for the channels of `image` and the scale of its values."""
    return f"{'grey' if image.ndim == 2 else 'RGB'} {'float' if image.dtype.kind == 'f' else image.dtype.name}"


def binary(mask: np.ndarray) -> np.ndarray:
    """The object in `mask`: where labels are not 0, logits are positive, and probabilities or greys are past half."""
    mask = np.asarray(mask)
    if mask.dtype == bool or not mask.size:
        return mask.astype(bool, copy=False)
    values = np.nan_to_num(mask.astype(np.float32), copy=False)
    low, high = float(values.min()), float(values.max())
    # Resampling leaves a few negative values round a mask whose background is still 0.
    if high <= 0 or (low < -1e-3 and np.count_nonzero(values < 0) > np.count_nonzero(values == 0)):
        return values > 0
    if low == 0 and np.array_equal(marked := values > 0, values == high):
        return marked
    if high > 1.5 and (0 < low < high or (high >= 64 and is_soft(values))):
        return values > (low + high) / 2
    return values >= 0.5


def is_soft(pixels: np.ndarray) -> bool:
    """Whether edges in `pixels` are blended. At hard ones, few pixels lie between their neighbours in value."""
    neighbours = np.ones((3, 3), np.uint8)
    low, high = cv2.erode(pixels, neighbours), cv2.dilate(pixels, neighbours)
    return bool(np.count_nonzero((low < pixels) & (pixels < high)) > 0.05 * np.count_nonzero(low < high))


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
    """`image` with the two values of `window` brought to 0 and 255."""
    low, high = window
    if image.dtype not in (np.uint16, np.int16):
        image = np.fmin(np.fmax(image.astype(np.float32), low), high)  # NaN becomes the lowest.
    gain = 255 / (high - low)
    return cv2.addWeighted(image, gain, image, 0, -low * gain, dtype=cv2.CV_8U)
