import numpy as np
import pytest

from phitrack import ShapeModel, scenes
from phitrack.shape.pca import modes_for_share
from phitrack.shape.selection import caim, dependent, entropy, interdependence, select_modes

COIN, OTHER_COIN = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])


def test_entropies_of_fair_coins():
    assert (entropy(COIN), entropy(COIN, OTHER_COIN)) == pytest.approx(np.log([2, 4]))
    assert interdependence(COIN, OTHER_COIN) == pytest.approx(0)
    assert interdependence(COIN, 1 - COIN) == pytest.approx(1)


def test_dependence_needs_enough_samples():
    # 2n·I is 2.77 for two samples and 5.55 for four; χ² with one degree of freedom is 3.84 at 5%.
    assert not dependent(COIN[1:3], COIN[1:3], 0.05)
    assert dependent(COIN, COIN, 0.05)
    assert not dependent(COIN, np.zeros(4), 0.05)


def test_a_mode_that_is_a_function_of_a_larger_one_is_dropped():
    first, third = np.random.default_rng(0).standard_normal((2, 300))
    assert select_modes(np.column_stack((first, (first**2 - 1) / 2**0.5, third))) == [0, 2]


def test_caim_keeps_the_largest_mode_of_a_gait_and_drops_others():
    model = ShapeModel.from_masks(scenes.runner_masks())
    selected = caim(model)
    assert 1 <= len(selected.modes) < len(model.modes)
    assert np.array_equal(selected.modes[0], model.modes[0])


def test_a_share_of_98_percent_keeps_27_of_the_eigenvalues_in_zhao_table_1():
    table = """170424 138281 63030 51409 39551 25377 22698 15312 11525 8051 6576 4771 4237 3910 3239 2524 2493 1827
        1784 1402 1499 1321 1146 992 960 864 800 683 652 599 568 525 464 461 430 409 369 360 344 338 277 271 249 234
        224 211 203 199 177 171 161 151 145 138 135 127 115 111 108 104 100 94 92 85 82 81 75 71 66 64 61 58 56 53 50
        48 47 45 44 42 41 0 40 38 36 35 33 31 29 12 27 14 15 17 18 19 24 23 22 20"""
    eigenvalues = np.sort(np.array(table.split(), float))[::-1]
    assert modes_for_share(eigenvalues / eigenvalues.sum(), 0.98) == 27
