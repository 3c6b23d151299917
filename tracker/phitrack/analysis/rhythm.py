"""The period and the phase of a signal of several channels, which may drift, have gaps, and change its pace."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

MIN_STRENGTH = 0.25
"""Below this correlation between one period and the next, too little repeats to be called a cycle."""
MIN_EVIDENCE = 3.0
"""The standard errors by which the strength must differ from none. A clip of few cycles needs a stronger one."""
MIN_CYCLES, HINT_CYCLES = 1.9, 1.6
"""A clip must hold the first for a period to be measured, and the second for it to be mentioned."""
CLEAR = 0.5
"""The strength that is asked of a stretch of a clip."""
SHORTEST = 2.6
"""In frames."""
BRIEF = 8.5
"""In frames. The network's looks leave a faint rhythm of up to this period, so one so short must be `CLEAR`."""
NEARLY_AS_STRONG = 0.55
"""Every multiple of a period repeats too, so the shortest period with this share of the best strength is taken."""
MINOR = 0.3
"""A repeat whose changes are less than this share of another's is a flicker on the motion, and not its period."""
IN_STEP = 0.3
"""For a frame to have a phase, the mean cycle must show round it this much as strongly as where it is clearest."""
SHORTEST_STRETCH = 128
"""In frames. A cycle that changes its pace, or that lasts for only part of a clip, is sought in stretches of it."""
_LAG_RATIO = 1.03
_HARMONICS = 4


class Repeat(NamedTuple):
    """How a signal repeats after `lag` samples. `size` is that of its change in a seventh of that time."""

    lag: float
    strength: float
    evidence: float
    size: float


@dataclass(frozen=True)
class Rhythm:
    """A `period` in seconds, its `strength` from 0 to 1, and for each sample the `cycles` done, NaN if out of step."""

    period: float
    strength: float
    cycles: np.ndarray


def find_rhythm(times: np.ndarray, signal: np.ndarray, peak: np.ndarray, noise: float) -> Rhythm | str:
    """The rhythm of `signal`, [sample, channel] at these `times`, or else the reason that it has none.

    A cycle begins where the series `peak` is usually highest. Changes smaller than `noise` do not count.
    """
    if len(times) < 4 * SHORTEST:
        return "it shows in too few frames"
    grid, values, known = _evenly_spaced(times, signal)
    step = grid[1] - grid[0]
    chosen = _choose(values, known, noise, step)
    if isinstance(chosen, str) and (in_part := _in_stretches(values, known, noise)):
        chosen = in_part
    if isinstance(chosen, str):
        return chosen
    if chosen.lag <= BRIEF and chosen.strength < CLEAR:
        return "a slight flicker every few frames is all that repeats, and tracking itself can cause that"
    cycles, in_step = _follow(values, known, chosen.lag, max(noise, chosen.size))
    span = round(chosen.lag)
    paces = (cycles[span:] - cycles[:-span])[in_step[span:] & in_step[:-span]] / span
    # The paces are trimmed, as the phase stalls where the motion starts and stops.
    trim = len(paces) // 6
    period = step / np.sort(paces)[trim : len(paces) - trim].mean() if paces.size else step * chosen.lag
    cycles, in_step = np.interp(times, grid, cycles), np.interp(times, grid, in_step) > 0.5
    cycles -= _phase_of_peak(cycles[in_step], (peak - running_mean(peak, chosen.lag))[in_step], chosen.lag)
    return Rhythm(float(period), chosen.strength, np.where(in_step, cycles - math.floor(cycles[0]), np.nan))


def running_mean(values: np.ndarray, length: float) -> np.ndarray:
    """The mean of `values` over `length` samples. Near the ends it is that of the nearest whole stretch."""
    count = len(values)
    span = min(max(round(length), 1), count)
    sums = np.concatenate([np.zeros_like(values[:1]), values.cumsum(0)])
    means = (sums[span:] - sums[:-span]) / span
    return means[(np.arange(count) - span // 2).clip(0, count - span)]


def _evenly_spaced(times: np.ndarray, signal: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Times a usual step apart, the signal then, and where it is known and not only drawn across a gap."""
    step = max(float(np.median(np.diff(times))), np.ptp(times) / (8 * len(times)))
    grid = np.linspace(times[0], times[-1], round(np.ptp(times) / step) + 1)
    after = np.searchsorted(times, grid).clip(1, len(times) - 1)
    known = np.minimum(grid - times[after - 1], times[after] - grid) < 1.01 * step
    return grid, np.column_stack([np.interp(grid, times, channel) for channel in signal.T]), known


def _choose(values: np.ndarray, known: np.ndarray, noise: float, step: float = 1) -> Repeat | str:
    """The repeat that is the period, or the reason that there is none. `step` is the seconds between samples."""
    lags = SHORTEST * _LAG_RATIO ** np.arange(-1, math.log(len(values) / HINT_CYCLES / SHORTEST, _LAG_RATIO))
    repeats = [_repeat(values, known, lag, noise) for lag in lags]
    if max(each.size for each in repeats) < noise:
        return "it hardly changes"
    triples = zip(repeats, repeats[1:], repeats[2:], strict=False)
    peaks = [each for before, each, after in triples if before.strength <= each.strength > after.strength]
    strong = [each for each in peaks if each.strength >= MIN_STRENGTH and each.size >= noise]
    if sure := [each for each in strong if each.evidence >= MIN_EVIDENCE and MIN_CYCLES * each.lag <= len(values)]:
        largest = max(each.size for each in sure)
        sure = [each for each in sure if each.size >= MINOR * largest]
        best = max(each.strength for each in sure)
        chosen = next(each for each in sure if each.strength >= NEARLY_AS_STRONG * best)
        # A longer lag also has longer changes, which stand out better from noise, so its parts are tried with those.
        changes, valid, _ = _changes(values, known, chosen.lag, noise)
        for lag in (chosen.lag / parts for parts in (3, 2) if chosen.lag / parts >= SHORTEST):
            if (strength := _correlation(changes, valid, lag)[0]) >= NEARLY_AS_STRONG * chosen.strength:
                return chosen._replace(lag=lag, strength=strength)
        return chosen
    if likely := [each for each in strong if each.evidence >= MIN_EVIDENCE / 2]:
        seconds = step * max(likely, key=lambda each: each.evidence).lag
        return f"something recurs after about {seconds:,.2f} s, but too seldom to be told from chance"
    return f"nothing repeats with a period of up to {lags[-1] * step:,.2f} s"


def _in_stretches(values: np.ndarray, known: np.ndarray, noise: float) -> Repeat | None:
    """The best repeat of a half, a quarter, ... of the signal. More tries give chance more, so more is asked."""
    for halvings in range(1, min(int(math.log2(len(values) / SHORTEST_STRETCH)), 6) + 1):
        stretches = zip(np.array_split(values, 2**halvings), np.array_split(known, 2**halvings), strict=True)
        found = [each for part, seen in stretches if isinstance(each := _choose(part, seen, noise), Repeat)]
        clear = [each for each in found if each.evidence >= MIN_EVIDENCE + halvings and each.strength >= CLEAR]
        if clear:
            return sorted(clear)[len(clear) // 2]
    return None


def _changes(values: np.ndarray, known: np.ndarray, lag: float, noise: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The changes over a seventh of a period, where they are known, and their usual size.

    Their mean over whole periods is taken out, which removes a drift and leaves a cycle as it is. Large ones are scaled
    down, or two posts that an object passes behind would outweigh all its steps.
    """
    reach = max(round(lag / 7), 1)
    valid = known[reach:] & known[:-reach]
    changes = (values[reach:] - values[:-reach]) * valid[:, None]
    span = 2 * lag if 2 * lag <= len(changes) else lag
    changes -= running_mean(changes, span) * (valid / (running_mean(valid.astype(float), span) + 1e-9))[:, None]
    power = np.einsum("ij,ij->i", changes, changes)
    usual, most = np.quantile(power[valid], (0.5, 0.75)) if valid.any() else (0.0, 0.0)
    return changes / np.sqrt(power + usual + noise**2)[:, None], valid, math.sqrt(most)


def _repeat(values: np.ndarray, known: np.ndarray, lag: float, noise: float) -> Repeat:
    """The evidence is Fisher's z of the correlations after one period and after two, which smooth noise lacks."""
    changes, valid, size = _changes(values, known, lag, noise)
    (strength, pairs), (second, second_pairs) = (_correlation(changes, valid, count * lag) for count in (1, 2))
    if not pairs:
        return Repeat(lag, 0.0, 0.0, size)
    # Bartlett's formula: how many neighbouring samples amount to one independent one.
    shifts = np.unique(np.linspace(0, lag / 2, 5).round().astype(int))
    alike = np.array([np.square(changes[shift:].T @ changes[: len(changes) - shift]).sum() for shift in shifts])
    dependent = max(2 * np.trapezoid(alike, shifts), alike[0]) / np.vdot(changes, changes) ** 2
    total = math.atanh(strength) * pairs + math.atanh(second) * second_pairs
    return Repeat(lag, strength, total / math.sqrt((pairs + second_pairs) * dependent), size)


def _correlation(changes: np.ndarray, valid: np.ndarray, lag: float) -> tuple[float, int]:
    """That of the changes with those `lag` samples later, and the number of pairs."""
    whole, part = int(lag), lag % 1
    both = valid[: -whole - 1] & valid[whole:-1] & valid[whole + 1 :]
    first, later = changes[: -whole - 1][both], ((1 - part) * changes[whole:-1] + part * changes[whole + 1 :])[both]
    power = np.vdot(first, first) + np.vdot(later, later)
    return (0.999 * float(2 * np.vdot(first, later) / power), len(first)) if power else (0.0, 0)


def _follow(values: np.ndarray, known: np.ndarray, lag: float, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """The cycles done at each sample, from any origin, and whether the motion is in step with them there."""
    changes, valid, _ = _changes(values, known, lag, noise)
    in_step = valid
    at = np.arange(len(changes)) + (len(values) - len(changes)) / 2

    def nearby(series: np.ndarray) -> np.ndarray:
        return gaussian_filter1d(series, lag / 2, axis=0, mode="constant", truncate=3)

    # A first phase comes from the fundamental, by complex demodulation.
    waves = nearby(changes * np.exp(-2j * np.pi * at / lag)[:, None])
    pattern = np.linalg.eigh(waves.conj().T @ waves)[1][:, -1]
    offset = np.unwrap(np.angle(waves @ pattern)) / (2 * np.pi)
    for _ in range(6):  # Gauss-Newton steps then fit each stretch to the mean cycle, with its harmonics.
        basis, slopes = _harmonics(at / lag + offset, lag)
        shape = np.linalg.lstsq(basis[in_step], changes[in_step], rcond=None)[0]
        mean, slope = (each @ shape * valid[:, None] for each in (basis, slopes))
        steepness = nearby(np.square(slope).sum(1))
        offset += nearby(((changes - mean) * slope).sum(1)) / (steepness + 0.02 * steepness.mean())
        agreement = nearby((changes * mean).sum(1)) / (nearby(np.square(mean).sum(1)) + 1e-12)
        in_step = agreement > IN_STEP * np.quantile(agreement[valid], 0.9)
    samples = np.arange(len(values))
    return samples / lag + np.interp(samples, at, offset), known & (np.interp(samples, at, in_step) > 0.5)


def _harmonics(cycles: np.ndarray, lag: float) -> tuple[np.ndarray, np.ndarray]:
    """The sines and cosines that a period of `lag` samples can show, and their slopes by the phase."""
    rates = 2 * np.pi * np.arange(1, min(max(int(lag / 2 - 0.5), 1), _HARMONICS) + 1)
    cos, sin = np.cos(cycles[:, None] * rates), np.sin(cycles[:, None] * rates)
    return np.hstack([cos, sin]), np.hstack([-rates * sin, rates * cos])


def _phase_of_peak(cycles: np.ndarray, series: np.ndarray, lag: float) -> float:
    shape = np.linalg.lstsq(_harmonics(cycles, lag)[0], series, rcond=None)[0]
    phases = np.arange(200) / 200
    return float(phases[np.argmax(_harmonics(phases, lag)[0] @ shape)])
