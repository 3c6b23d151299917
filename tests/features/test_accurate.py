import io

import numpy as np
import pytest

from phitrack import scenes
from phitrack.geometry import Window
from phitrack.io import open_source, read_masks
from phitrack.metrics import boundary_f, jaccard
from phitrack.settings import load_settings
from phitrack.terms import View
from phitrack.terms.features import Features
from phitrack.tracking import Tracker

pytestmark = pytest.mark.usefixtures("weight_files")


@pytest.mark.parametrize("grey", [False, True])
def test_follows_a_runner(grey):
    scene = scenes.runner(frames=10)
    images, truth = [image[..., 2] if grey else image for image in scene.images], scene.visible()
    tracker = Tracker(config="accurate")
    tracker.start(images[0], truth[0])
    assert np.mean([jaccard(tracker.step(a).mask, b) for a, b in zip(images[1:], truth[1:], strict=True)]) > 0.75


def test_a_restored_tracker_continues_bit_for_bit():
    scene, settings = scenes.runner(frames=6), load_settings("accurate")
    images, first, second, file = scene.images, Tracker(config=settings), Tracker(config=settings), io.BytesIO()
    first.start(images[0], scene.visible()[0])
    first.step(images[1])
    np.savez(file, **first.state())
    file.seek(0)
    second.restore(dict(np.load(file)))
    for image in images[2:]:
        assert np.array_equal(first.step(image).outline.phi, second.step(image).outline.phi)


def test_a_second_keyframe_teaches_a_new_look_and_keeps_the_first():
    shot, window = scenes.runner(frames=1)[0], Window(0, 0, 1, 426, 240)
    inside, term = shot.visible().astype(np.float32), Features(load_settings("accurate").features)
    day, negative = (View(image, window, image, inside - 0.5) for image in (shot.image, 255 - shot.image))

    def overlap(view):
        return jaccard(term.evidence(view).force > 0, shot.visible())

    term.learn(day, inside, 1 - inside, keyframe=True)
    before = overlap(negative)
    term.learn(negative, inside, 1 - inside, keyframe=False)
    assert overlap(negative) == before
    term.learn(negative, inside, 1 - inside, keyframe=True)
    assert overlap(negative) > before + 0.1 and overlap(day) > 0.6


@pytest.mark.parametrize("place", [np.s_[:3, :3], np.s_[50:52], np.s_[:, :], np.s_[40, 40]])
def test_specks_slivers_and_the_whole_frame_can_be_learnt(place):
    image, mask = scenes.runner(frames=1).images[0], np.zeros((240, 426), bool)
    mask[place] = True
    tracker = Tracker(config="accurate")
    tracker.start(image, mask)
    assert np.isfinite(tracker.step(image).outline.phi).all()


@pytest.mark.parametrize(("clip", "least_j", "least_f"), [("rollerblade", 0.82, 0.88), ("motorbike", 0.77, 0.7)])
def test_accuracy_on_real_footage(data, clip, least_j, least_f):
    truth, tracker = read_masks(data / "davis" / clip / "masks"), Tracker(config="accurate")
    with open_source(data / "davis" / clip / "video.mp4") as source:
        tracker.start(source[0].image, truth[0])
        pairs = [(tracker.step(frame.image).mask, truth[frame.index]) for frame in source.frames(1)]
    assert np.mean([jaccard(*pair) for pair in pairs]) > least_j
    assert np.mean([boundary_f(*pair) for pair in pairs]) > least_f
