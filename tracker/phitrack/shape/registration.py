"""Pose and coefficients that bring a model onto a level set (Rousson et al., section 4)."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from numba.extending import register_jitable

from phitrack.geometry import Pose, Window
from phitrack.kernels import kernel

RADIUS = 20.0
"""A shape's radius of gyration in the model's frame, in model pixels."""
BAND = 6.0
"""The half-width ε of the band in which shapes are compared, in model pixels."""
LIMIT = 3.0
"""The range that the eigenvalues allow, in standard deviations."""
OUTLIER = 3.0
"""The residual, in model pixels, beyond which a robust norm stops being quadratic."""
_SPACING = 2.1
_NEVER = 1e9

Norm = Literal["square", "huber", "tukey"]
NORMS = {"square": (_NEVER, _NEVER), "huber": (OUTLIER, _NEVER), "tukey": (_NEVER, 3 * OUTLIER)}
"""The `knee` and the `cutoff` of each."""


class Fit(NamedTuple):
    """Where a model best lies on a shape."""

    pose: Pose
    coefficients: np.ndarray
    error: float = 0.0
    """The RMS distance between the shapes, in model pixels."""


def modes_at_limit(coefficients: np.ndarray) -> list[int]:
    """The modes, counted from 1, whose `coefficients` the fit has had to hold at `LIMIT`."""
    return (np.flatnonzero(np.abs(coefficients) >= LIMIT - 1e-6) + 1).tolist()


@register_jitable
def robust_weight(residual: Any, knee: Any, cutoff: Any) -> Any:
    """ρ′(r)/r, by which least squares minimises ρ (Zhao et al., equations 25 to 27).

    ρ turns linear at the knee, as Huber's does, and flat at the cutoff, as Tukey's does.
    """
    size = np.abs(residual)
    return knee / np.maximum(size, knee) * (1 - np.minimum(size / cutoff, 1) ** 2) ** 2


def samples_of(
    window: Window, phi: np.ndarray, scale: float, trust: np.ndarray | None = None, interior: bool = False
) -> np.ndarray:
    """A level set at the points that count: a row of x, y, distance and weight for each, in image pixels.

    The weight is δ_ε(φ), or H(φ) for the interior (Zhao et al., equation 18), times `trust`.
    """
    weights = np.ones_like(phi) if trust is None else trust
    return _samples(phi, weights, float(window.x), float(window.y), float(window.step), float(scale), interior)


@kernel
def _samples(
    phi: np.ndarray, trust: np.ndarray, x: float, y: float, step: float, scale: float, interior: bool
) -> np.ndarray:
    stride = max(round(_SPACING * scale / step), 1)
    samples, count = np.empty(((phi.shape[0] // stride + 1) * (phi.shape[1] // stride + 1), 4)), 0
    for row in range(0, phi.shape[0], stride):
        for column in range(0, phi.shape[1], stride):
            distance = phi[row, column] * step
            reach = abs(distance) / (BAND * scale)
            if interior:
                weight = 1.0 * (distance > -_SPACING * scale)
            elif reach < 1:
                weight = 1 / (1 + (3 * reach) ** 2)
            else:  # A few points beyond the band keep the model from growing parts where nothing looks.
                weight = 0.5 * (row % (3 * stride) == 0 and column % (3 * stride) == 0)
            if weight:
                samples[count, 0], samples[count, 1], samples[count, 2] = x + column * step, y + row * step, distance
                samples[count, 3] = weight * trust[row, column] * (stride * step / scale) ** 2
                count += 1
    return samples[:count]


def register(
    basis: np.ndarray,
    grid: Window,
    samples: np.ndarray,
    pose: Pose,
    coefficients: np.ndarray,
    *,
    steps: int,
    norm: Norm = "square",
    inertia: float = 0.0,
) -> Fit:
    """Gauss-Newton steps on ∬ δ_ε ρ(Sφ − φ_M(A) − Σ λ_j U_j(A)) + Σ λ_j².

    The λ block of each step is the paper's linear system Ūλ = b. Solving it together with the pose, in place of the
    paper's gradient descent, converges in a few steps. `basis` is [row, column, 1 + modes] on `grid`, the mean first.
    `inertia` pulls λ and the pose towards where they started, the more the worse the shapes match: a poor match says
    little about them.
    """
    if len(samples) < 4:
        return Fit(pose, coefficients, math.inf)
    state = np.concatenate((pose.vector, coefficients))
    frame = (-float(grid.x), -float(grid.y), -1.0 if pose.mirrored else 1.0)
    error = _gauss_newton(basis, frame, samples, state, steps, *NORMS[norm], float(inertia))
    return Fit(Pose.from_vector(state[:4], pose.mirrored), state[4:], error)


@kernel
def _gauss_newton(
    basis: np.ndarray,
    frame: tuple[float, float, float],
    samples: np.ndarray,
    state: np.ndarray,
    steps: int,
    knee: float,
    cutoff: float,
    inertia: float,
) -> float:
    """Improves `state`, which is x, y, log scale, angle and λ, and returns the error before the last step."""
    start, count, error = state.copy(), len(state), 0.0
    # What a unit of each unknown is worth in model pixels, so that one damping suits them all.
    units = np.ones(count)
    units[0] = units[1] = math.exp(-state[2])
    units[2] = units[3] = RADIUS
    rows = np.empty((len(samples), count + 1), np.float32)
    for _ in range(steps):
        error = _linearise(basis, frame, samples, state, knee, cutoff, rows)
        normal = _gram(rows.T.copy())
        for j in range(count):
            hold, shrink = inertia * (error * units[j]) ** 2, 1.0 * (j >= 4)
            normal[j, j] += hold + shrink + 0.5 * units[j] ** 2
            normal[j, count] -= shrink * state[j] + hold * (state[j] - start[j])
        step, largest = _solved(normal), 0.0
        for j in range(count):
            state[j] += min(max(step[j], -0.3), 0.3) if 2 <= j < 4 else step[j]
            state[j] = min(max(state[j], -LIMIT), LIMIT) if j >= 4 else state[j]
            largest = max(largest, abs(step[j]) * units[j])
        if largest < 0.02:
            break
    return error


@kernel
def _gram(columns: np.ndarray) -> np.ndarray:
    """`columns @ columns.T`, which in a kernel would have every command load SciPy for its BLAS."""
    products = np.empty((len(columns), len(columns)))
    for i in range(len(columns)):
        for j in range(i + 1):
            total = np.float32(0)
            for k in range(np.uint64(columns.shape[1])):
                total += columns[i, k] * columns[j, k]
            products[i, j] = products[j, i] = total
    return products


@kernel
def _solved(system: np.ndarray) -> np.ndarray:
    """Gauss-Jordan on [A b; · ·], as A is positive definite. `np.linalg.solve` would double the time to compile."""
    count = len(system) - 1
    for pivot in range(count):
        for column in range(pivot + 1, count + 1):
            system[pivot, column] /= system[pivot, pivot]
        for row in range(count):
            factor = system[row, pivot] * (row != pivot)
            for column in range(pivot + 1, count + 1):
                system[row, column] -= factor * system[pivot, column]
    return system[:count, count]


@kernel
def _linearise(
    basis: np.ndarray,
    frame: tuple[float, float, float],
    samples: np.ndarray,
    state: np.ndarray,
    knee: float,
    cutoff: float,
    rows: np.ndarray,
) -> float:
    """Fills each sample's row with the model's derivatives and, last, the residual in model pixels.

    A row is scaled by the root of its weight. Returns the RMS residual.
    """
    (height, width, depth), (origin_x, origin_y, flip) = basis.shape, frame
    scale, cos, sin = math.exp(state[2]), math.cos(state[3]), math.sin(state[3])
    squares, total = 0.0, 1e-9
    coefficients = state[3:].astype(np.float32)
    coefficients[0] = 1  # The mean's.
    for n in range(len(samples)):
        dx, dy = (samples[n, 0] - state[0]) / scale, (samples[n, 1] - state[1]) / scale
        u, v = flip * (cos * dx - sin * dy), sin * dx + cos * dy
        x, y = min(max(u + origin_x, 0.0), width - 1.001), min(max(v + origin_y, 0.0), height - 1.001)
        column, row = int(x), int(y)
        fx, fy = np.float32(x - column), np.float32(y - row)
        value = du = dv = np.float32(0)
        for j in range(np.uint64(depth)):  # Unsigned and in single precision, so that it is vectorised.
            a, b = basis[row, column, j], basis[row, column + 1, j]
            c, d = basis[row + 1, column, j], basis[row + 1, column + 1, j]
            top, bottom = a + fx * (b - a), c + fx * (d - c)
            rows[n, j + np.uint64(3)] = mode = top + fy * (bottom - top)
            value += coefficients[j] * mode
            du += coefficients[j] * (b - a + fy * (d - c - b + a))
            dv += coefficients[j] * (bottom - top)
        # Beyond the model's grid the distance goes on falling.
        level = value - math.sqrt((u + origin_x - x) ** 2 + (v + origin_y - y) ** 2)
        gx, gy = flip * cos * du + sin * dv, cos * dv - flip * sin * du
        residual, weight = samples[n, 2] / scale - level, samples[n, 3]
        rows[n, 0], rows[n, 1] = -gx / scale, -gy / scale
        rows[n, 2], rows[n, 3], rows[n, 3 + depth] = level - du * u - dv * v, gy * dx - gx * dy, residual
        root = np.float32(math.sqrt(weight * robust_weight(residual, knee, cutoff)))
        for j in range(4 + depth):
            rows[n, j] *= root
        squares, total = squares + weight * residual**2, total + weight
    return math.sqrt(squares / total)
