import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from phitrack.analysis.rhythm import Rhythm, find_rhythm


def loop(cycles, noise=0.05):
    """Four channels that repeat together, the first of which peaks at each whole cycle."""
    turn = 2 * np.pi * cycles
    clean = np.column_stack([np.cos(turn), 0.6 * np.sin(turn), 0.4 * np.cos(2 * turn), 0.2 * np.sin(3 * turn)])
    return clean + noise * np.random.default_rng(0).standard_normal(clean.shape)


def rhythm(times, signal):
    return find_rhythm(times, signal, signal[:, 0], 0.01)


def phase_error(found, cycles):
    return np.nanmax(np.abs((found.cycles - cycles + 0.5) % 1 - 0.5))


@pytest.mark.parametrize(("period", "count"), [(3.5, 60), (7.3, 40), (10, 22), (31.7, 80), (12.6, 3000)])
def test_the_period_and_the_phase_are_found_to_a_fraction_of_a_frame(period, count):
    times, cycles = np.arange(count) / 25, 0.3 + np.arange(count) / period
    found = rhythm(times, loop(cycles))
    assert found.period == pytest.approx(period / 25, rel=0.01)
    assert found.strength > 0.6
    assert phase_error(found, cycles) < 0.05
    assert np.floor(found.cycles[[0, -1]]).tolist() == np.floor(cycles[[0, -1]]).tolist()


def test_a_drift_larger_than_the_cycle_does_not_hide_it():
    times = np.arange(90.0)
    found = rhythm(times, loop(times / 14) + np.outer(times / 9 + (times / 40) ** 2, [1, -2, 0.5, 1]))
    assert found.period == pytest.approx(14, rel=0.02)


def test_a_small_quick_flicker_is_not_taken_for_the_period():
    frames = np.arange(900.0)
    found = rhythm(frames, loop(frames / 250, noise=0.002) + 0.05 * loop(frames / 5, noise=0))
    assert found.period == pytest.approx(250, rel=0.02)


def test_uneven_times_and_a_gap():
    times = np.delete(np.cumsum(np.random.default_rng(1).uniform(0.03, 0.05, 150)), np.s_[50:80])
    found = rhythm(times, loop(times / 0.7))
    assert found.period == pytest.approx(0.7, rel=0.01)
    assert phase_error(found, times / 0.7) < 0.08


def test_the_phase_follows_a_changing_pace():
    cycles = np.cumsum(np.linspace(1 / 24, 1 / 16, 1500))
    found = rhythm(np.arange(1500.0), loop(cycles))
    assert found.period == pytest.approx(1500 / cycles[-1], rel=0.02)
    assert phase_error(found, cycles) < 0.05


def test_frames_at_rest_have_no_phase():
    found = rhythm(np.arange(600.0), loop(np.clip(np.arange(600), 400, 550) / 15))
    assert found.period == pytest.approx(15, rel=0.02)
    assert np.isnan(found.cycles[:380]).mean() > 0.95
    assert np.isfinite(found.cycles[410:540]).all()


def test_noise_of_any_smoothness_has_no_rhythm():
    rng = np.random.default_rng(2)
    noises = [rng.standard_normal((count, 6)) for count in (40, 80, 300) for _ in range(3)]
    signals = [each for x in noises for each in (x, x.cumsum(0), gaussian_filter1d(x, 3, axis=0))]
    assert not any(isinstance(rhythm(np.arange(len(x)), x), Rhythm) for x in signals)


@pytest.mark.parametrize(
    ("signal", "reason"),
    [
        (loop(np.arange(8) / 3), "too few frames"),
        (np.ones((50, 2)), "hardly changes"),
        (0.001 * loop(np.arange(50) / 10), "hardly changes"),
        (loop(np.arange(50) / 45), "nothing repeats"),
        (loop(np.arange(70) / 40), "too seldom"),
    ],
)
def test_the_reason_for_no_rhythm(signal, reason):
    assert reason in rhythm(np.arange(len(signal)), signal)
