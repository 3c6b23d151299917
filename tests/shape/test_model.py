import zipfile

import numpy as np
import pytest

from phitrack import InputError, Outline, Pose, ShapeModel, scenes
from phitrack.metrics import jaccard
from phitrack.sampling import EvenSample
from phitrack.shape.pca import modes_for_share
from phitrack.shape.registration import LIMIT, robust_weight, samples_of

SHAPE = (260, 300)


def pear(belly=0.0, neck=0.0):
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    radii = 40 * (
        1 + (0.25 + belly) * np.cos(2 * angles) + (0.2 + neck) * np.sin(3 * angles + 1) + 0.1 * np.sin(angles)
    )
    return np.column_stack((np.cos(angles), np.sin(angles))) * radii[:, None]


def drawn(points, pose=None):
    return Outline.from_polygon((pose or Pose(150, 130)).to_image(points)).mask(SHAPE)


@pytest.fixture(scope="module")
def pears():
    return ShapeModel.from_masks(
        [drawn(pear(*change)) for change in np.random.default_rng(0).normal(0, 0.05, (30, 2))], modes=2
    )


@pytest.mark.parametrize("pose", [Pose(140, 120, 2.0, 25), Pose(160, 135, 1.2, -140), Pose(150, 130, 1.6, 10, True)])
def test_a_known_pose_and_known_coefficients_are_recovered(pears, pose):
    found, coefficients = pears.project(pears.instance([1.2, -0.8], pose, SHAPE))
    assert (found.x, found.y) == pytest.approx((pose.x, pose.y), abs=0.5)
    assert found.scale == pytest.approx(pose.scale, rel=0.02)
    assert (found.angle_deg - pose.angle_deg + 180) % 360 - 180 == pytest.approx(0, abs=1.5)
    assert found.mirrored == pose.mirrored
    assert coefficients == pytest.approx([1.2, -0.8], abs=0.15)


@pytest.mark.parametrize("alignment", ["registration", "radius"])
def test_alignment_takes_out_place_size_and_angle(alignment):
    poses = [Pose(150 + 4 * n, 130 - 3 * n, 0.8 + 0.12 * n, 12 * n - 30) for n in range(6)]
    model = ShapeModel.from_masks([drawn(pear(), pose) for pose in poses], alignment=alignment)
    assert min(jaccard(example > 0, model.mean > 0) for example in model.examples) > 0.95


def test_two_ways_of_varying_give_two_modes_in_standard_deviations(pears):
    assert pears.shares.sum() > 0.85
    assert np.sqrt(np.square(pears.scores).mean(0)) == pytest.approx([1, 1], abs=1e-3)
    assert jaccard(pears.reconstruct(unseen := drawn(pear(0.06, -0.06))), unseen) > 0.97


def test_each_coefficient_has_mean_0_and_deviation_1_and_the_shares_are_true():
    model = ShapeModel.from_masks(masks := scenes.runner_masks(20))
    projected = np.array([model.project(mask)[1] for mask in masks])[:, :3]
    assert model.scores.mean(0) == pytest.approx(0, abs=1e-3)
    assert model.scores.std(0) == pytest.approx(1, abs=1e-3)
    assert projected.mean(0) == pytest.approx(0, abs=0.25)
    assert (np.diff(model.shares) <= 0).all()
    assert 0.98 <= model.shares.sum() <= 1


def test_the_template_is_a_distance_function_even_where_limbs_disagree():
    model = ShapeModel.from_masks(scenes.runner_masks(20))
    assert np.median(np.hypot(*np.gradient(model.template.phi))) == pytest.approx(1, abs=0.03)
    assert (model.template.phi > 0).sum() == pytest.approx((model.examples > 0).sum((1, 2)).mean(), rel=0.1)


def test_coefficients_stay_in_the_range_that_the_eigenvalues_allow(pears):
    assert np.abs(pears.project(drawn(pear(0.35)))[1]).max() == pytest.approx(LIMIT)


def test_a_robust_norm_ignores_a_bite_that_least_squares_follows(pears):
    pose = Pose(150, 130, 2.0)
    bitten = pears.instance([0, 0], pose, SHAPE)
    bitten[:, 185:] = False
    outline = Outline.from_mask(bitten)
    window = outline.window.part(-20, -20, outline.window.width + 40, outline.window.height + 40)
    samples = samples_of(window, outline.on(window), pose.scale)
    square, tukey = (
        pears.keep([]).refit(samples, pose, np.zeros(0), steps=20, norm=n).pose for n in ("square", "tukey")
    )
    assert abs(tukey.x - pose.x) < abs(square.x - pose.x) / 2


def test_robust_weights():
    residuals = np.array([0, 1, -4, 9.0])
    assert robust_weight(residuals, 2, 1e9) == pytest.approx([1, 1, 0.5, 2 / 9])
    assert robust_weight(residuals, 1e9, 6) == pytest.approx([1, (35 / 36) ** 2, (20 / 36) ** 2, 0])


def test_a_share_keeps_the_fewest_modes_that_hold_it():
    assert [modes_for_share(np.array([0.5, 0.3, 0.2]), share) for share in (0.1, 0.5, 0.51, 0.8, 1)] == [1, 1, 2, 2, 3]


def test_one_mask_is_a_static_prior():
    model = ShapeModel.from_masks([mask := drawn(pear())])
    assert len(model.modes) == 0
    assert jaccard(model.reconstruct(mask), mask) > 0.97


def test_a_long_stream_is_sampled_evenly_in_bounded_memory():
    sample = EvenSample(capacity=8)
    for number in range(100):
        sample.add(number)
    assert sample.items == list(range(0, 100, 16))


def test_a_turning_shape_is_projected_without_jumps(pears):
    poses = [None]
    for angle in range(0, 400, 8):
        poses.append(pears.project(drawn(pear(), Pose(150, 130, 1, angle)), near=poses[-1])[0])
    assert np.diff([pose.angle_deg for pose in poses[1:]]) == pytest.approx([8] * 49, abs=2)


def test_a_saved_model_comes_back_whole(pears, tmp_path):
    pears.save(tmp_path / "pears.npz")
    np.testing.assert_equal(ShapeModel.load(tmp_path / "pears.npz").arrays(), pears.arrays())


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": 2}, "newer phitrack"), ({"mean": np.zeros((3, 3))}, "damaged"), ({"mean": [None]}, "damaged")],
)
def test_a_foreign_model_is_refused_by_name(pears, tmp_path, change, cause):
    np.savez(tmp_path / "odd.npz", **{"format_version": 1, **pears.arrays(), **change})
    with pytest.raises(InputError, match=f"odd.npz: .*{cause}"):
        ShapeModel.load(tmp_path / "odd.npz")


def test_a_model_past_the_limit_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mean.npy", bytes(65 << 20))
    with pytest.raises(InputError, match="64 MB"):
        ShapeModel.load(tmp_path / "huge.npz")


def test_masks_without_an_object_make_no_model():
    with pytest.raises(InputError, match="at least one mask"):
        ShapeModel.from_masks([np.zeros((9, 9), bool)])
