"""The boundary half of the geodesic active region (Rousson et al., section 5.2)."""

import cv2
import numpy as np

_CHANNEL_SUM = np.ones((1, 3), np.float32)


def edge_weight(image: np.ndarray, strength: float) -> np.ndarray:
    """g = 1/(1 + strength·|∇I|²/mean|∇I|²), over all channels, so that it does not depend on exposure.

    The differences are forward ones, as the solver's are.
    """
    padded = cv2.copyMakeBorder(image, 0, 1, 0, 1, cv2.BORDER_REPLICATE)
    dx, dy = (cv2.absdiff(other, image).astype(np.float32) for other in (padded[:-1, 1:], padded[1:, :-1]))
    contrast = cv2.transform(dx * dx + dy * dy, _CHANNEL_SUM)
    return 1 / (1 + contrast * np.float32(strength / (cv2.mean(contrast)[0] + 1)))
