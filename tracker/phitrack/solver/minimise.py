"""E = b·E_shape(φ, A, λ) + (1 − b)·E_data(φ) (Rousson et al., section 5.4), by alternating its unknowns."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from phitrack.geometry import Pose, Window, redistance
from phitrack.settings import Settings
from phitrack.settings.tracking import PriorSettings
from phitrack.shape import ShapeModel
from phitrack.shape.registration import NORMS, OUTLIER, robust_weight, samples_of
from phitrack.solver.evolution import advance, regularise
from phitrack.terms import Evidence

_SETTLED = 0.004
"""A step that moves less than this share of the area has converged."""


@dataclass(frozen=True)
class Prior:
    """A model, and where it stands."""

    model: ShapeModel
    pose: Pose
    coefficients: np.ndarray
    weight: float | np.ndarray = 1.0
    """A factor on `prior.weight`: one, or one per pixel."""
    trust: np.ndarray | None = None
    """How much each pixel of φ counts in the updates of the pose and λ."""
    inertia: float = 0.0
    error: float = 0.0
    """The RMS distance between φ and the instance after the last update, in model pixels."""

    def level(self, window: Window) -> np.ndarray:
        return self.model.level(self.coefficients, self.pose, window)

    def force(self, window: Window, settings: PriorSettings) -> np.ndarray:
        """−ρ′(Sφ − φ_M) on the contour, where φ is 0."""
        model, field = self.model, self.model.field(self.coefficients)
        if settings.adaptive:
            # A part that is shaved off cannot grow back, so it must lie well beyond what the training shapes had.
            field = field - field.clip(-2 * model.spread, 0)
        force = field * robust_weight(field, *NORMS[settings.norm])
        if not len(model.modes):
            # The static prior with a variance for each pixel (Rousson et al., figure 4.ii).
            force /= 1 + (model.spread / OUTLIER) ** 2
        return model.place(force, self.pose, window) * (settings.weight * self.pose.scale / window.step * self.weight)

    def refitted(self, window: Window, phi: np.ndarray, settings: Settings, steps: int = 2) -> "Prior":
        samples = samples_of(window, phi, self.pose.scale, self.trust, settings.prior.support == "interior")
        options = {"steps": steps, "norm": settings.prior.norm, "inertia": self.inertia}
        pose, coefficients, error = self.model.refit(samples, self.pose, self.coefficients, **options)
        return replace(self, pose=pose, coefficients=coefficients, error=error)


@dataclass(frozen=True)
class Solution:
    phi: np.ndarray
    prior: Prior | None
    odds: np.ndarray
    """The log-odds of being inside, from all the terms together. It has φ's sign."""
    iterations: int


def minimise(
    window: Window,
    phi: np.ndarray,
    evidence: Evidence | Callable[[np.ndarray], Evidence],
    prior: Prior | None,
    settings: Settings,
    watch: Callable[[Solution], None] | None = None,
) -> Solution:
    """Alternate steps of φ with updates of the pose and λ, until the contour rests or the iterations run out.

    `evidence` is fixed, or a function of φ for densities that adapt as the contour moves. `watch` sees every step.
    """
    solver = settings.solver
    for iteration in range(1, solver.iterations + 1):
        data = evidence(phi) if callable(evidence) else evidence
        target = data.force + phi * np.float32(1 / solver.step)
        if prior and settings.prior.enabled:
            # Adaptive, the prior yields where the image is clear, and so shaves off no limb that it has not seen.
            doubt = 1 / (1 + data.force**2) if settings.prior.adaptive else 1
            target += doubt * prior.force(window, settings.prior)
        band = np.abs(phi) < solver.band
        target = np.where(band, target, phi)
        odds = advance(target, solver.length * (1 if data.edge is None else data.edge), band)
        moved = cv2.countNonZero(((odds > 0) ^ (phi > 0)).view(np.uint8))
        done = iteration == solver.iterations or moved <= _SETTLED * np.count_nonzero(odds > 0)
        if solver.regularity and not done:
            phi = regularise(
                np.where(band, (odds * solver.step).clip(-solver.band, solver.band), phi), solver.regularity
            )
        else:
            phi = redistance(odds)
        prior = prior and prior.refitted(window, phi, settings)
        solution = Solution(phi, prior, odds, iteration)
        if watch:
            watch(solution)
        if done:
            break
    return solution
