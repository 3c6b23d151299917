"""Both ventricles through a short-axis stack, with no start and with a reader's guidance."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from phitrack.cardiac import analyse, find_ventricle, read_contours, read_study, track_slice
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT
from phitrack.errors import InputError
from phitrack.io.medical import Loop, Study, read_label_volume, read_volume
from phitrack.metrics import dice
from phitrack.scenes.heart import Heart

NOTHING = np.zeros((96, 96), bool)


@pytest.fixture(scope="module")
def study(study_of, heart):
    return study_of(heart)


@pytest.fixture(scope="module")
def found(study):
    return analyse(study)


@pytest.mark.parametrize("ef", [20, 50, 72])
def test_ejection_fraction_on_a_noisy_phantom_with_papillary_muscles(study_of, ef):
    heart = Heart(ef, slices=4, size=96, noise=0.08, seed=ef)
    measures = analyse(study_of(heart)).measures
    assert measures.ef_percent == pytest.approx(ef, abs=4)
    assert measures.es_phase == pytest.approx(7, abs=1)
    assert measures.wall_thickness_ed_mm == pytest.approx(heart.wall_mm, abs=1)
    assert np.ptp(measures.masses_g) < 0.15 * measures.mass_g


def test_all_three_structures_are_found_and_keep_apart(found, heart):
    truths = {CAVITY: heart.cavity, EPICARDIUM: heart.epicardium, RIGHT: heart.right_cavity}
    for place in np.ndindex(heart.slices, heart.phases):
        cavity, outer, right = masks = [found.results[each][place].mask for each in truths]
        assert min(dice(mask, truth(*place)) for mask, truth in zip(masks, truths.values(), strict=True)) > 0.85
        assert not (cavity & ~outer).any() and (outer & right).sum() <= 2


def test_slices_beyond_the_heart_are_empty_whichever_way_the_stack_runs(study, heart):
    beyond = Loop(np.random.default_rng(0).integers(40, 60, study.slices[0].images.shape, np.uint8))
    for way in (1, -1):
        longer = Study((beyond, beyond, *study.slices[::way], beyond), spacing_mm=study.spacing_mm, cyclic=True)
        assert list(find_ventricle(longer)) == [(2, 0), (3, 0), (4, 0), (5, 0)]


def test_salt_and_pepper_changes_little(study, found):
    draws = np.random.default_rng(0).random((len(study.slices), *study.slices[0].images.shape))
    noisy = np.where(draws < 0.2, 0, np.where(draws < 0.4, 255, [loop.images for loop in study.slices]))
    measures = analyse(replace(study, slices=tuple(map(Loop, noisy.astype(np.uint8))))).measures
    assert measures.ef_percent == pytest.approx(found.measures.ef_percent, abs=4)


def test_a_click_in_the_right_ventricle_changes_nothing(study, found, heart):
    point = np.argwhere(heart.right_cavity(1, 0)).mean(axis=0)[::-1]
    assert analyse(study, point=point).measures.edv_ml == found.measures.edv_ml
    for point, level, message in (((96, 5), 1, "outside"), ((5, 5), 6, "slices 0 to 3")):
        with pytest.raises(InputError, match=message):
            find_ventricle(study, point, level)


def test_a_study_without_a_short_axis_heart_is_refused(study):
    noise = np.random.default_rng(0).normal(size=(4, 96, 96))
    blobs = [(120 + 600 * cv2.GaussianBlur(each, (0, 0), 4)).clip(0, 255).astype(np.uint8) for each in noise]
    for loops in ([Loop(np.array([each] * 10)) for each in blobs], [Loop(np.zeros((10, 96, 96), np.uint8))] * 4):
        with pytest.raises(InputError, match="no short-axis heart"):
            analyse(replace(study, slices=tuple(loops)))


@pytest.mark.parametrize("phases", [[4], [7], [0, 4]])
def test_a_cycle_starts_at_any_phases(study, heart, phases):
    results = track_slice(study, 1, {phase: heart.cavity(1, phase) for phase in phases})
    assert [phase for phase, result in enumerate(results) if result.status == "keyframe"] == phases
    assert all(np.array_equal(results[phase].mask, heart.cavity(1, phase)) for phase in phases)
    assert min(dice(result.mask, heart.cavity(1, phase)) for phase, result in enumerate(results)) > 0.94


def test_a_readers_contours_are_kept_and_set_the_convention(study, found, heart):
    wide = cv2.dilate(heart.cavity(1, 0).view(np.uint8), np.ones((3, 3))) > 0
    narrow = cv2.erode(heart.right_cavity(1, 0).view(np.uint8), np.ones((3, 3))) > 0
    guided = analyse(study, {(1, 0): wide}, right={(1, 0): narrow})
    assert np.array_equal(guided.cavities[1, 0].mask, wide)
    assert np.array_equal(guided.results[RIGHT][1, 0].mask, narrow)
    assert guided.cavities[1, 4].area > 1.07 * found.cavities[1, 4].area
    assert guided.results[RIGHT][1, 4].area < 0.9 * found.results[RIGHT][1, 4].area


def test_a_slice_that_is_empty_at_end_systole_leaves_the_ventricle_round_it(study, heart):
    statuses = [result.status for result in track_slice(study, 0, {0: heart.cavity(0, 0), 4: NOTHING})]
    assert statuses[:2] == ["keyframe", "tracked"] and statuses[3:6] == ["absent"] * 3 and statuses[8] == "tracked"


def test_the_epicardium_stays_outside_even_if_drawn_inside(study, heart):
    analysis = analyse(study, {(1, 0): heart.cavity(1, 0)}, {(1, 0): np.roll(heart.cavity(1, 0), 4, 1)})
    for place, result in analysis.counted.items():
        wall = analysis.epicardia[place]
        assert not (result.mask & ~wall.mask((96, 96))).any()
        assert wall.area > result.area


def test_real_mr_with_and_without_contours(data):
    patient = min((data / "cardiac/sunnybrook").iterdir())
    study = read_study(patient / "dicom")
    full, emptied = (read_contours(patient / name, study).cavities for name in ("ed", "es"))
    expert = 100 * (1 - np.sum(list(emptied.values())) / np.sum(list(full.values())))
    for start, floor in ((full, 0.91), (None, 0.8)):
        analysis = analyse(study, start)
        assert np.mean([dice(analysis.cavities[place].mask, mask) for place, mask in emptied.items()]) > floor
        assert analysis.measures.ef_percent == pytest.approx(expert, abs=6)


def test_real_hearts_of_five_diagnoses_that_the_network_has_not_seen(data):
    scores = []
    for patient in sorted((data / "cardiac/acdc").iterdir())[::6]:
        full, emptied = (read_volume(patient / f"{end}.nii.gz") for end in ("ed", "es"))
        loops = tuple(map(Loop, np.stack([full.slices[0].images, emptied.slices[0].images], axis=1)))
        analysis = analyse(Study(loops, spacing_mm=full.spacing_mm, cyclic=True))
        truth = read_label_volume(patient / "ed_labels.nii.gz")
        masks = {
            each: np.array([own[at, 0].mask for at in range(len(loops))]) for each, own in analysis.results.items()
        }
        scores.append(
            [dice(masks[CAVITY], truth == 3), dice(masks[EPICARDIUM], truth > 1), dice(masks[RIGHT], truth == 1)]
        )
    assert (np.mean(scores, axis=0) > (0.94, 0.93, 0.85)).all()


def test_a_real_four_chamber_view_is_refused_even_unnamed(data):
    view = read_study(data / "dicom/siemens_cine/Se6")
    for study in (view, replace(view, plane=None), replace(view, plane=None, slices=view.slices * 4)):
        with pytest.raises(InputError, match="short-axis"):
            analyse(study)
