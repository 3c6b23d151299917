"""A frame solved for one object, before other objects have had their say; and how far to believe it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phitrack.geometry import Outline, Pose, redistance
from phitrack.solver import Prior, Solution
from phitrack.terms import View
from phitrack.tracking.track import Track

_KEEP_LIKENESS, _KEEP_AREA = 0.55, 0.04
_FIND_LIKENESS, _FIND_AREA = 0.8, 0.15
_CORE,_NEAR,_IN,_POW=.5,4.,1.,.5
_DRIFT = 0.1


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

    contested: np.ndarray | None = None

    @cached_property
    def seen(self) -> Outline:
        return Outline(self.view.window, self.view.phi)

    @property
    def odds(self) -> Outline:
        return Outline(self.view.window, self.solution.odds)

    @cached_property
    def bid(self) -> Outline:
        """Positive where the object claims a pixel. Look-alikes tie on odds, so where each was lately decides."""
        unit, odds = self.prior.pose.scale / self.view.window.step, self.solution.odds
        nearness = np.exp((redistance(self.view.presence - _CORE) / (_NEAR * unit)).clip(-20, _IN))
        return Outline(self.view.window, np.where(odds > 0, odds**_POW * nearness, odds) if _POW==1 else np.where(odds > 0, np.abs(odds)**_POW * nearness, odds))

    def against(self, rivals: list[Outline]) -> "Claim":
        """Each pixel goes to the object that is surest of it. Each rival is a map of log-odds."""
        if not rivals:
            return self
        window, odds = self.view.window, self.solution.odds
        best = np.max([rival.window.resample(rival.phi, window, outside=-1) for rival in rivals], 0)
        bid = self.bid.phi
        if not (best > 0).any():
            return self
        covered = best > np.maximum(bid, 0)
        odds = np.where(bid > 0, odds * (bid - np.maximum(best, 0)) / (np.abs(bid) + np.maximum(best, 0)+1e-12), odds)
        solution = replace(self.solution, phi=redistance(odds), odds=odds)
        return replace(self, view=replace(self.view, phi=solution.phi), solution=solution, covered=covered, contested=best > 0)


def is_object(track: Track, area: float, likeness: float) -> bool:
    """Whether a solution is the object. It takes more to find one than to keep one."""
    if track.missed:
        return likeness > _FIND_LIKENESS and _FIND_AREA < area / track.area < 1 / _FIND_AREA
    return likeness > _KEEP_LIKENESS and area / track.area > _KEEP_AREA


def confidence(sides: np.ndarray, likeness: float, track: Track) -> float:
    """The overlap with the truth that the solver's own odds expect, less for strange colours and a doubtful past.

    `sides` runs from −1 for surely outside to 1 for surely inside. Neighbouring pixels err together, which the odds
    do not know, so the expected overlap is raised to a power.
    """
    chance, inside = (1 + sides) / 2, sides > 0
    shared = float(chance[inside].sum())
    overlap = shared / (np.count_nonzero(inside) + float(chance.sum()) - shared)
    now = overlap**2.5 * likeness**0.5
    return min(now, track.confidence + _DRIFT * (now - track.confidence)) * 0.5 + 0.5 * now
