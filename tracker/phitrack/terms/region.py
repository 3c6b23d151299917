"""The region half of the geodesic active region: log p_in(I) − log p_out(I) (Rousson et al., section 5.2)."""

import cv2
import numpy as np

from phitrack.settings.tracking import RegionSettings
from phitrack.terms.base import Evidence, Term, View

_BINS = 16


class Densities(Term):
    """Statistics that follow the recent frames but stay anchored to the keyframes."""

    def __init__(self, settings: RegionSettings) -> None:
        super().__init__()
        self.settings = settings

    def statistics(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Sums over the pixels, inside and outside, that can be averaged from frame to frame."""
        raise NotImplementedError

    def log_odds(self, view: View, statistics: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        memory, seen = self.memory, self.statistics(view, inside, outside)
        if keyframe or not memory:
            memory["keyframes"] = count = memory.get("keyframes", np.array(0)) + 1
            anchor = memory.get("anchor", seen)
            memory["anchor"], memory["recent"] = anchor + (seen - anchor) / min(int(count), 3), seen
        else:
            memory["recent"] = memory["recent"] + self.settings.rate * (seen - memory["recent"])

    def evidence(self, view: View) -> Evidence:
        share = self.settings.anchor
        statistics = share * self.memory["anchor"] + (1 - share) * self.memory["recent"]
        return Evidence(self.log_odds(view, statistics) * np.float32(self.settings.weight))


class Histograms(Densities):
    """Non-parametric densities."""

    def statistics(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        bins = _bins(view.image).ravel()
        counts = [np.bincount(bins, side.ravel(), _BINS**3) / (side.sum() + 1) for side in (inside, outside)]
        return np.array(counts, np.float32)

    def log_odds(self, view: View, statistics: np.ndarray) -> np.ndarray:
        return np.log((statistics[0] + 1e-4) / (statistics[1] + 1e-4)).clip(-4, 4)[_bins(view.image)]


def _bins(image: np.ndarray) -> np.ndarray:
    return cv2.transform((image >> 4).astype(np.uint16), np.array([[_BINS**2, _BINS, 1]]))


class Gaussians(Densities):
    """A Gaussian of full covariance for each side."""

    def statistics(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        pixels = np.column_stack((view.image.reshape(-1, 3), np.ones(inside.size)))
        return np.array([(pixels.T * side.ravel()) @ pixels / (side.sum() + 1e-6) for side in (inside, outside)])

    def log_odds(self, view: View, statistics: np.ndarray) -> np.ndarray:
        pixels, costs = view.image.reshape(-1, 3), []
        for moments in statistics / (statistics[:, 3:, 3:] + 1e-9):
            mean = moments[3, :3]
            covariance = moments[:3, :3] - np.outer(mean, mean) + 9 * np.eye(3)
            centred = pixels - mean
            distance = np.einsum("ij,ij->i", centred @ np.linalg.inv(covariance), centred)
            costs.append((distance + np.log(np.linalg.det(covariance))) / 2)
        return (costs[1] - costs[0]).clip(-4, 4).astype(np.float32).reshape(view.window.shape)
