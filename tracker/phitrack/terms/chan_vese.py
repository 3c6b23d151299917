"""The Chan-Vese region term, λ₁∬ H(φ)(I − c₁)² + λ₂∬ (1 − H(φ))(I − c₂)² (Zhao et al., equation 17)."""

import numpy as np

from phitrack.settings.papers import ChanVeseSettings
from phitrack.settings.tracking import RegionSettings
from phitrack.terms.base import View
from phitrack.terms.region import Densities


class ChanVese(Densities):
    """One mean colour for each side (Zhao et al., equation 17)."""

    def __init__(self, settings: ChanVeseSettings, adaptation: RegionSettings) -> None:
        super().__init__(adaptation.model_copy(update={"weight": settings.weight}))
        self._lambdas = settings.inside, settings.outside

    def statistics(self, view: View, weights: np.ndarray) -> np.ndarray:
        """The sum of the colours, and of the weights."""
        return np.append(weights.ravel() @ view.image.reshape(-1, 3), weights.sum()).astype(np.float32)

    def log_odds(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Unlike the paper's, the force is divided by (c₁ − c₂)², so that one weight suits any contrast."""
        c1, c2 = (sums[:3] / (sums[3] + 1e-9) for sums in (inside, outside))
        misfit_in, misfit_out = (((view.image - mean) ** 2).sum(2) for mean in (c1, c2))
        return (self._lambdas[1] * misfit_out - self._lambdas[0] * misfit_in) / (((c1 - c2) ** 2).sum() + 1)
