from itertools import permutations, product

import nibabel
import numpy as np
import pytest

from phitrack.errors import InputError
from phitrack.io.medical import read_label_volume

OBLIQUE = np.array([[0.9, -1.2, 0, 30], [1.2, 0.9, 0, -20], [0, 0, 8, 5], [0, 0, 0, 1]])
LABELS = np.random.default_rng(0).integers(0, 4, (6, 6, 6, 3), np.uint8)


def saved(path, image):
    nibabel.save(image, path)
    return path


@pytest.fixture
def cine(tmp_path):
    return saved(tmp_path / "cine.nii", nibabel.Nifti1Image(LABELS, OBLIQUE))


@pytest.mark.parametrize("affine", [OBLIQUE, np.diag([1.4, 1.4, 8, 1])])
@pytest.mark.parametrize("labels", [LABELS, LABELS[..., 0]], ids=["stack", "loop"])
def test_every_order_and_direction_of_the_axes_gives_the_same_labels(tmp_path, affine, labels):
    image = nibabel.Nifti1Image(labels, affine)
    cine = saved(tmp_path / "cine.nii", image)
    for order, ways in product(permutations(range(3)), product((1, -1), repeat=3)):
        path = saved(tmp_path / "labels.nii", image.as_reoriented(np.column_stack([order, ways])))
        assert np.array_equal(read_label_volume(path, cine), labels.T)


def test_cropped_labels_go_where_they_were_cut_from(tmp_path, cine):
    path = saved(tmp_path / "labels.nii", nibabel.load(cine).slicer[1:4, 2:, 3:5])
    expected = np.zeros_like(LABELS)
    expected[1:4, 2:, 3:5] = LABELS[1:4, 2:, 3:5]
    assert np.array_equal(read_label_volume(path, cine), expected.T)


@pytest.mark.parametrize("affine", [None, np.eye(4), np.diag([-1.5, -1.5, 8, 1])])
def test_labels_without_a_geometry_lie_voxel_on_voxel(tmp_path, cine, affine):
    path = saved(tmp_path / "labels.nii", nibabel.Nifti1Image(LABELS, affine))
    assert np.array_equal(read_label_volume(path, cine), LABELS.T)


def test_labels_of_another_place_are_refused(tmp_path, cine):
    elsewhere = OBLIQUE + np.outer([0, 0, 24, 0], [0, 0, 0, 1])
    with pytest.raises(InputError, match=r"labels\.nii: by its affine, \d+% of the labels lie outside"):
        read_label_volume(saved(tmp_path / "labels.nii", nibabel.Nifti1Image(LABELS, elsewhere)), cine)


def test_labels_a_hair_off_are_whole_numbers_and_probabilities_are_not(tmp_path):
    for factor in (1.0000001, 0.9999999):
        path = saved(tmp_path / "labels.nii", nibabel.Nifti1Image(LABELS * np.float32(factor), OBLIQUE))
        assert np.array_equal(read_label_volume(path), LABELS.T)
    with pytest.raises(InputError, match="not a label volume"):
        read_label_volume(saved(tmp_path / "soft.nii", nibabel.Nifti1Image(LABELS / 3, OBLIQUE)))
