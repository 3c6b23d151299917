"""What the solver is given: a first contour, the evidence and the prior."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from phitrack.geometry import Box, Outline, redistance
from phitrack.segmentation.clicks import click_marks, click_odds, with_clicks
from phitrack.segmentation.grid import blur
from phitrack.segmentation.network_mask import NetworkMask
from phitrack.segmentation.poses import PoseSearch
from phitrack.segmentation.prompt import Click
from phitrack.segmentation.search import BoxSearch
from phitrack.settings import Settings
from phitrack.solver import Prior
from phitrack.terms import Evidence, Term, View, combined

MAX_ODDS = 4.0
CLICK_WEIGHT = 3.0
MIN_ODDS_WITH_MODEL = -1.0  # The network says no to a hidden part as firmly as to the background.


class SolverStart(NamedTuple):
    """`covered` is how likely each pixel is to be hidden, and `trail` the estimates that led to `phi`."""

    phi: np.ndarray
    evidence: Evidence | Callable[[np.ndarray], Evidence]
    prior: Prior | None = None
    covered: np.ndarray | float = 0.0
    trail: Iterable[Outline] = ()


@dataclass(frozen=True)
class Initialiser:
    """The ways to start in one box. The view's φ is the box's."""

    view: View
    box: Box
    clicks: tuple[Click, ...]
    search: BoxSearch
    terms: list[Term]
    settings: Settings

    @cached_property
    def marks(self) -> np.ndarray:
        """See `click_marks`."""
        return click_marks(self.clicks, self.view.window)

    def from_network(self, mask: NetworkMask) -> SolverStart:
        """With a model, the search fits its shapes to what the network sees, and completes that."""
        odds = np.where(self.view.phi > 0, mask.on(self.view.window).clip(-MAX_ODDS, MAX_ODDS), np.float32(-MAX_ODDS))
        if self.search.model is None:
            return self._from_odds(odds)
        hint = mask.on(self.search.grid(self.box).window).clip(MIN_ODDS_WITH_MODEL, MAX_ODDS)
        return self._from_search(hint, odds.clip(MIN_ODDS_WITH_MODEL))

    def from_colour(self) -> SolverStart:
        """From the search alone, which any clicks guide."""
        if not self.clicks:
            return self._from_search(0.0)
        grid = self.search.grid(self.box)
        return self._from_search(CLICK_WEIGHT * click_odds(grid.colour, grid.window, self.clicks, grid.background))

    def from_box(self) -> SolverStart:
        """As in the papers: from the box, or the mean shape in it, with densities that adapt at every step."""
        model, window = self.search.model, self.view.window
        if model is None:
            return SolverStart(self.view.phi, self._evidence)
        grid = self.search.grid(self.box)
        _, pose = PoseSearch(model, grid).vote(np.zeros_like(grid.depth))
        prior = Prior(model, pose, np.zeros(len(model.modes)))
        phi = redistance(prior.level(window))
        return SolverStart(phi, self._evidence, prior, trail=[Outline(window, phi)])

    def _from_search(self, hint: np.ndarray | float, network_odds: np.ndarray | None = None) -> SolverStart:
        model, window, coarse = self.search.model, self.view.window, self.search.grid(self.box).window
        estimates = self.search.estimates(self.box, hint)
        found = estimates[-1]
        odds, covered = (
            coarse.resample(blur(a, 0.7), window) for a in (found.odds.clip(-MAX_ODDS, MAX_ODDS), found.covered)
        )
        if network_odds is not None:  # They have the finer detail, where the object can be seen.
            odds = odds + (1 - covered) * (network_odds - odds) / 2
        start, prior = self._from_odds(odds, 1 - covered), None
        if model and found.pose:
            prior = Prior(model, found.pose, np.zeros(len(model.modes))).refitted(
                window, start.phi, self.settings, steps=6
            )
        trail = (Outline(coarse, redistance(blur(each.odds, 0.7))) for each in estimates)
        return start._replace(prior=prior, covered=covered, trail=trail)

    def _from_odds(self, odds: np.ndarray, seen: np.ndarray | float = 1.0) -> SolverStart:
        """An estimate gives the contour its start, teaches the data terms, and stays on as one of them."""
        odds = with_clicks(odds, self.marks, MAX_ODDS)
        phi = redistance(odds)
        data = self._evidence(phi, seen) if (phi > 0).any() else Evidence(odds)
        evidence = replace(data, force=data.force + self.settings.segment.weight * odds)
        return SolverStart(phi, evidence, trail=[Outline(self.view.window, phi)])

    def _evidence(self, phi: np.ndarray, seen: np.ndarray | float = 1.0) -> Evidence:
        """What the terms say within the box, once they have learnt afresh from the pixels `seen` on each side of φ."""
        view = replace(self.view, phi=phi)
        for term in self.terms:
            term.memory = {}
            term.learn(view, seen * phi.clip(0, 1), seen * (-phi).clip(0, 1), keyframe=True)
        data = combined(self.terms, view)
        return replace(
            data, force=with_clicks(np.where(self.view.phi > 0, seen * data.force, np.float32(-100)), self.marks)
        )
