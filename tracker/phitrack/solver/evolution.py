"""Time steps of φ, in a narrow band."""

import cv2
import numpy as np
from numba import uint64

from phitrack.kernels import kernel

_BLOCK = 32
SWEEPS = 14


def no_flux(shape: tuple[int, ...]) -> np.ndarray:
    """The flux with which `advance` begins, on a grid of this `shape`."""
    return np.zeros((2, (shape[0] + 2) * (shape[1] + 1)), np.float32)


def advance(
    target: np.ndarray,
    tension: np.ndarray | float,
    band: np.ndarray,
    sweeps: int = SWEEPS,
    flux: np.ndarray | None = None,
) -> np.ndarray:
    """The u that minimises ∬ tension·|∇u| + ½(u − target)², inside the band; elsewhere u is the target.

    With target = φ/Δt + F, this is an implicit step of ∂φ/∂t = div(g∇φ/|∇φ|) + F, and u's zero level is the new
    contour (Chambolle's scheme). Being implicit, it is stable for steps as wide as the band, and parts and holes can
    appear anywhere in it. `flux` begins as `no_flux`, and lets a step on a similar target go on from the last.
    """
    height, width = target.shape
    # A spare row above and below, and a spare column without tension, let the kernel treat the grid as one line.
    level, limit = np.zeros((2, height + 2, width + 1), np.float32)
    free = np.zeros(level.shape, bool)
    level[1:-1, :-1], limit[1:-1, :-1], free[1:-1, :-1] = target, tension, band
    level[0], level[-1], level[:, -1] = level[1], level[-2], level[:, -2]
    limit[-2], limit[:, -2] = 0, 0
    u = level.copy()
    px, py = no_flux(target.shape) if flux is None else flux
    _primal_dual(u.ravel(), level.ravel(), limit.ravel(), px, py, _runs(free), width + 1, sweeps)
    return np.where(band, u[1:-1, :-1], target)


@kernel
def _runs(band: np.ndarray) -> np.ndarray:
    """Start and end of each stretch of the flattened grid that touches the band, in blocks long enough to vectorise."""
    line, last = band.ravel(), band.size - band.shape[1]
    runs, count = np.empty((band.size // _BLOCK + 1, 2), np.int64), 0
    for start in range(band.shape[1], last, _BLOCK):
        stop = min(start + _BLOCK, last)
        touches = False
        for i in range(uint64(start), uint64(stop)):  # `any` in a kernel would have every command load SciPy.
            touches |= line[i]
        if touches:
            if not (count and runs[count - 1, 1] == start):
                runs[count, 0] = start
                count += 1
            runs[count - 1, 1] = stop
    return runs[:count]


@kernel
def _primal_dual(
    u: np.ndarray,
    target: np.ndarray,
    tension: np.ndarray,
    px: np.ndarray,
    py: np.ndarray,
    runs: np.ndarray,
    width: int,
    sweeps: int,
) -> None:
    """Chambolle and Pock's accelerated iteration. (px, py) is the flux g∇u/|∇u|."""
    one, down = uint64(1), uint64(width)
    for run in range(len(runs)):
        for i in range(uint64(runs[run, 0]), uint64(runs[run, 1])):
            u[i] += px[i] - px[i - one] + py[i] - py[i - down]
    ahead = u.copy()
    tau, sigma = np.float32(0.5), np.float32(0.25)
    for _ in range(sweeps):
        for run in range(len(runs)):
            for i in range(uint64(runs[run, 0]), uint64(runs[run, 1])):
                x = px[i] + sigma * (ahead[i + one] - ahead[i])
                y = py[i] + sigma * (ahead[i + down] - ahead[i])
                shrink = min(np.float32(1), tension[i] / np.sqrt(x * x + y * y + np.float32(1e-12)))
                px[i], py[i] = x * shrink, y * shrink
        theta, blend = np.float32(1 / np.sqrt(1 + 0.7 * tau)), tau / (np.float32(1) + tau)
        for run in range(len(runs)):
            for i in range(uint64(runs[run, 0]), uint64(runs[run, 1])):
                change = blend * (px[i] - px[i - one] + py[i] - py[i - down] + target[i] - u[i])
                u[i] += change
                ahead[i] = u[i] + theta * change
        tau, sigma = tau * theta, sigma / theta


def regularise(phi: np.ndarray, weight: float) -> np.ndarray:
    """Descent on ½∬(|∇φ| − 1)² for a time `weight` (Zhao et al., equation 15), in steps short enough to be stable."""
    steps = int(np.ceil(weight / 0.2))
    for _ in range(steps):
        dy, dx = np.gradient(phi)
        slope = np.hypot(dx, dy) + 1e-6
        curvature = np.gradient(dx / slope, axis=1) + np.gradient(dy / slope, axis=0)
        phi = phi + weight / steps * (cv2.Laplacian(phi, -1, borderType=cv2.BORDER_REPLICATE) - curvature)
    return phi
