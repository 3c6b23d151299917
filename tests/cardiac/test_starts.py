import shutil

import nibabel
import numpy as np
import pytest
from PIL import Image

from phitrack.cardiac import read_contours, read_study
from phitrack.cardiac.starts import parse_exclusions
from phitrack.errors import InputError


@pytest.fixture(scope="module")
def study(exported):
    return read_study(exported / "dicom")


def label_volume(heart, cavity, wall, other):
    labels = np.array([wall * heart.epicardium(level, 4) for level in range(4)], np.uint8)
    labels[:, 30:60, 5:25] = other
    labels[np.array([heart.cavity(level, 4) for level in range(4)])] = cavity
    return labels.T


@pytest.mark.parametrize("name", ["15.png", "15.dcm.PNG", "es/15.bmp", "slice01_phase04.png"])
def test_a_mask_is_placed_by_its_name_and_its_holes_are_filled(study, heart, tmp_path, name):
    holed = heart.cavity(1, 4)
    holed[46:49, 52:55] = False
    (tmp_path / name).parent.mkdir(exist_ok=True)
    Image.fromarray(holed).save(tmp_path / name)
    cavities = read_contours(tmp_path, study).cavities
    assert list(cavities) == [(1, 4)]
    assert np.array_equal(cavities[1, 4], heart.cavity(1, 4))


@pytest.mark.parametrize("numbering", [(1, 2, 3), (3, 2, 1)])
def test_the_cavity_is_the_label_that_another_encloses(study, heart, tmp_path, numbering):
    nibabel.save(nibabel.Nifti1Image(label_volume(heart, *numbering), study.affine), tmp_path / "es.nii.gz")
    drawn = read_contours(tmp_path / "es.nii.gz", study, phase=4)
    assert np.array_equal(drawn.cavities[2, 4], heart.cavity(2, 4))
    assert np.array_equal(drawn.epicardia[2, 4], heart.epicardium(2, 4))
    with pytest.raises(InputError, match="`phase`"):
        read_contours(tmp_path / "es.nii.gz", study)


def test_labels_from_a_converter_that_flips_axes_are_turned_back(study, heart, tmp_path):
    image = nibabel.Nifti1Image(label_volume(heart, 1, 2, 0), study.affine)
    nibabel.save(image.slicer[:, ::-1, ::-1], tmp_path / "es.nii")
    assert np.array_equal(read_contours(tmp_path / "es.nii", study, phase=4).cavities[0, 4], heart.cavity(0, 4))


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("999.png", 96, "names no image"), ("2.png", 50, "50x50"), ("again/1.png", 96, "second, different contour")],
)
def test_masks_that_do_not_fit_are_refused(study, exported, tmp_path, name, size, message):
    shutil.copytree(exported / "ed", tmp_path, dirs_exist_ok=True)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    Image.fromarray(np.pad(np.ones((size - 40,) * 2, bool), 20)).save(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read_contours(tmp_path, study)


def test_a_mask_must_be_one_region(study, heart, tmp_path):
    cavity = heart.cavity(3, 0)
    Image.fromarray(cavity | np.pad([[True]], (3, 92))).save(tmp_path / "31.png")
    assert np.array_equal(read_contours(tmp_path, study).cavities[3, 0], cavity)
    Image.fromarray(cavity | np.roll(cavity, -35, axis=1)).save(tmp_path / "31.png")
    with pytest.raises(InputError, match="several parts"):
        read_contours(tmp_path, study)


def test_exclusions(study):
    assert parse_exclusions(["0: 3-4, 6", "1:9-0"], study) == {(0, 3), (0, 4), (0, 6), (1, 9), (1, 0)}
    assert len(parse_exclusions(["3"], study)) == study.phases
    for text in ("4", "0:10", "0:", "base", "-1"):
        with pytest.raises(InputError, match=f"`exclude` {text}"):
            parse_exclusions([text], study)
