from dataclasses import replace

import numpy as np
import pytest

from phitrack.cardiac import Analysis, measure
from phitrack.cardiac.beats import find_beats, preferring
from phitrack.cardiac.structures import CAVITY
from phitrack.cardiac.volumes import area_length, disc_heights, method_of_discs
from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.geometry.long_axis import LongAxis
from phitrack.geometry.star import Star
from phitrack.io.medical import Loop, Study
from phitrack.tracking import Result

ANGLES = np.linspace(0, 2 * np.pi, 200, endpoint=False)
SCALES = np.array([1, 0.9, 0.8, 0.7, 0.8, 0.85, 0.9, 0.95])


def ellipse(a, b, turn=0.0, angles=ANGLES):
    points = (a * np.cos(angles) + 1j * b * np.sin(angles)) * np.exp(1j * turn)
    return np.column_stack([points.real, points.imag])


def outline(points, spacing=(1, 1)):
    return Outline.from_polygon(points / spacing + 70)


def blank(slices, **facts):
    return Study((Loop(np.zeros((8, 140, 140), np.uint8), np.arange(8) / 10),) * slices, cyclic=True, **facts)


def ellipsoid_ml(a, b, c):
    return 4 / 3 * np.pi * a * b * c / 1000


@pytest.mark.parametrize("turn", [0, 0.7, 2.5, 4])
def test_long_axis_formulas_give_an_ellipsoid_its_volume(turn):
    four, two = LongAxis.of(ellipse(45, 25, turn)), LongAxis.of(ellipse(45, 18, -turn))
    for formula in (method_of_discs, area_length):
        assert formula(four) / 1000 == pytest.approx(ellipsoid_ml(45, 25, 25), rel=0.004)
        assert formula(four, two) / 1000 == pytest.approx(ellipsoid_ml(45, 25, 18), rel=0.004)


@pytest.mark.parametrize("turn", [0, 1.2, 3, 5])
def test_the_axis_runs_from_the_valve_to_the_apex(turn):
    axis = LongAxis.of(ellipse(80, 24, turn, np.linspace(-np.pi / 2, np.pi / 2, 200)))
    assert axis.base == pytest.approx([0, 0], abs=0.5)
    assert axis.apex == pytest.approx([80 * np.cos(turn), 80 * np.sin(turn)], abs=0.6)
    assert method_of_discs(axis) / 1000 == pytest.approx(ellipsoid_ml(80, 24, 24) / 2, rel=0.005)


def test_each_disc_reaches_half_way_to_its_neighbours():
    assert disc_heights(np.array([0.0, 2, 6])).tolist() == [2, 3, 4]


def test_a_star_is_made_convex():
    dented = Star(np.zeros(2), np.where(np.arange(128) == 5, 2.0, 10))
    assert dented.convex().radii == pytest.approx(10, abs=0.02)


@pytest.fixture(scope="module")
def stack():
    """An ellipsoid in a tube of muscle 8 mm thick, on pixels that are not square."""
    positions, spacing = np.arange(-36.0, 37, 8), (1.25, 0.8)
    study = blank(10, spacing_mm=spacing, positions_mm=tuple(positions), height_m=1.8, weight_kg=80)
    radii = {(s, p): 25 * np.sqrt(1 - (z / 40) ** 2) * k for s, z in enumerate(positions) for p, k in enumerate(SCALES)}
    inner = {place: outline(ellipse(r, r), spacing) for place, r in radii.items()}
    outer = {place: outline(ellipse(r + 8, r + 8), spacing) for place, r in radii.items() if place[1] in (0, 3)}
    return study, inner, outer, radii


def test_a_stack_gives_every_measure(stack):
    study, inner, outer, radii = stack
    found, edv = measure(study, inner, epicardia=outer), ellipsoid_ml(25, 25, 40)
    muscle = sum(np.pi * ((r + 8) ** 2 - r**2) * 8 for (_, phase), r in radii.items() if phase == 0) / 1000
    expected = {
        "edv_ml": edv,
        "esv_ml": 0.49 * edv,
        "stroke_volume_ml": 0.51 * edv,
        "ef_percent": 51,
        "heart_rate_bpm": 75,
        "cardiac_output_l_per_min": 0.51 * edv * 75 / 1000,
        "peak_ejection_rate_ml_per_s": (1 - 0.8**2) * edv / 0.2,
        "peak_filling_rate_ml_per_s": (0.85**2 - 0.7**2) * edv / 0.2,
        "mass_g": 1.05 * muscle,
        "wall_thickness_ed_mm": 8,
        "wall_thickness_es_mm": 8,
        "fac_percent": 51,
        "strain_from_contour_length_percent": -30,
        "body_surface_m2": 2,
        "edv_index_ml_per_m2": edv / 2,
        "mass_index_g_per_m2": 1.05 * muscle / 2,
    }
    assert (found.ed_phase, found.es_phase) == (0, 3)
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected, rel=0.012)


def test_an_excluded_slice_counts_for_nothing_at_that_phase(stack):
    study, inner, _, radii = stack
    whole, part = measure(study, inner), measure(study, inner, {(4, 3)})
    assert whole.esv_ml - part.esv_ml == pytest.approx(np.pi * radii[4, 3] ** 2 * 8 / 1000, rel=0.01)
    assert part.edv_ml == whole.edv_ml


def test_contours_on_every_other_slice_still_fill_the_ventricle(stack):
    study, inner, *_ = stack
    sparse = measure(study, {place: each for place, each in inner.items() if place[0] % 2})
    assert sparse.edv_ml == pytest.approx(ellipsoid_ml(25, 25, 40), rel=0.03)


def test_what_cannot_be_known_is_not_reported(stack):
    study, inner, outer, _ = stack
    uncalibrated = measure(replace(study, spacing_mm=None), inner, epicardia=outer).scalars()
    assert uncalibrated["ef_percent"] == pytest.approx(51, abs=0.5)
    assert all(value is None for name, value in uncalibrated.items() if "_ml" in name or name.endswith(("_mm", "_g")))
    for levels in ([4], [1, 8]):
        few = measure(study, {place: each for place, each in inner.items() if place[0] in levels})
        assert (few.ef_percent, few.edv_ml, few.volumes_ml) == (None, None, None)
        assert few.fac_percent == pytest.approx(51, abs=0.5)
    assert measure(study, inner, epicardia={(4, 0): outer[4, 0]}).mass_g is None
    assert measure(study, {}).ef_percent is None


def long_axis_view(width, **facts):
    shapes = {(0, phase): outline(ellipse(45 * scale, width * scale, 1)) for phase, scale in enumerate(SCALES)}
    results = {place: Result((140, 140), "tracked", each) for place, each in shapes.items()}
    return Analysis(blank(1, **facts), {CAVITY: results})


def test_long_axis_views_give_single_plane_and_biplane_volumes():
    four, two = long_axis_view(25, spacing_mm=(1, 1)), long_axis_view(18, spacing_mm=(1, 1))
    both = replace(four, second_view=two).measures
    assert four.measures.view == "long-axis"
    assert four.measures.edv_ml == pytest.approx(ellipsoid_ml(45, 25, 25), rel=0.01)
    assert four.measures.strain_from_contour_length_percent == pytest.approx(-30, abs=1)
    assert [both.edv_ml, both.edv_area_length_ml] == pytest.approx([ellipsoid_ml(45, 25, 18)] * 2, rel=0.01)
    assert both.ef_percent == pytest.approx(100 * (1 - 0.7**3), abs=0.5)
    assert both.stroke_volume_ml == both.edv_ml - both.esv_ml
    with pytest.raises(InputError, match="calibrated"):
        replace(four, second_view=long_axis_view(18)).measures.scalars()


def test_a_drawn_phase_wins_only_a_near_tie():
    curve = np.array([99, 100, 70, 50, 60])
    assert preferring((1, 3), curve, {0, 4}) == (0, 3)
    assert preferring((1, 3), curve, ()) == (1, 3)


def test_a_long_curve_is_split_into_its_whole_beats():
    frames = np.arange(5, 70)
    curve = 100 + 30 * np.cos(2 * np.pi * frames / 20) + np.random.default_rng(0).normal(0, 0.5, len(frames))
    assert np.array(find_beats(curve, cyclic=False)) + 5 == pytest.approx(
        np.array([(20, 30), (40, 50), (60, 69)]), abs=1
    )
    assert find_beats(np.linspace(100, 40, 10), cyclic=False) == [(0, 9)]
    assert find_beats(np.linspace(40, 100, 10), cyclic=False) == [(9, 0)]
