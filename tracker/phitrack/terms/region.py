"""The region half of the geodesic active region: log p_in(I) − log p_out(I) (Rousson et al., section 5.2)."""

import cv2
import numpy as np

from phitrack.motion.flow import CLEARANCE
from phitrack.settings.tracking import RegionSettings
from phitrack.terms import bins as binning
from phitrack.terms.base import Evidence, Term, View

_BACKGROUND_RATE = 0.3
_BACKGROUND_ANCHOR = 0.2
"""The keyframe's share in the background's density, so that a leak cannot make the background forget a colour."""
_FLOOR, _CERTAIN = 3e-4, 4


class Densities(Term):
    """The object's density stays anchored to the keyframes; the background's follows the scene."""

    def __init__(self, settings: RegionSettings) -> None:
        super().__init__()
        self.settings = settings

    def statistics(self, view: View, weights: np.ndarray) -> np.ndarray:
        """Weighted sums over the pixels, per pixel of the object, which can be averaged from frame to frame."""
        raise NotImplementedError

    def log_odds(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """For each pixel of the `view`, from the `statistics` of the `inside` and the `outside`."""
        raise NotImplementedError

    def learn(self, view: View, inside: np.ndarray, outside: np.ndarray, keyframe: bool) -> None:
        """Blend in the statistics of the `view`'s pixels `inside` and `outside`; a `keyframe`'s also anchor."""
        memory = self.memory
        within, without = self.statistics(view, inside), self.statistics(view, outside)
        if keyframe or not memory:
            memory["keyframes"] = count = memory.get("keyframes", np.array(0)) + 1
            anchor = memory.get("anchor", within)
            memory |= {
                "anchor": _blend(anchor, within, 1 / min(int(count), 3)),
                "inside": within,
                "outside": without,
                "around": without,
            }
        else:
            memory["inside"] = _blend(memory["inside"], within, self.settings.rate)
            memory["outside"] = _blend(memory["outside"], without, _BACKGROUND_RATE)

    def evidence(self, view: View) -> Evidence:
        """The weighted log-odds of each pixel of the `view`."""
        memory = self.memory
        inside, outside = _blend(memory["inside"], memory["anchor"], self.settings.anchor), memory["outside"].copy()
        if view.lately is not None:
            # What lies well clear of the warm start is background already: it is known before the object reaches it.
            clear = ((view.phi < -CLEARANCE) & (view.presence < 0.1)).astype(np.float32)
            outside = _blend(outside, self.statistics(view, clear), 0.5)
        outside = _blend(outside, memory["around"], _BACKGROUND_ANCHOR)
        return Evidence(self.log_odds(view, inside, outside) * np.float32(self.settings.weight))


def _blend(old: np.ndarray, new: np.ndarray, share: float) -> np.ndarray:
    return cv2.addWeighted(old, 1 - share, new, share, 0).reshape(old.shape)


def _area(view: View) -> float:
    return max(cv2.sumElems(view.presence)[0], 20.0)


class Histograms(Densities):
    """Non-parametric densities: of colour, and of colour by place on the object."""

    _binned: tuple[np.ndarray, np.ndarray] | None = None

    def bins(self, view: View) -> np.ndarray:
        """Each pixel's bins, which are worked out once for a `view`."""
        if self._binned is None or self._binned[0] is not view.image:
            self._binned = view.image, binning.bins_of(view.colours, view.presence)
        return self._binned[1]

    def statistics(self, view: View, weights: np.ndarray) -> np.ndarray:
        """The counts in each bin."""
        return binning.count(self.bins(view), weights, 1 / _area(view))

    def log_odds(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Looked up in a table of the bins."""
        table = np.log((binning.spread(inside) + _FLOOR) / (binning.spread(outside) + _FLOOR))
        return binning.look_up(self.bins(view), table.clip(-_CERTAIN, _CERTAIN)).reshape(view.window.shape)


class Gaussians(Densities):
    """A Gaussian of full covariance for each side."""

    def statistics(self, view: View, weights: np.ndarray) -> np.ndarray:
        """The moments of colour, up to the second."""
        pixels = np.column_stack((view.image.reshape(-1, 3), np.ones(weights.size)))
        return (pixels.T * weights.ravel()) @ pixels / _area(view)

    def log_odds(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """The difference of the two Gaussians' costs."""
        costs = [_gaussian_cost(view.image.reshape(-1, 3), sums) for sums in (inside, outside)]
        return (costs[1] - costs[0]).clip(-_CERTAIN, _CERTAIN).astype(np.float32).reshape(view.window.shape)


def _gaussian_cost(pixels: np.ndarray, sums: np.ndarray) -> np.ndarray:
    moments = sums / (sums[3, 3] + 1e-9)
    mean = moments[3, :3]
    covariance = moments[:3, :3] - np.outer(mean, mean) + 9 * np.eye(3)
    centred = pixels - mean
    distance = np.einsum("ij,ij->i", centred @ np.linalg.inv(covariance), centred)
    return (distance + np.log(np.linalg.det(covariance))) / 2
