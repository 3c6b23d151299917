"""The Chan-Vese region term, λ₁∬ H(φ)(I − c₁)² + λ₂∬ (1 − H(φ))(I − c₂)² (Zhao et al., equation 17)."""

import numpy as np

from phitrack.settings.papers import ChanVeseSettings
from phitrack.settings.tracking import RegionSettings
from phitrack.terms.base import View
from phitrack.terms.region import Densities


class ChanVese(Densities):
    def __init__(self, settings: ChanVeseSettings, adaptation: RegionSettings) -> None:
        super().__init__(adaptation.model_copy(update={"weight": settings.weight}))
        self._lambdas = settings.inside, settings.outside

    def statistics(self, view: View, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """c₁ and c₂."""
        pixels = view.image.reshape(-1, 3)
        return np.array([side.ravel() @ pixels / (side.sum() + 1e-6) for side in (inside, outside)], np.float32)

    def log_odds(self, view: View, statistics: np.ndarray) -> np.ndarray:
        """Unlike the paper's, the force is divided by (c₁ − c₂)², so that one weight suits any contrast."""
        misfit_in, misfit_out = (((view.image - mean) ** 2).sum(2) for mean in statistics)
        contrast = ((statistics[0] - statistics[1]) ** 2).sum() + 1
        return (self._lambdas[1] * misfit_out - self._lambdas[0] * misfit_in) / contrast
