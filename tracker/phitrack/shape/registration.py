"""Pose and coefficients that bring a model onto a level set (Rousson et al., section 4)."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from phitrack.geometry import Pose, Window
from phitrack.kernels import kernel

Norm = Literal["square", "huber", "tukey"]

RADIUS = 20.0
"""A shape's radius of gyration in the model's frame, in model pixels."""
BAND = 6.0
"""The half-width ε of the band in which shapes are compared, in model pixels."""
LIMIT = 3.0
"""The range that the eigenvalues allow, in standard deviations."""
OUTLIER = 3.0
"""The residual, in model pixels, beyond which a robust norm stops being quadratic."""
_SPACING = 2.1


class Fit(NamedTuple):
    pose: Pose
    coefficients: np.ndarray
    error: float = 0.0
    """The RMS distance between the shapes, in model pixels."""


@dataclass(frozen=True)
class Samples:
    """A level set at the points that count. Points and distances are in image pixels."""

    points: np.ndarray
    distances: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls, window: Window, phi: np.ndarray, scale: float, trust: np.ndarray | None = None, interior: bool = False
    ) -> "Samples":
        """Weighted by δ_ε(φ), or by H(φ) for the interior (Zhao et al., equation 18), and by `trust`."""
        stride = max(round(_SPACING * scale / window.step), 1)
        sparse = phi[::stride, ::stride] * np.float32(window.step)
        chosen = sparse > -_SPACING * scale if interior else np.abs(sparse) < BAND * scale
        # A few points beyond the band keep the model from growing parts where nothing looks.
        chosen[::3, ::3] |= not interior
        rows, columns = np.nonzero(chosen)
        distances = sparse[rows, columns].astype(float)
        reach = np.abs(distances) / (BAND * scale)
        weights = np.ones(len(rows)) if interior else np.where(reach < 1, 1 / (1 + (3 * reach) ** 2), 0.5)
        if trust is not None:
            weights *= trust[rows * stride, columns * stride]
        area = (stride * window.step / scale) ** 2
        return cls(window.to_image(np.column_stack((columns, rows)) * float(stride)), distances, weights * area)


def robust_weight(residuals: np.ndarray, norm: Norm, outlier: float) -> np.ndarray:
    """ρ′(r)/r, by which least squares minimises ρ (Zhao et al., equations 25 to 27)."""
    if norm == "huber":
        return outlier / np.maximum(np.abs(residuals), outlier)
    if norm == "tukey":
        return np.maximum(1 - (residuals / (3 * outlier)) ** 2, 0) ** 2
    return np.ones_like(residuals)


def register(
    basis: np.ndarray,
    grid: Window,
    samples: Samples,
    pose: Pose,
    coefficients: np.ndarray,
    *,
    steps: int,
    norm: Norm = "square",
    stiffness: float = 1.0,
    inertia: float = 0.0,
) -> Fit:
    """Gauss-Newton steps on ∬ δ_ε ρ(Sφ − φ_M(A) − Σ λ_j U_j(A)).

    The λ block of each step is the paper's linear system Ūλ = b. Solving it together with the pose, in place of the
    paper's gradient descent, converges in a few steps. `basis` is [row, column, 1 + modes] on `grid`, the mean first.
    `stiffness` pulls λ towards zero, and `inertia` pulls λ and the pose towards where they started, the more
    the worse the shapes match: a poor match says little about them.
    """
    if len(samples.weights) < 4:
        return Fit(pose, coefficients, math.inf)
    start = np.concatenate((pose.vector, coefficients))
    state, error = start.copy(), math.inf
    # What a unit of each unknown is worth in model pixels, so that one damping suits them all.
    units = np.concatenate(([1 / pose.scale, 1 / pose.scale, RADIUS, RADIUS], np.ones(len(coefficients))))
    shrink = np.concatenate((np.zeros(4), np.full(len(coefficients), stiffness)))
    frame = (-float(grid.x), -float(grid.y), -1.0 if pose.mirrored else 1.0)
    for _ in range(steps):
        residuals, jacobian = _linearise(basis, *frame, state, samples.points, samples.distances)
        weights = samples.weights * robust_weight(residuals, norm, OUTLIER)
        error = math.sqrt(samples.weights @ residuals**2 / (samples.weights.sum() + 1e-9))
        weighted, hold = jacobian.T * weights, inertia * error**2 * units**2
        pull = weighted @ residuals - shrink * state - hold * (state - start)
        step = np.linalg.solve(weighted @ jacobian + np.diag(hold + shrink + 0.5 * units**2), pull)
        step[2:4] = step[2:4].clip(-0.3, 0.3)
        state += step
        state[4:] = state[4:].clip(-LIMIT, LIMIT)
        if np.abs(step * units).max() < 0.02:
            break
    return Fit(Pose.from_vector(state[:4], pose.mirrored), state[4:], error)


@kernel
def _linearise(
    basis: np.ndarray,
    origin_x: float,
    origin_y: float,
    flip: float,
    state: np.ndarray,
    points: np.ndarray,
    distances: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The residual at each point, in model pixels, and the model's derivative by x, y, log scale, angle and λ."""
    height, width, depth = basis.shape
    scale, cos, sin = math.exp(state[2]), math.cos(state[3]), math.sin(state[3])
    residuals, jacobian = np.empty(len(points)), np.empty((len(points), depth + 3))
    for n in range(len(points)):
        dx, dy = (points[n, 0] - state[0]) / scale, (points[n, 1] - state[1]) / scale
        u, v = flip * (cos * dx - sin * dy), sin * dx + cos * dy
        x, y = min(max(u + origin_x, 0.0), width - 1.001), min(max(v + origin_y, 0.0), height - 1.001)
        column, row = int(x), int(y)
        fx, fy = x - column, y - row
        value = du = dv = 0.0
        for j in range(depth):
            a, b = basis[row, column, j], basis[row, column + 1, j]
            c, d = basis[row + 1, column, j], basis[row + 1, column + 1, j]
            top, bottom = a + fx * (b - a), c + fx * (d - c)
            mode = top + fy * (bottom - top)
            weight = state[3 + j] if j else 1.0
            jacobian[n, 3 + j] = mode
            value += weight * mode
            du += weight * (b - a + fy * (d - c - b + a))
            dv += weight * (bottom - top)
        # Beyond the model's grid the distance goes on falling.
        value -= math.sqrt((u + origin_x - x) ** 2 + (v + origin_y - y) ** 2)
        gx, gy = flip * cos * du + sin * dv, cos * dv - flip * sin * du
        residuals[n] = distances[n] / scale - value
        jacobian[n, 0], jacobian[n, 1] = -gx / scale, -gy / scale
        jacobian[n, 2], jacobian[n, 3] = value - du * u - dv * v, gy * dx - gx * dy
    return residuals, jacobian
