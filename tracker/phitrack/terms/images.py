"""A frame on a window, as the data terms expect it: RGB, and free of noise, which is estimated from each frame."""

from collections.abc import Callable

import cv2
import numpy as np

from phitrack.geometry import Window

Gain = tuple[float, ...]
"""A factor each for red, green and blue."""
UNCHANGED: Gain = (1.0, 1.0, 1.0)

_PROBE = 64
_GRAINY = 10
"""Grey levels of noise that the densities bear unaided, and that fine texture can mimic."""
_NOISY = 0.03


def window_image(frame: np.ndarray, window: Window, denoise: bool = True) -> np.ndarray:
    """The uint8 `frame` on the `window`, with its noise repaired if `denoise`."""
    return window_images(frame, window, denoise)[0]


def window_images(
    frame: np.ndarray, window: Window, denoise: bool, sample: Callable[[Window, np.ndarray], np.ndarray] = Window.warped
) -> tuple[np.ndarray, np.ndarray | None]:
    """As `window_image`, and also on a grid twice as fine where the frame has the pixels. `sample` takes them."""
    grid, probe = window.oversampled, _probe(frame, window) if denoise else None
    if impulses := probe is not None and has_impulses(probe):
        # Repair comes before shrinking, which would smear the noise into everything.
        step = max(int(window.step / 2), 1)
        left, top = max(int(window.x - window.step), 0), max(int(window.y - window.step), 0)
        right, bottom = (window.to_image(np.array([window.width, window.height])) + 2).astype(int).tolist()
        frame = repair_impulses(np.ascontiguousarray(frame[top:bottom:step, left:right:step]))
        grid = Window((grid.x - left) / step, (grid.y - top) / step, grid.step / step, grid.width, grid.height)
    image = grid.warped(frame) if impulses else sample(grid, frame)
    if probe is not None and not impulses and (excess := grain(probe) - _GRAINY) > 0:
        # The blur is in grid pixels where the grid is the coarser, as its samples are then independent.
        image = cv2.GaussianBlur(image, (0, 0), min(0.5 + 0.04 * excess, 2) / min(grid.step, 1))
    image = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    return (image, None) if grid.shape == window.shape else (window.averaged(image), image)


def exposed(image: np.ndarray, gain: Gain) -> np.ndarray:
    """The `image` with each channel multiplied by its `gain`."""
    return image if gain == UNCHANGED else cv2.transform(image, np.diag(gain))


def _probe(frame: np.ndarray, window: Window) -> np.ndarray:
    """The pixels at the window's centre, from which the noise is judged."""
    x, y = (window.to_image(np.array([window.width, window.height]) / 2) - _PROBE / 2).astype(int).tolist()
    return np.ascontiguousarray(frame[max(y, 0) : max(y + _PROBE, 0), max(x, 0) : max(x + _PROBE, 0)])


def grain(patch: np.ndarray) -> float:
    """The standard deviation of Gaussian noise, from the median of the finest diagonal differences (Donoho)."""
    if min(patch.shape[:2]) < 8:
        return 0.0
    values = np.atleast_3d(patch)[: patch.shape[0] & ~1, : patch.shape[1] & ~1, 0].astype(np.int16)
    diagonal = np.abs(values[::2, ::2] - values[1::2, ::2] - values[::2, 1::2] + values[1::2, 1::2]).ravel()
    return float(np.partition(diagonal, len(diagonal) // 2)[len(diagonal) // 2]) / (2 * 0.6745)


def has_impulses(patch: np.ndarray) -> bool:
    """Whether many pixels are near black or white, and far from their neighbours' median."""
    # Impulses come in both kinds, which few clean patches have.
    if min(np.count_nonzero(patch < 16), np.count_nonzero(patch > 239)) <= _NOISY * patch.size / 8:
        return False
    apart = cv2.absdiff(patch, cv2.medianBlur(patch, 3)) > 60
    return bool(np.count_nonzero(apart & ((patch < 16) | (patch > 239))) > _NOISY * patch.size)


def repair_impulses(image: np.ndarray) -> np.ndarray:
    """Replace near-black and near-white pixels by the mean of their other neighbours, or by the median if few."""
    grey = image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    sound = cv2.inRange(grey, np.array(4), np.array(251))
    weight = cv2.GaussianBlur(sound, (5, 5), 0.9).astype(np.float32)
    total = cv2.GaussianBlur(cv2.copyTo(image, sound).astype(np.float32), (5, 5), 0.9)
    filled = cv2.convertScaleAbs(total * (255 / np.maximum(weight, 1))[(..., None) if image.ndim == 3 else ...])
    filled = cv2.copyTo(cv2.medianBlur(image, 5), (weight < 20).view(np.uint8), filled)
    return cv2.copyTo(image, sound, filled)
