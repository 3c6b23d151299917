"""The frame loop with SAM 2 as a data term. A small input keeps these quick."""

import io

import cv2
import numpy as np
import pytest

from phitrack import MultiTracker, Tracker, load_settings, scenes
from phitrack.io import ArraySource
from phitrack.metrics import jaccard
from phitrack.settings.network import NetworkSettings
from phitrack.tracking.keyframes import ClipTracker
from phitrack.tracking.looks import shared_crops

SMALL = load_settings("default", ["network.size=192", "network.interval=4", "window.size=96"])


@pytest.fixture(scope="module")
def runner(sam2):
    return scenes.runner(frames=14)


def test_the_network_looks_now_and_then_and_a_restored_tracker_goes_on_alike(runner):
    tracker, restored, file = Tracker(config=SMALL), Tracker(config=SMALL), io.BytesIO()
    tracker.start(runner.images[0], runner[0].visible())
    results = [tracker.step(image) for image in runner.images[1:7]]
    np.savez(file, **tracker.state())
    restored.restore(np.load(io.BytesIO(file.getvalue())))
    for image in runner.images[7:]:
        results.append(tracker.step(image))
        assert np.array_equal(restored.step(image).outline.phi, results[-1].outline.phi)
    assert 3 <= sum(result.looked for result in results) <= 5
    assert min(map(jaccard, (result.mask for result in results), runner.visible()[1:])) > 0.8


@pytest.mark.parametrize("stop", [2, 5, 9])
def test_a_clip_resumes_exactly_between_two_looks(runner, stop):
    def new():
        keyframes = {1: {0: runner[0].visible(), 7: runner[7].visible()}}
        return ClipTracker(ArraySource(runner.images), keyframes, config=SMALL)

    run, resumed, expected = new(), new(), []
    for _, results in run:
        expected.append(results[1].mask)
        if run.position == stop:
            resumed.restore(run.state())
    assert np.array_equal([results[1].mask for _, results in resumed], expected[stop:])


def test_offline_a_look_corrects_the_frames_before_it(runner):
    tracker = Tracker(config=SMALL)
    online = [tracker.start(runner.images[0], runner[0].visible()), *map(tracker.step, runner.images[1:6])]
    run = ClipTracker(ArraySource(runner.images[:6]), {1: {0: runner[0].visible()}}, config=SMALL)
    look = next(n for n, result in enumerate(online) if result.looked)
    same = [np.array_equal(results[1].mask, result.mask) for (_, results), result in zip(run, online, strict=True)]
    assert same[: look + 1] == [True, *[False] * (look - 1), True]


def test_nothing_is_found_in_another_scene_and_the_object_is_found_in_a_new_view(runner):
    rng, tracker = np.random.default_rng(0), Tracker(config=SMALL)
    elsewhere = cv2.resize(rng.integers(0, 255, (12, 20, 3), np.uint8), runner.images[0].shape[1::-1])
    tracker.start(runner.images[0], runner[0].visible())
    tracker.step(runner.images[1])
    away = [tracker.step(elsewhere) for _ in range(3)]
    assert [result.status for result in away] == ["lost"] * 3
    assert away[0].reason == "the scene was cut" or "network" in away[0].reason
    back = [tracker.step(image[:, ::-1]) for image in runner.images[2:5]]
    assert jaccard(back[-1].mask, runner[4].visible()[:, ::-1]) > 0.6


def test_objects_that_cross_keep_their_identities(sam2):
    scene, multi = scenes.crossing(), MultiTracker(config=SMALL)
    multi.step(scene[0].image, keyframes={label: scene[0].visible(label) for label in (1, 2)})
    results = [multi.step(shot.image) for shot in scene.shots[1:]][-1]
    assert min(jaccard(results[label].mask, scene.shots[-1].visible(label)) for label in (1, 2)) > 0.7


def test_only_near_objects_of_like_size_share_an_encoding():
    boxes = {1: (0, 0, 40, 40), 2: (8, 0, 40, 40), 3: (500, 0, 40, 40), 4: (10, 10, 5, 5)}
    assert [labels for labels, _ in shared_crops(boxes, NetworkSettings())] == [[1, 2], [3], [4]]
