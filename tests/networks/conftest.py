import cv2
import numpy as np
import pytest

from phitrack.networks import WeightsUnavailable
from phitrack.networks.sam2.loading import SAM2_TINY
from phitrack.networks.weights import find_weights


@pytest.fixture(scope="session")
def weights():
    try:
        return find_weights(SAM2_TINY)
    except WeightsUnavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def clip():
    """Draws frames, and their masks, in which an ellipse passes a disc of its own colour."""

    def draw(size, count=4):
        rng = np.random.default_rng(0)
        ground = cv2.resize(rng.integers(60, 140, (24, 24, 3), np.uint8), (size, size), interpolation=cv2.INTER_CUBIC)
        cv2.circle(ground, (size * 3 // 4, size // 5), size // 10, (220, 60, 40), -1)
        masks = np.zeros((count, size, size), np.uint8)
        for index, mask in enumerate(masks):
            cv2.ellipse(
                mask, ((size * (0.35 + 0.04 * index), size * 0.6), (size * 0.4, size * 0.25), 15 * index), 1, -1
            )
        return [np.where(mask[..., None], np.uint8([220, 60, 40]), ground) for mask in masks], masks > 0

    return draw
