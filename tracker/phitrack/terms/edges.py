"""The geodesic active contour term, ∬ δ(φ) g(|∇I|) |∇φ| (Rousson et al., section 5.1; Zhao et al., equation 16)."""

import cv2
import numpy as np

from phitrack.settings.papers import EdgeSettings
from phitrack.terms.base import Evidence, Term, View
from phitrack.terms.boundary import edge_weight


class Edges(Term):
    """The solver shortens the contour in the metric g, which draws it to edges. The balloon brings it near them."""

    def __init__(self, settings: EdgeSettings) -> None:
        super().__init__()
        self._settings = settings

    def evidence(self, view: View) -> Evidence:
        """g in the window of `view`, and the balloon's force."""
        image = view.image
        if self._settings.sigma:
            image = cv2.GaussianBlur(image.astype(np.float32), (0, 0), self._settings.sigma)
        g = edge_weight(image, self._settings.weight)
        return Evidence(self._settings.balloon * g, g)
