"""One frame's energy. Beside φ, the pose and λ, it has two more unknowns: what covers the body, and what is no part."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phitrack.settings import Settings
from phitrack.solver import Prior, Solution, minimise
from phitrack.terms import Evidence, View
from phitrack.tracking.appearance import Appearance
from phitrack.tracking.body import Size, body_force
from phitrack.tracking.occlusion import Cover, find_cover
from phitrack.tracking.track import Track

_COVERED_FORCE = np.float32(-3)


class Minimum(NamedTuple):
    """The best that the solver has found."""

    solution: Solution
    """Of the whole outline."""
    odds: np.ndarray
    """The log-odds of the part that is seen."""
    cover: Cover | None


@dataclass(frozen=True)
class FrameEnergy:
    """The `data` terms' evidence in a `view`, and the `prior`, which has come from the `last` frame."""

    view: View
    data: Evidence
    prior: Prior
    last: Track
    appearance: Appearance
    completes: bool
    """Whether whole outlines are wanted. Only then is it worth the risk to overrule the data terms on the occluder."""

    @property
    def size(self) -> Size:
        """The body's usual size, at this frame's zoom."""
        return self.last.size.zoomed(self.prior.pose.scale / self.last.pose.scale)

    def minimum(self, settings: Settings, covered: np.ndarray | None = None) -> Minimum:
        """`covered` is what other objects have won. They hide this one, as any occluder does."""
        view, current = self.view, replace(self.data, hidden=covered)
        cover: Cover | None = None
        seen: np.ndarray | None = None

        def evidence(phi: np.ndarray) -> Evidence:
            """The first step finds what can be seen. The later ones know what is in front, and what has strayed."""
            nonlocal current, cover, seen
            if phi is view.phi:
                return current
            if seen is None:
                seen = phi
                if cover := find_cover(view, phi, self.prior, self.appearance, self.last.occluder):
                    force = np.where(
                        cover.certain & self.completes, np.minimum(current.force, _COVERED_FORCE), current.force
                    )
                    hidden = cover.pixels if covered is None else cover.pixels | covered
                    current = replace(current, force=force, hidden=hidden)
            if (
                against := body_force(view, phi, current.force, self.size.plausible(self.last.keyframe_size))
            ) is not None:
                current = replace(current, force=current.force + against)
            return current

        adapts = settings.prior.enabled and settings.prior.adaptive and view.flow
        solution = minimise(view.window, view.phi, evidence if adapts else current, self.prior, settings)
        odds = solution.odds
        if cover and seen is not None:
            odds = np.where(
                cover.pixels, np.minimum(odds, np.where(cover.certain & self.completes, _COVERED_FORCE, seen)), odds
            )
        return Minimum(solution, odds if covered is None else np.where(covered, -np.abs(odds), odds), cover)
