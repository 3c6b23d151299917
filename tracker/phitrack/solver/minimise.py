"""E = b·E_shape(φ, A, λ) + (1 − b)·E_data(φ) (Rousson et al., section 5.4), by alternating its unknowns."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from phitrack.geometry import Pose, Window, redistance
from phitrack.kernels import kernel
from phitrack.settings import Settings
from phitrack.settings.tracking import PriorSettings
from phitrack.shape import ShapeModel
from phitrack.shape.registration import NORMS, OUTLIER, robust_weight, samples_of
from phitrack.solver.evolution import advance, no_flux, regularise
from phitrack.terms import Evidence

_AT_REST = 2e-4
"""A step that moves less than this share of the area, for each unit of its time, has converged."""
_FIRST_SWEEPS, _LATER_SWEEPS = 10, 6
_LONG_STEP = 100
"""A step this long hardly depends on φ, so a later one goes on from the flux of the last, and needs fewer sweeps."""
_GOOD_FIT = 1.2
"""The misfit, in model pixels, at which a model has half its say."""
_HIDDEN_INERTIA = 100.0


@dataclass(frozen=True)
class Prior:
    """A model, and where it stands."""

    model: ShapeModel
    pose: Pose
    coefficients: np.ndarray
    weight: float | np.ndarray = 1.0
    """A factor on `prior.weight`: one, or one per pixel."""
    misfit: float = 0.0
    """The usual `error` for this object. A model that fits badly is allowed more room."""
    carried: np.ndarray | None = None
    """The last whole outline, moved onto the window."""
    inertia: float = 0.0
    error: float = 0.0
    """The RMS distance between φ and the instance after the last update, in model pixels."""

    def level(self, window: Window) -> np.ndarray:
        """The instance's level set on a `window`."""
        return self.model.level(self.coefficients, self.pose, window)

    def force(self, window: Window, settings: PriorSettings, data: np.ndarray) -> np.ndarray:
        """−ρ′(Sφ − φ_M) on the contour, where φ is 0. With adaptive `settings` it yields to the `data` terms' force."""
        model, field = self.model, self.model.field(self.coefficients)
        # A part that is shaved off cannot grow back, so it must lie well beyond what the training shapes had.
        force = _pull(field, model.spread, 2.0 * settings.adaptive, *NORMS[settings.norm])
        if not len(model.modes):
            # The static prior with a variance for each pixel (Rousson et al., figure 4.ii).
            force /= 1 + (model.spread / OUTLIER) ** 2
        weight = settings.weight * self.pose.scale / window.step * self.weight
        if not settings.adaptive:
            return model.place(force, self.pose, window) * weight
        # It yields where the image is clear, and so shaves off no limb that it has not seen.
        return model.place(force, self.pose, window, float(force[0, 0])) * (weight * self.fit) / (1 + data * data)

    @property
    def fit(self) -> float:
        """From 1 for a model that draws this object well, to 0 for one that cannot."""
        return 1 / (1 + (self.misfit / _GOOD_FIT) ** 4)

    def completion(self, window: Window) -> np.ndarray:
        """The force on hidden pixels: towards the model's instance as far as it fits, and else the last outline."""
        level = self.level(window)
        if self.carried is not None:
            level = self.carried + np.float32(self.fit**2) * (level - self.carried)
        return level.clip(-3, 3)

    def refitted(
        self, window: Window, phi: np.ndarray, settings: Settings, steps: int = 2, hidden: np.ndarray | None = None
    ) -> "Prior":
        """After `steps` updates of the pose and λ towards `phi` on the `window`, apart from its `hidden` pixels."""
        trust, inertia = None, self.inertia
        if hidden is not None:
            # Near an occluder, φ is the distance to the occluder's edge, which says nothing about the shape.
            clearance = cv2.distanceTransform((~hidden).view(np.uint8), cv2.DIST_L2, 3)
            trust, inertia = (clearance > np.abs(phi) + 0.5).astype(np.float32), _HIDDEN_INERTIA
        samples = samples_of(window, phi, self.pose.scale, trust, settings.prior.support == "interior")
        pose, coefficients, error = self.model.refit(
            samples, self.pose, self.coefficients, steps=steps, norm=settings.prior.norm, inertia=inertia
        )
        return replace(self, pose=pose, coefficients=coefficients, error=error)


@kernel
def _pull(field: np.ndarray, spread: np.ndarray, room: float, knee: float, cutoff: float) -> np.ndarray:
    """ρ′ of the field, which is first brought up to `room` deviations nearer to 0 outside the shape."""
    levels, spreads = field.ravel(), spread.ravel()
    for i in range(np.uint64(len(levels))):
        level = levels[i] - min(max(levels[i], np.float32(-room) * spreads[i]), np.float32(0))
        levels[i] = level * robust_weight(level, np.float32(knee), np.float32(cutoff))
    return field


@dataclass(frozen=True)
class Solution:
    """The state after a step."""

    phi: np.ndarray
    prior: Prior | None
    odds: np.ndarray
    """The log-odds of being inside, from all the terms together. It has φ's sign."""
    iterations: int
    evidence: Evidence
    """What the last step was taken on."""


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
    solver, flux = settings.solver, no_flux(window.shape)
    for iteration in range(1, solver.iterations + 1):
        data = evidence(phi) if callable(evidence) else evidence
        target = data.force
        if prior and settings.prior.enabled:
            target = target + prior.force(window, settings.prior, target)
        if prior and data.hidden is not None:
            prior = prior.refitted(window, phi, settings, hidden=data.hidden) if iteration <= 2 else prior
            target = np.where(data.hidden, np.maximum(target, prior.completion(window)), target)
        band = np.abs(phi) < solver.band
        target = np.where(band, target + phi * np.float32(1 / solver.step), phi)
        tension = solver.length * (1 if data.edge is None else data.edge)
        if data.hidden is not None:
            tension = np.where(data.hidden, solver.length, tension)
        odds = advance(
            target, tension, band, _LATER_SWEEPS if iteration > 1 and solver.step >= _LONG_STEP else _FIRST_SWEEPS, flux
        )
        moved = cv2.countNonZero(((odds > 0) ^ (phi > 0)).view(np.uint8))
        # The first step is taken with the last frame's pose and λ, so only a later one can show that all is at rest.
        done = iteration == solver.iterations or (
            iteration > 1 and moved <= _AT_REST * solver.step * np.count_nonzero(odds > 0)
        )
        if solver.regularity and not done:
            phi = regularise(
                np.where(band, (odds * solver.step).clip(-solver.band, solver.band), phi), solver.regularity
            )
        else:
            phi = redistance(odds)
        prior = prior and prior.refitted(window, phi, settings, steps=1, hidden=data.hidden)
        solution = Solution(phi, prior, odds, iteration, data)
        if watch:
            watch(solution)
        if done:
            break
    return solution
