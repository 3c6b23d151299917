"""The wall's segments and strain, the curve without steps, and the reasons for review, on exact shapes."""

import numpy as np
import pytest

from phitrack.cardiac import Analysis, measure
from phitrack.cardiac.curves import without_steps
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT
from phitrack.geometry import Outline
from phitrack.io.medical import Loop, Study
from phitrack.tracking import Result

ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
RADII, SCALES = np.array([25, 25, 24, 22, 19, 15, 9]), np.array([1, 0.85, 0.7, 0.85])
STUDY = Study((Loop(np.zeros((4, 160, 160), np.uint8)),) * 7, None, None, (1, 1), tuple(range(0, 70, 10)), cyclic=True)


def disc(radii):
    return Outline.from_polygon(np.column_stack([80 + radii * np.cos(ANGLES), 80 + radii * np.sin(ANGLES)]))


def ventricles(wall=8.0, right_x=-1):
    """The muscle keeps its area, and the right cavity beside it has the same stroke volume."""
    inner, outer, right = {}, {}, {}
    for level, phase in np.ndindex(len(RADII), len(SCALES)):
        rest, now = RADII[level], RADII[level] * SCALES[phase]
        radii = np.sqrt(now**2 + (rest + wall) ** 2 - rest**2)
        inner[level, phase], outer[level, phase] = disc(now), disc(radii)
        arc, septum = right_x * np.exp(1j * np.linspace(-np.pi / 3, np.pi / 3, 40)), np.median(radii) + 1
        crescent = 80 + 80j + np.r_[septum * arc, np.sqrt(septum**2 + 3 * now**2) * arc[::-1]]
        right[level, phase] = Outline.from_polygon(np.column_stack([crescent.real, crescent.imag]))
    return {CAVITY: inner, EPICARDIUM: outer, RIGHT: right}


def reasons(outlines, confidences=None):
    results = {
        structure: {at: Result((160, 160), "tracked", o, o, o, (confidences or {}).get(at, 1)) for at, o in own.items()}
        for structure, own in outlines.items()
    }
    return " ".join(Analysis(STUDY, results).review_reasons)


def test_the_right_ventricle_and_the_strains():
    inner, outer, right = ventricles().values()
    found = measure(STUDY, inner, epicardia=outer, right=right)
    assert found.rv_edv_ml == pytest.approx(np.pi * np.sum(RADII**2) / 100, rel=0.01)
    assert found.rv_ef_percent == pytest.approx(51, abs=0.5)
    assert found.strain_curves_percent["circumferential"] == pytest.approx(100 * (SCALES - 1), abs=0.3)
    wide = RADII[:-1]
    thickened = np.sqrt((0.7 * wide) ** 2 + (wide + 8) ** 2 - wide**2) - 0.7 * wide
    assert found.strain_curves_percent["radial"][2] == pytest.approx(100 * (thickened.mean() / 8 - 1), abs=1)


@pytest.mark.parametrize(
    ("right_x", "bearing_deg", "name"),
    [(-1, 150, "inferoseptal"), (-1, 270, "anterior"), (-1, 90, "inferior"), (1, 90, "anterior")],
)
def test_segments_are_placed_by_the_right_ventricle(right_x, bearing_deg, name):
    bulge = 8 + 5 * np.exp(12 * (np.cos(ANGLES - np.radians(bearing_deg)) - 1))
    inner, outer, right = ventricles(bulge, right_x).values()
    segments = measure(STUDY, inner, epicardia=outer, right=right).segments
    assert [each.number for each in segments] == list(range(1, 17))
    assert max(segments[6:12], key=lambda each: each.thickness_ed_mm).name == f"mid {name}"
    assert min(each.thickness_ed_mm for each in segments) == pytest.approx(8, abs=0.2)
    assert min(each.thickening_percent for each in segments) > 10


def test_a_slice_leaves_the_curve_gradually_unless_it_is_excluded():
    volumes, nowhere = np.array([[12.0, 12, 0, 0, 0, 12], [100, 90, 80, 70, 80, 90]]), np.zeros((2, 6), bool)
    assert without_steps(volumes, nowhere, {0, 3}, True) == pytest.approx([112, 98, 84, 70, 84, 98])
    assert without_steps(volumes, volumes == 0, {0, 3}, True) == pytest.approx(volumes.sum(axis=0))


def test_a_consistent_heart_needs_no_review():
    assert reasons(ventricles()) == ""


def test_each_inconsistency_is_a_reason_for_review():
    good = ventricles()
    rigid = {each: {(level, at): own[level, 0] for level, at in own} for each, own in good.items()}
    assert "mass is unsteady" in reasons(good | {EPICARDIUM: rigid[EPICARDIUM]})
    assert "stroke volumes disagree" in reasons(good | {RIGHT: rigid[RIGHT]})
    assert "base is uncertain" in reasons(good, {(0, 2): 0.3})
    for missing, reason in (({5, 6}, "still wide"), ({3}, "gap after slice 2"), ({0, 1, 2, 3}, "too few")):
        assert reason in reasons(
            {s: {at: o for at, o in own.items() if at[0] not in missing} for s, own in good.items()}
        )
