"""An example as another patient, scanner and operator might have given it."""

from dataclasses import dataclass

import cv2
import numpy as np

from phitrack.networks.heart import PIXEL_MM, standardised

SIDE = 112
BACKGROUND, LEFT, WALL, RIGHT = 1, 2, 4, 8
ANY = BACKGROUND | LEFT | WALL | RIGHT

_GRID = np.stack(np.meshgrid(*[np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2] * 2), axis=-1)


@dataclass(frozen=True, eq=False)
class Example:
    """An `image` to learn from, with pixels of `pixel_mm`."""

    image: np.ndarray
    allowed: np.ndarray
    """A bit for each class that a pixel may have, so that what nobody has labelled teaches nothing."""
    pixel_mm: float
    centre: np.ndarray
    """(x, y) of the left ventricle, or of where it is in the nearest slice."""


def augmented(example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A variant of `example`, drawn with `rng`: the network's input, and the classes allowed at each pixel."""
    points = _sampling_points(example, rng)
    image = cv2.remap(example.image.astype(np.float32), points, None, cv2.INTER_CUBIC).clip(0)
    allowed = cv2.remap(example.allowed, points, None, cv2.INTER_NEAREST, borderValue=(BACKGROUND,))
    return standardised(_rescanned(image, allowed, rng)), allowed


def _sampling_points(example: Example, rng: np.random.Generator) -> np.ndarray:
    angle, scales = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(-0.2, 0.25) + rng.normal(0, 0.06, 2))
    turn = (
        np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * scales * [rng.choice([-1, 1]), 1]
    )
    # Some crops miss the heart, for the search of a whole image.
    shift = rng.normal(0, 70 if rng.random() < 0.08 else 11, 2)
    bending = cv2.resize(rng.normal(0, 1.8, (5, 5, 2)).astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    offsets = cv2.transform(_GRID + bending, np.column_stack([turn, shift]) * PIXEL_MM / example.pixel_mm)
    area = np.count_nonzero(example.allowed == LEFT)
    if area > 30 and rng.random() < 0.4:
        # The cavity shrinks or grows, and the tissue round it keeps its area, as in another phase or disease.
        before = area / np.pi
        after = before * rng.uniform(0.18, 1.25)
        squared = np.sum(offsets**2, axis=2, keepdims=True)
        offsets *= np.sqrt(1 + (before - after) / np.maximum(squared, after), dtype=np.float32)
    return offsets + example.centre.astype(np.float32)


def _rescanned(image: np.ndarray, allowed: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    def field(side: int) -> np.ndarray:
        return cv2.resize(rng.standard_normal((side, side), np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)

    u = rng.uniform
    image /= float(np.percentile(image[::3, ::3], 97)) + 1e-6
    if rng.random() < 0.4:  # Blood is brighter or darker against fat, with the sequence and with contrast agent.
        blood = cv2.GaussianBlur(((allowed == LEFT) | (allowed == RIGHT)).astype(np.float32), (0, 0), 2)
        image *= 1 + u(-0.3, 0.5) * blood * image.clip(0, 1)
    if rng.random() < 0.25 and (cavity := image[allowed == LEFT]).size:  # Contrast agent brightens the muscle.
        heart = cv2.GaussianBlur(((allowed == LEFT) | (allowed == WALL)).astype(np.float32), (0, 0), 0.8)
        image += u(0.1, 0.6) * heart * (float(np.median(cavity)) - image).clip(0)
    image = (image * np.exp(u(0, 0.3) * field(3))) ** float(np.exp(u(-0.45, 0.35)))
    blurred = cv2.GaussianBlur(image, (0, 0), u(0.5, 1.2), sigmaY=u(0.5, 1.2))
    image += u(-1, 1) * (blurred - image)
    if rng.random() < 0.15:  # Breathing and flow leave ghosts.
        image += u(0.03, 0.15) * np.roll(image, rng.integers(-40, 40, 2), (0, 1)) * (1 + 0.5 * field(20))
    image = np.abs(image + 0.08 * u(0, 1) ** 2 * field(int(rng.integers(60, SIDE + 1))))
    return np.minimum(image, u(0.85, 1.2)) if rng.random() < 0.15 else image  # An export's window may saturate.
