"""What the heart network learns from, its file of weights, and tuning it."""

import nibabel
import numpy as np
import pytest

from phitrack.cardiac import run_study
from phitrack.cardiac.stored import read_report
from phitrack.cardiac.training.augmentation import BACKGROUND, LEFT, RIGHT, WALL, augmented
from phitrack.cardiac.training.examples import generated
from phitrack.cardiac.training.run import train
from phitrack.cardiac.training.studies import labelled_studies
from phitrack.errors import InputError
from phitrack.networks.heart import load_network, load_weights, save_weights, standardised


def labelled(folder, heart, numbering):
    for name, plane in (("a", heart.image), ("a_labels", lambda *at: np.uint8(numbering)[heart.labels(*at)])):
        volume = np.array([plane(level, 0) for level in range(heart.slices)]).T
        nibabel.save(nibabel.Nifti1Image(volume, np.diag([1.4, 1.4, 10, 1])), folder / f"{name}.nii.gz")
    return folder


def test_a_seed_fixes_the_generated_examples():
    first, again, other = (augmented(generated(rng), rng) for rng in map(np.random.default_rng, (1, 1, 2)))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert (first[0].mean(), first[0].std()) == pytest.approx((0, 1), abs=0.1)


@pytest.mark.parametrize(
    ("numbering", "allowed"),
    [
        ((0, 3, 2, 1), (BACKGROUND, LEFT, WALL, RIGHT)),
        ((0, 1, 2, 0), (BACKGROUND | RIGHT, LEFT, WALL, BACKGROUND | RIGHT)),
    ],
)
def test_a_labs_labels_may_have_any_numbering_and_lack_a_structure(tmp_path, heart, numbering, allowed):
    examples = labelled_studies([labelled(tmp_path, heart, numbering)])
    assert len(examples) == heart.slices
    assert np.array_equal(examples[1].allowed, np.take(allowed, heart.labels(1, 0)))


def test_training_refuses_what_it_cannot_use(tmp_path):
    with pytest.raises(InputError, match="name folders"):
        train(tmp_path / "weights.npz")
    with pytest.raises(InputError, match="holds no labels"):
        labelled_studies([tmp_path])


def test_other_weights_are_used_and_known_by_their_digest(exported, tmp_path):
    weights = load_weights()
    shipped = run_study(exported / "dicom", tmp_path / "shipped")
    weights["head.bias"][8:12] += 3  # the wall's
    save_weights(tmp_path / "own.npz", weights)
    assert run_study(exported / "dicom", tmp_path / "own", weights=tmp_path / "own.npz")["mass_g"] > shipped["mass_g"]
    assert len(read_report(tmp_path / "own")["weights_sha256"]) == 64
    (tmp_path / "own.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"own\.npz: not the weights"):
        run_study(exported / "dicom", tmp_path / "none", weights=tmp_path / "own.npz")


def test_tuning_repeats_and_the_runtime_computes_what_was_trained(tmp_path, heart):
    torch = pytest.importorskip("torch", reason="training needs the extra `train`")
    from phitrack.cardiac.training.fitting import UNet

    for name in ("one.npz", "two.npz"):
        train(tmp_path / name, [labelled(tmp_path, heart, (0, 1, 2, 3))], steps=2)
    one, two, shipped = map(load_weights, (tmp_path / "one.npz", tmp_path / "two.npz", None))
    assert all(np.array_equal(one[name], two[name]) for name in one)
    assert not np.array_equal(one["head.weight"], shipped["head.weight"])
    image = standardised(heart.image(1, 0))
    expected = UNet(one)(torch.from_numpy(image)[None, None])[0].detach().numpy()
    assert load_network(tmp_path / "one.npz")(image) == pytest.approx(expected, abs=1e-2)
