import cv2
import numpy as np
import pytest

from phitrack import Tracker
from phitrack.cardiac import analyse, find_ventricle, measure, read_contours, read_study, track_slice
from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.io.medical import Loop, Study, open_loop, read_label_volume
from phitrack.metrics import dice
from phitrack.scenes.heart import Heart


def diastole(heart):
    return {(level, 0): heart.cavity(level, 0) for level in range(heart.slices)}


@pytest.mark.parametrize("ef", [20, 35, 50, 65, 75])
def test_ejection_fraction_on_a_noisy_phantom_with_papillary_muscles(study_of, ef):
    heart = Heart(ef, slices=4, size=96, noise=0.08, seed=ef)
    analysis = analyse(study_of(heart), diastole(heart))
    assert analysis.measures.ef_percent == pytest.approx(ef, abs=3)
    assert analysis.measures.es_phase == pytest.approx(7, abs=1)
    assert analysis.measures.wall_thickness_ed_mm == pytest.approx(heart.wall_mm, abs=1)
    assert dice(analysis.cavities[1, 7].mask, heart.cavity(1, 7)) > 0.95
    assert dice(analysis.epicardia[1, 7].mask((96, 96)), heart.epicardium(1, 7)) > 0.93


@pytest.mark.parametrize("phases", [[4], [7], [0, 4]])
def test_a_cycle_starts_at_any_phases_and_closes(study_of, heart, phases):
    results = track_slice(study_of(heart), 1, {phase: heart.cavity(1, phase) for phase in phases})
    assert [phase for phase, result in enumerate(results) if result.status == "keyframe"] == phases
    assert all(np.array_equal(results[phase].mask, heart.cavity(1, phase)) for phase in phases)
    assert min(dice(result.mask, heart.cavity(1, phase)) for phase, result in enumerate(results)) > 0.95


def test_an_empty_keyframe_takes_the_slice_out_at_that_phase(study_of, heart):
    results = track_slice(study_of(heart), 0, {0: heart.cavity(0, 0), 4: np.zeros((96, 96), bool)})
    assert [result.status for result in results[3:6]] == ["tracked", "absent", "tracked"]


def test_the_epicardium_stays_outside_even_if_drawn_inside(study_of, heart):
    analysis = analyse(study_of(heart), {(1, 0): heart.cavity(1, 0)}, {(1, 0): np.roll(heart.cavity(1, 0), 4, 1)})
    for place, result in analysis.cavities.items():
        wall = analysis.epicardia[place]
        assert not (result.mask & ~wall.mask((96, 96))).any()
        assert wall.area > result.area


def test_one_click_finds_the_slices_that_have_a_ventricle(study_of, heart):
    study = study_of(heart)
    beyond = Loop(np.random.default_rng(0).integers(40, 60, study.slices[0].images.shape, np.uint8))
    longer = Study((beyond, *study.slices, beyond), spacing_mm=study.spacing_mm, cyclic=True)
    found = find_ventricle(longer, (heart.centre[0] + 5, heart.centre[1] - 6))
    assert list(found) == [(1, 0), (2, 0), (3, 0), (4, 0)]
    assert min(dice(mask, heart.cavity(level - 1, 0)) for (level, _), mask in found.items()) > 0.88
    for point, level, message in (
        ((96, 5), 1, "outside"),
        ((5, 5), 6, "slices 0 to 5"),
    ):
        with pytest.raises(InputError, match=message):
            find_ventricle(longer, point, level)


def test_a_slice_without_part_of_its_wall_is_flagged(study_of, heart):
    study = study_of(heart)
    study.slices[0].images[:, 28:68, :50] = study.slices[0].images[0, 48, 52]
    assert list(analyse(study, {place: mask for place, mask in diastole(heart).items() if place[0] < 2}).doubts) == [0]


def speckled_loop(frames, period=16):
    """An apical view: a dark half ellipse, open to the atrium, in speckle that moves with it and keeps changing."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((150, 130), np.float32)
    tissue, images, masks = rng.normal(size=(2, 150, 130)), [], []
    for frame in range(frames):
        squeeze = np.sin(np.pi * frame / period) ** 2
        x, y = (columns - 65) / np.float32(1 - 0.25 * squeeze), (rows - 20) / np.float32(1 - 0.15 * squeeze)
        reach = np.hypot(x / 28, np.minimum(y - 90, 0) / 90)
        echo = np.where(reach < 1, 18, np.where(reach < 1.45, 120, 55))
        carried = [cv2.remap(part, x + 65, y + 20, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) for part in tissue]
        field = [cv2.GaussianBlur(part + 0.5 * rng.normal(size=x.shape), (0, 0), 1) for part in carried]
        images.append((echo * 2.8 * np.hypot(*field)).clip(0, 255).astype(np.uint8))
        masks.append((reach < 1) & (y < 90))
    return np.array(images), masks


def test_a_long_echo_loop_is_followed_and_split_into_beats():
    images, masks = speckled_loop(60)
    study = Study((Loop(images, np.arange(60) / 20),), modality="US", spacing_mm=(0.9, 0.9))
    analysis = analyse(study, {(0, 0): masks[0]})
    truth = measure(study, {(0, frame): Outline.from_mask(mask) for frame, mask in enumerate(masks)})
    assert min(dice(analysis.cavities[0, frame].mask, mask) for frame, mask in enumerate(masks)) > 0.92
    assert [beat.es_phase for beat in analysis.measures.beats] == pytest.approx([8, 24, 40, 56], abs=1)
    assert analysis.measures.heart_rate_bpm == pytest.approx(75, abs=3)
    assert analysis.measures.ef_percent == pytest.approx(truth.ef_percent, abs=5)
    assert [result.status for result in analysis.cavities.values()].count("keyframe") == 1


def test_a_still_echo_contour_does_not_creep():
    (image,), (mask,) = speckled_loop(1)
    tracker = Tracker(config="echo")
    tracker.start(image, mask)
    assert [tracker.step(image) for _ in range(40)][-1].area == pytest.approx(mask.sum(), rel=0.02)


def test_real_mr_from_contours_and_from_a_click(data):
    patient = min((data / "cardiac/sunnybrook").iterdir())
    study = read_study(patient / "dicom")
    full, emptied = (read_contours(patient / name, study).cavities for name in ("ed", "es"))
    expert = 100 * (1 - np.sum(list(emptied.values())) / np.sum(list(full.values())))
    middle = next(mask for (level, _), mask in full.items() if level == len(study.slices) // 2)
    for start, floor in ((full, 0.9), (find_ventricle(study, np.argwhere(middle).mean(0)[::-1]), 0.8)):
        analysis = analyse(study, start)
        assert np.mean([dice(analysis.cavities[place].mask, mask) for place, mask in emptied.items()]) > floor
        assert analysis.measures.ef_percent == pytest.approx(expert, abs=5)


def test_real_echo(data):
    loop, labels = sorted((data / "cardiac/echo").glob("*.nii.gz"))
    images, truth = open_loop(loop).images, read_label_volume(labels) == 1
    tracker = Tracker(config="echo")
    tracker.start(images[0], truth[0])
    scores = [dice(tracker.step(image).mask, mask) for image, mask in zip(images[1:], truth[1:], strict=True)]
    assert np.mean(scores) > 0.94
    assert scores[-1] > 0.91
