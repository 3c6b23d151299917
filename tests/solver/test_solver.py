import numpy as np
import pytest

from phitrack import Outline, ShapeModel, load_settings
from phitrack.geometry import Window, signed_distance
from phitrack.metrics import jaccard
from phitrack.solver import Prior, minimise
from phitrack.solver.evolution import advance, regularise
from phitrack.terms import Evidence

WINDOW = Window(0, 0, 1, 100, 80)
ROWS, COLUMNS = np.indices(WINDOW.shape, np.float32)
SLOW = ["solver.iterations=200", "solver.step=3", "solver.band=4"]


def disc(x, radius, y=40):
    return radius - np.hypot(COLUMNS - x, ROWS - y)


def solve(start, truth, *overrides, prior=None):
    force = np.where(truth, np.float32(1), np.float32(-1)) if truth.dtype == bool else truth
    return minimise(WINDOW, start, Evidence(force), prior, load_settings("default", overrides))


def parts(phi):
    return len(Outline(WINDOW, phi).contours())


def test_a_step_edge_loses_height_by_its_length_over_its_area():
    target = np.where(COLUMNS[:, :20] < 10, np.float32(1), np.float32(-1))
    result = advance(target, np.full_like(target, 2), np.ones(target.shape, bool), sweeps=3000)
    assert result[30:50] == pytest.approx(target[30:50] * (1 - 2 / 10), abs=0.02)


def test_a_circle_shrinks_by_its_curvature():
    phi = advance(disc(50, 20), np.full(WINDOW.shape, 30, np.float32), np.ones(WINDOW.shape, bool), sweeps=2000)
    implicit_step = (20 + np.sqrt(20**2 - 4 * 30)) / 2  # r = 20 − 30/r
    assert np.sqrt(Outline(WINDOW, phi).area / np.pi) == pytest.approx(implicit_step, abs=0.1)


def test_nothing_moves_outside_the_band():
    start = disc(50, 10)
    solution = solve(start, np.ones(WINDOW.shape, bool), "solver.band=5", "solver.iterations=1")
    assert (solution.phi[start > -4] > 0).all()
    assert (solution.phi[start <= -5] < 0).all()


def test_a_contour_splits_and_merges():
    apart, together = np.maximum(disc(32, 11), disc(68, 11)), disc(50, 32)
    assert parts(solve(together, apart > 0, *SLOW).phi) == 2
    assert parts(solve(apart, together > 0, *SLOW).phi) == 1


def test_a_warm_start_needs_fewer_iterations_than_a_cold_one():
    truth = disc(50, 18) > 0
    warm, cold = (solve(start, truth, *SLOW) for start in (disc(48, 18), disc(50, 38)))
    assert min(jaccard(solution.phi > 0, truth) for solution in (warm, cold)) > 0.97
    assert warm.iterations < cold.iterations / 2


def test_the_regularising_term_flattens_a_steep_function_to_a_distance():
    phi = regularise(2 * disc(50, 20), weight=400)
    assert np.median(np.hypot(*np.gradient(phi))[np.abs(phi) < 4]) == pytest.approx(1, abs=0.15)


def test_the_regularising_term_can_stand_in_for_reinitialisation():
    truth = disc(50, 18) > 0
    assert jaccard(solve(disc(46, 30), truth, *SLOW, "solver.regularity=1").phi > 0, truth) > 0.95


@pytest.mark.parametrize("option", ["prior.norm=square", "prior.norm=tukey", "prior.support=interior"])
def test_the_prior_finds_its_pose_and_fills_what_the_image_does_not_show(option):
    def ellipse(x):
        return np.hypot((COLUMNS - x) / 30, (ROWS - 40) / 16) < 1

    model, truth = ShapeModel.from_masks([ellipse(50)]), ellipse(53)
    force = np.where(truth, np.float32(2), np.float32(-2))
    force[:, 45:60] = -0.3
    start, options = signed_distance(ellipse(50)), ("solver.iterations=20", "prior.weight=0.5", option)
    with_prior = solve(start, force, *options, prior=Prior(model, *model.project(ellipse(50))))
    assert parts(solve(start, force, *options).phi) == 2
    assert jaccard(with_prior.phi > 0, truth) > 0.88
    assert with_prior.prior.pose.x == pytest.approx(53, abs=0.7)
