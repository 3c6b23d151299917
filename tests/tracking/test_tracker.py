import dataclasses
import io

import cv2
import numpy as np
import pytest

from phitrack import InputError, MultiTracker, ShapeModel, Tracker, load_settings, scenes
from phitrack.metrics import jaccard
from phitrack.terms import Evidence, Term
from phitrack.tracking import label_map


@pytest.fixture(scope="module")
def runner():
    return scenes.runner(frames=24)


@pytest.fixture(scope="module")
def model():
    return ShapeModel.from_masks(scenes.runner_masks())


def follow(images, start, *overrides, model=None, config="fast"):
    tracker = Tracker(model, load_settings(config, overrides))
    return [tracker.start(images[0], start), *map(tracker.step, images[1:])]


def overlaps(results, truth):
    return np.array([jaccard(result.mask, mask) for result, mask in zip(results, truth, strict=True)])


@pytest.mark.parametrize("override", ["motion.flow=true", "motion.flow=false"])
def test_a_runner_is_followed_and_a_keyframe_is_exact(runner, override):
    results = follow(runner.images, runner[0].visible(), override)
    scores = overlaps(results, runner.visible())
    assert scores[0] == 1
    assert scores.min() > 0.88
    assert [result.status for result in results[:2]] == ["keyframe", "tracked"]


def test_a_polygon_and_a_box_are_starts_too(runner):
    mask = runner[0].visible()
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    polygon = max(follow(runner.images[:1], mask)[0].contours, key=len)[::4].tolist()
    for start in (polygon, (x - 4, y - 4, width + 8, height + 8)):
        assert overlaps(follow(runner.images, start), runner.visible())[-5:].min() > 0.8


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_grey_frames_of_any_depth(runner, dtype):
    gain = {np.uint8: 1, np.uint16: 16, np.float32: 1 / 255}[dtype]
    images = [image[..., 0].astype(dtype) * gain for image in runner.images]
    assert overlaps(follow(images, runner[0].visible()), runner.visible()).mean() > 0.8


def test_the_same_input_gives_the_same_output_and_a_restored_tracker_goes_on_alike(runner, model):
    for prior in (None, model):
        whole, tracker, file = (
            follow(runner.images, runner[0].visible(), model=prior),
            Tracker(prior, "fast"),
            io.BytesIO(),
        )
        tracker.start(runner.images[0], runner[0].visible())
        for image in runner.images[1:9]:
            tracker.step(image)
        np.savez(file, **tracker.state())
        restored = Tracker(prior, "fast")
        restored.restore(np.load(io.BytesIO(file.getvalue())))
        for image, expected in zip(runner.images[9:], whole[9:], strict=True):
            result = restored.step(image)
            assert np.array_equal(result.outline.phi, expected.outline.phi)
            assert (result.pose, result.confidence) == (expected.pose, expected.confidence)


def test_a_result_is_frozen_and_the_caller_may_reuse_its_buffer(runner):
    expected, buffer, tracker = (
        follow(runner.images, runner[0].visible()),
        runner.images[0].copy(),
        Tracker(config="fast"),
    )
    results = [tracker.start(buffer, runner[0].visible())]
    for image in runner.images[1:]:
        buffer[:] = image
        results.append(tracker.step(buffer))
    assert overlaps(results, [result.mask for result in expected]).min() == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        results[1].confidence = 1


def test_pose_and_coefficients_redraw_the_outline(runner, model):
    for result in follow(runner.images, runner[0].visible(), model=model):
        assert jaccard(model.instance(result.coefficients, result.pose, result.mask.shape), result.mask) > 0.65


def test_the_kalman_predictor_holds_a_fast_object_that_is_lost_without_it():
    ball = scenes.fast_ball()
    held, unaided = (follow(ball.images, ball[0].visible(), f"motion.kalman={on}") for on in (True, False))
    assert overlaps(held, ball.visible()).min() > 0.8
    assert sum(result.status == "lost" for result in unaided) >= 4


def test_a_change_of_exposure_is_undone():
    scene = scenes.runner(exposure=1)
    assert overlaps(follow(scene.images, scene[0].visible()), scene.visible()).min() > 0.85


@pytest.mark.parametrize("scene", [scenes.leaving(), scenes.runner(obstacle="wall")], ids=["leaves", "hidden"])
def test_an_object_out_of_sight_is_lost_and_found_again(scene):
    results = follow(scene.images, scene[0].visible())
    gone = [result for result, mask in zip(results, scene.visible(), strict=True) if not mask.any()]
    assert {(result.status, result.mask.any(), result.confidence) for result in gone} == {("lost", False, 0)}
    assert overlaps(results, scene.visible())[-8:].min() > 0.9


def test_an_object_that_comes_into_view_grows_from_a_sliver():
    shots = scenes.leaving().shots[40:]
    first = next(n for n, shot in enumerate(shots) if shot.visible().sum() > 0.2 * shots[-1].visible().sum())
    results = follow([shot.image for shot in shots[first:]], shots[first].visible())
    assert {result.status for result in results[1:]} == {"tracked"}
    assert overlaps(results, [shot.visible() for shot in shots[first:]])[-5:].min() > 0.7


def test_an_object_is_lost_at_a_cut_and_found_after_it(runner):
    rng = np.random.default_rng(0)
    elsewhere = cv2.resize(rng.integers(0, 255, (12, 20, 3), np.uint8), runner.images[0].shape[1::-1])
    results = follow([*runner.images[:8], *[elsewhere] * 6, *runner.images[14:]], runner[0].visible())
    assert {result.status for result in results[8:14]} == {"lost"}
    assert overlaps(results, runner.visible())[16:].min() > 0.9


@pytest.mark.parametrize("obstacle", ["board", "post"])
def test_a_model_completes_what_is_hidden_and_says_how_much(model, obstacle):
    scene = scenes.runner(frames=70, obstacle=obstacle, seed=2)
    plain, prior = (follow(scene.images, scene[0].whole(), model=each) for each in (None, model))
    hidden = np.array([1 - shot.visible().sum() / shot.whole().sum() for shot in scene.shots])
    behind = hidden > 0.15
    assert overlaps(prior, scene.whole())[behind].mean() > overlaps(plain, scene.whole())[behind].mean() + 0.08
    assert overlaps(prior, scene.whole())[-5:].min() > 0.93
    assert overlaps(plain, scene.visible())[behind].mean() > 0.85
    assert np.abs([result.hidden for result in prior] - hidden).mean() < 0.06


@pytest.mark.parametrize(("config", "height"), [("fast", 96), ("soccer", 30), ("soccer", 60)])
def test_players_in_the_same_kit_cross_and_keep_their_identities(config, height):
    scene, multi = scenes.crossing(height=height), MultiTracker(config=load_settings(config, ["network.enabled=false"]))
    multi.step(scene[0].image, keyframes={label: scene[0].visible(label) for label in (1, 2)})
    for shot in scene.shots[1:]:
        results = multi.step(shot.image)
        assert (results[1].mask & results[2].mask).sum() <= 0.1 * results[2].mask.sum()
    labels = label_map(results, shot.image.shape)
    assert min(jaccard(labels == label, shot.visible(label)) for label in (1, 2)) > 0.75


def test_an_object_joins_late_and_can_be_absent():
    scene, multi = scenes.crossing(same_kit=False), MultiTracker(config="fast")
    given = {0: {1: scene[0].visible(1)}, 3: {2: scene[3].visible(2)}, 5: {1: scene[5].visible(9)}}
    steps = [multi.step(scene[n].image, keyframes=given.get(n)) for n in range(7)]
    statuses = [{label: result.status for label, result in results.items()} for results in steps]
    assert statuses[2:5] == [{1: "tracked"}, {1: "tracked", 2: "keyframe"}, {1: "tracked", 2: "tracked"}]
    assert statuses[6] == {1: "absent", 2: "tracked"}


@pytest.mark.parametrize("seed", range(12))
def test_any_start_on_any_frame_gives_finite_results(seed, model):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([3, 17, 64, 333], 2))
    images = [rng.integers(0, rng.choice([1, 256]), (*shape, 3), np.uint8)] * 3 + [np.zeros((*shape, 3), np.uint8)] * 3
    mask = rng.random(shape) < rng.choice([0, 0.001, 0.5, 1])
    mask[-1, -1] = True
    for result in follow(images, mask, model=model if seed % 2 else None):
        assert np.isfinite([*result.pose.vector, *result.coefficients, result.area]).all()
        assert 0 <= result.confidence <= 1
        assert result.mask.shape == shape


def test_bad_input_is_named(runner):
    image, tracker = runner[0].image, Tracker(config="fast")
    with pytest.raises(InputError, match="needs a start"):
        tracker.step(image)
    with pytest.raises(InputError, match="no object"):
        tracker.start(image, np.zeros(image.shape[:2], bool))
    with pytest.raises(InputError, match="the mask is 30x20, but the frame is 426x240"):
        tracker.start(image, np.ones((20, 30), bool))
    tracker.start(image, runner[0].visible())
    with pytest.raises(InputError, match="a frame is 426x100"):
        tracker.step(image[:100])
    with pytest.raises(InputError, match="expected a ShapeModel"):
        Tracker("m.npz")


def test_the_prior_and_the_contour_alternate_until_it_rests(runner):
    steps = [result.iterations for result in follow(runner.images, runner[0].visible(), "solver.iterations=20")[1:]]
    assert 2 <= min(steps) <= max(steps) < 20


def test_teaching_after_the_start_leaves_the_next_frame_in_place(runner):
    plain, taught = Tracker(config="fast"), Tracker(config="fast")
    for tracker in (plain, taught):
        tracker.start(runner.images[0], runner[0].visible())
    taught.teach(runner.images[20], runner[20].visible())
    assert jaccard(plain.step(runner.images[1]).mask, taught.step(runner.images[1]).mask) > 0.97


def test_a_box_start_uses_the_callers_terms(runner):
    mask = runner[0].visible()
    middle = np.nonzero(mask)[0].mean()

    class UpperHalf(Term):
        def evidence(self, view):
            rows = view.window.y + view.window.step * np.indices(view.window.shape)[0]
            return Evidence(np.float32(-100) * (rows > middle))

    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    found = Tracker(config="fast", terms=[UpperHalf()]).start(runner.images[0], (x - 4, y - 4, width + 8, height + 8))
    assert found.mask[: int(middle)].any()
    assert not found.mask[int(middle) + 3 :].any()


def test_a_shape_beyond_the_model_says_which_coefficient_is_at_its_limit():
    def ellipse(width):
        return cv2.ellipse(np.zeros((120, 160), np.uint8), ((80, 60), (width, 40), 0), 1, -1) > 0

    tracker = Tracker(ShapeModel.from_masks(map(ellipse, range(60, 71, 2)), modes=1), "fast")
    assert [tracker.start(ellipse(width) * np.uint8(200), ellipse(width)).at_limit for width in (65, 130)] == [[], [1]]
