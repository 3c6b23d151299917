"""One structure round one slice's cycle: the level set under its shape prior, warm-started from phase to phase."""

from collections.abc import Mapping

import cv2
import numpy as np

from phitrack.cardiac.structures import Structure
from phitrack.geometry import Outline, Window, redistance
from phitrack.settings import Settings
from phitrack.solver import Prior, minimise
from phitrack.terms import Evidence

SMALLEST_PX = 2.0


def fit_cycle(
    structure: Structure,
    window: Window,
    forces: Mapping[int, np.ndarray],
    limits: Mapping[int, np.ndarray],
    keyframes: Mapping[int, np.ndarray],
    settings: Settings,
) -> dict[int, tuple[Outline, Prior]]:
    """The contour and fitted model of `structure` at each phase of `limits`, in order, where any of it is left.

    On the grid of `window`, `forces` are the data term and `keyframes` a reader's φ, by phase. φ is kept between the
    two `limits`, which the other structures set. `settings` are the solver's and the prior's.
    """
    model, fitted = structure.model, {}
    phi: np.ndarray | None = None
    prior: Prior | None = None
    for phase, (low, high) in limits.items():
        force = np.clip(forces[phase], 3 * low, 3 * high)
        if phase in keyframes:
            phi, prior = keyframes[phase], None
        elif phi is None or not (force[phi > 0] > 0).any():
            phi, prior = redistance(force), None
        if _area(phi) < SMALLEST_PX:
            phi = None
            continue
        if prior is None:
            prior = Prior(model, *model.project(Outline(window, phi)), weight=structure.prior_weight)
        elif (force > 0).any():  # Left where the last phase had it, the prior would hold the contraction back.
            prior = prior.refitted(window, redistance(force), settings)
        if phase not in keyframes:
            solution = minimise(window, phi, Evidence(force), prior, settings)
            phi, prior = _whole(np.clip(solution.phi, low, high)), solution.prior or prior
        if _area(phi) >= SMALLEST_PX:
            fitted[phase] = Outline(window, phi), prior
    return fitted


def _area(phi: np.ndarray) -> float:
    return float(np.clip(phi + 0.5, 0, 1).sum()) if (phi > 0).any() else 0.0


def _whole(phi: np.ndarray) -> np.ndarray:
    """The largest part, without holes."""
    rims = cv2.findContours((phi > 0).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    if len(rims) < 2:
        return phi
    inside = cv2.drawContours(np.zeros(phi.shape, np.uint8), [max(rims, key=cv2.contourArea)], 0, (1,), cv2.FILLED)
    return redistance(np.where(inside.view(bool) == (phi > 0), phi, -phi))
