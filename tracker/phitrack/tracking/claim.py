"""A frame solved for one object, before other objects have had their say."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phitrack.geometry import Outline, Pose, redistance
from phitrack.settings import Settings
from phitrack.shape.alignment import Moments
from phitrack.solver import Prior, Solution
from phitrack.terms import View

_NEAR = 4.0
"""A bid falls by a factor of e over this many model pixels."""
_ASTRAY = 2
"""A fit this many times worse than usual has a pose that a step cannot mend, and starts again from the moments."""


@dataclass(frozen=True)
class Claim:
    time: float
    view: View
    """Its φ is the solution's."""
    solution: Solution
    prior: Prior
    """As it was before the solver ran."""
    predicted: Pose | None
    covered: np.ndarray | None = None
    """The pixels that other objects have won."""

    @cached_property
    def seen(self) -> Outline:
        return Outline(self.view.window, self.view.phi)

    @cached_property
    def bid(self) -> Outline:
        """Positive where the object claims a pixel. Look-alikes tie on odds, so where each was lately decides."""
        unit, odds = self.prior.pose.scale / self.view.window.step, self.solution.odds
        nearness = np.exp((redistance(self.view.presence - 0.5) / (_NEAR * unit)).clip(-20, 1))
        return Outline(self.view.window, np.sign(odds) * np.sqrt(np.abs(odds)) * nearness)

    def fitted(self, usual_error: float, settings: Settings) -> Prior:
        """The prior, fitted to what is seen."""
        window, phi = self.view.window, self.view.phi
        prior = self.solution.prior or self.prior.refitted(window, phi, settings, steps=1)
        if prior.error <= _ASTRAY * (usual_error + 0.3):
            return prior
        mean = Moments.of(Outline(prior.model.grid, prior.model.mean))
        pose = Moments.of(self.seen).pose(mean, prior.pose.angle_deg, prior.pose.mirrored)
        return min(prior, replace(self.prior, pose=pose).refitted(window, phi, settings), key=lambda each: each.error)

    def against(self, bids: list[Outline]) -> "Claim":
        """Each pixel goes to the highest bid."""
        rival = np.zeros_like(self.view.phi)
        for bid in bids:
            np.maximum(rival, bid.window.resample(bid.phi, self.view.window, outside=-1), out=rival)
        if not (bids and rival.any()):
            return self
        own, odds = np.maximum(self.bid.phi, 0), self.solution.odds
        odds = np.where(own > 0, odds * (own - rival) / (own + rival + 1e-20), odds)
        solution = replace(self.solution, phi=redistance(odds), odds=odds)
        return replace(self, view=replace(self.view, phi=solution.phi), solution=solution, covered=rival > own)
