import threading
import tracemalloc
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import pytest

from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.io import ArraySource, open_source, read_masks
from phitrack.io.keyframes import labels_in, split_labels
from phitrack.metrics import jaccard
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.tracking import Result, Tracker, clips, keyframes, spool
from phitrack.tracking.anchor import Anchor
from phitrack.tracking.fusion import fuse

ClipTracker = partial(keyframes.ClipTracker, config="fast")
SHAPE = (72, 120)
Y, X = np.indices(SHAPE)


def disc(x, y, radius=11):
    return np.hypot(X - x, Y - y) <= radius


def truth(frame):
    return {1: disc(25 + 2 * (frame % 60 - 2 * max(frame % 60 - 30, 0)), 20), 2: disc(90 - frame % 60 // 2, 52)}


def picture(frame):
    image = np.random.default_rng(frame).normal(90, 5, (*SHAPE, 3))
    image[truth(frame)[1]] += (120, 0, 0)
    image[truth(frame)[2]] += (0, 0, 120)
    return image.clip(0, 255).astype(np.uint8)


class Clip(ArraySource):
    """Drawn on demand, and counting the frames that it gives."""

    def __init__(self, length):
        super().__init__([picture(0)])
        self.length, self.read = length, 0

    def __len__(self):
        return self.length

    def raw(self, index):
        self.read += 1
        return picture(index)


def keys(**frames):
    return {int(name[1:]): {frame: truth(frame)[int(name[1:])] for frame in each} for name, each in frames.items()}


def test_one_first_mask_is_a_plain_forward_pass():
    clip, tracker = Clip(8), Tracker(config="fast")
    expected = [tracker.start(picture(0), truth(0)[1], 0), *(tracker.step(picture(n), n / 30) for n in range(1, 8))]
    for (_, results), result in zip(ClipTracker(clip, keys(o1=[0])), expected, strict=True):
        assert np.array_equal(results[1].mask, result.mask)
    assert clip.read == 8


def test_objects_are_tracked_before_between_and_after_their_own_keyframes():
    keyframes = keys(o1=[4, 5, 12], o2=[9, 12, 16])
    frames = list(ClipTracker(Clip(20), keyframes))
    assert [frame.index for frame, _ in frames] == list(range(20))
    for frame, results in frames:
        for label, mask in truth(frame.index).items():
            given = frame.index in keyframes[label]
            assert results[label].status == ("keyframe" if given else "tracked")
            assert jaccard(results[label].mask, mask) >= (1 if given else 0.85)


def test_short_stretches_are_decoded_once():
    clip = Clip(20)
    list(ClipTracker(clip, keys(o1=[0, 5, 10, 15, 19])))
    assert clip.read == 20


def test_a_stretch_tracked_alone_is_as_in_the_whole_clip():
    keyframes = keys(o1=[0, 3, 6, 9, 14, 17])
    whole = [results[1].mask for _, results in ClipTracker(Clip(18), keyframes)]
    assert np.array_equal(
        [results[1].mask for _, results in ClipTracker(Clip(18), keyframes, start=9, stop=15)], whole[9:15]
    )


def test_an_object_is_absent_between_empty_keyframes_and_after_the_last():
    keyframes = {1: keys(o1=[0, 9])[1] | {3: None, 6: np.zeros(SHAPE, bool), 11: None}}
    statuses = "".join(results[1].status[0] for _, results in ClipTracker(Clip(14), keyframes))
    assert statuses == "kttaaaattktaaa"


def test_a_range_is_tracked_from_the_keyframes_within_it():
    run = ClipTracker(Clip(20), keys(o1=[0, 7, 15]), start=5, stop=9)
    assert [(frame.index, results[1].status[0]) for frame, results in run] == [(5, "t"), (6, "t"), (7, "k"), (8, "t")]


@pytest.mark.parametrize("stop", [1, 3, 5, 6, 10, 12])
def test_a_restored_run_gives_the_same_masks(stop, monkeypatch):
    monkeypatch.setattr(clips, "HELD_BYTES", 1)
    keyframes = keys(o1=[0, 5, 11], o2=[2, 11])
    run, state, expected = ClipTracker(Clip(14), keyframes), None, []
    for _, results in run:
        expected.append([result.mask for result in results.values()])
        if run.position == stop:
            state = run.state()
    resumed = ClipTracker(Clip(14), keyframes)
    resumed.restore(state)
    assert np.array_equal([[result.mask for result in results.values()] for _, results in resumed], expected[stop:])


def test_memory_does_not_follow_the_distance_between_keyframes(monkeypatch):
    monkeypatch.setattr(clips, "HELD_BYTES", 1)
    monkeypatch.setattr("phitrack.spool._IN_MEMORY_BYTES", 1)
    peaks = []
    for length in (5, 30, 120):
        tracemalloc.start()
        assert sum(1 for _ in ClipTracker(Clip(length), keys(o1=[0, length - 1]))) == length
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_cancelling_ends_a_backward_pass(monkeypatch):
    cancel, clip = threading.Event(), Clip(500)
    monkeypatch.setattr(clips, "HELD_BYTES", 1)
    monkeypatch.setattr(spool.ResultStack, "push", lambda *_: cancel.set())
    assert not list(ClipTracker(clip, keys(o1=[499]), cancel=cancel))
    assert clip.read < 20


def test_a_keyframe_past_the_end_is_refused():
    with pytest.raises(InputError, match="no frame 9"):
        list(ClipTracker(Clip(5), keys(o1=[0, 9])))


def test_a_map_lacking_an_object_marks_it_absent_unless_it_only_brings_new_ones():
    maps = {
        frame: np.array([labels], np.uint8) for frame, labels in {0: [1, 0], 5: [0, 2], 7: [0, 2], 9: [0, 0]}.items()
    }
    keyframes = split_labels(maps, {frame: labels_in(labels) for frame, labels in maps.items()})
    shown = {label: {frame: mask.any() for frame, mask in masks.items()} for label, masks in keyframes.items()}
    assert shown == {1: {0: True, 7: False, 9: False}, 2: {0: False, 5: True, 7: True, 9: False}}


def result(mask, certainty):
    outline = Outline.from_mask(mask)
    odds = Outline.from_mask(np.ones(SHAPE, bool))
    odds = Outline(odds.window, np.pad(np.where(mask, certainty, -certainty), 2).astype(np.float32))
    return Result(SHAPE, "tracked", outline, outline, outline, 0.8, odds=odds)


def test_each_side_wins_where_it_is_sure():
    body, arm, leak = disc(60, 36, 16), (abs(Y - 36) < 3) & (X > 60) & (X < 105), disc(38, 36, 10)
    forward = result(body | arm | leak, np.where(X > 60, 6, 0.3))
    backward = result(body, np.where(X > 60, 0.3, 6))
    assert jaccard(fuse(forward, backward, 0.5, (None, None), picture(0), Settings()).mask, body | arm) > 0.93


def test_a_fused_frame_has_the_pose_of_its_own_outline():
    model = ShapeModel.from_masks([disc(60, 36, 16)])
    sides = [replace(result(disc(x, 36, 16), sure), model=model) for x, sure in ((54, 0.5), (60, 6))]
    forward, backward = (replace(each, pose=model.project(each.outline)[0]) for each in sides)
    assert fuse(forward, backward, 0.4, (None, None), picture(0), Settings()).pose.x == pytest.approx(60, abs=0.5)


def test_a_box_is_stored_as_the_outline_that_is_tracked_from():
    boxed = [results[1] for _, results in ClipTracker(Clip(5), {1: {0: (10, 5, 31, 31)}})]
    outlined = [results[1] for _, results in ClipTracker(Clip(5), {1: {0: boxed[0].outline}})]
    assert jaccard(boxed[0].mask, truth(0)[1]) > 0.85
    assert np.array_equal([each.mask for each in boxed], [each.mask for each in outlined])


def test_a_keyframe_that_shows_a_sliver_does_not_hold_the_object_to_its_size():
    tracker = Tracker(config="fast")
    tracker.teach(picture(0), truth(0)[1])
    tracker.start(np.where((Y > 16)[..., None], np.uint8(90), picture(0)), truth(0)[1] & (Y <= 16))
    assert jaccard([tracker.step(picture(n)) for n in range(1, 9)][-1].mask, truth(8)[1]) > 0.85


def test_an_object_keeps_out_of_what_is_taken():
    run = ClipTracker(Clip(6), keys(o1=[0, 5]), taken=lambda frame: [Outline.from_mask(truth(frame)[1] & (Y > 24))])
    for frame, results in list(run)[1:-1]:
        assert jaccard(results[1].mask, truth(frame.index)[1] & (Y <= 24)) > 0.8
        assert not results[1].mask[26:].any()


def test_a_side_that_has_lost_the_object_leaves_it_to_the_other():
    lost, found = Result.empty(SHAPE, "lost"), result(disc(60, 36), 3)
    assert fuse(lost, found, 0.1, (None, None), picture(0), Settings()) is found
    assert fuse(lost, lost, 0.1, (None, None), picture(0), Settings()).status == "lost"


def test_a_keyframe_gives_back_what_both_passes_wore_away_but_only_where_it_still_fits():
    def textured(seed):
        return cv2.GaussianBlur(np.random.default_rng(seed).integers(0, 256, (*SHAPE, 3), np.uint8), (0, 0), 0.8)

    body, notch = disc(55, 36, 24), (abs(Y - 36) < 2) & (X > 55)
    anchor = Anchor(textured(0), Outline.from_mask(body & ~notch), denoise=False)
    side = result(np.roll(body, 7, axis=1), 2)
    for image, expected in ((np.roll(textured(0), 7, axis=1), body & ~notch), (textured(1) // 2, body)):
        assert (
            jaccard(fuse(side, side, 0.5, (anchor, anchor), image, Settings()).mask, np.roll(expected, 7, axis=1))
            > 0.98
        )


@pytest.mark.parametrize("shape", [(8, 8), (33, 900), (900, 21), (34, 34)])
def test_thin_and_tiny_frames_are_fused(shape):
    mask = np.pad(np.ones(np.subtract(shape, 4), bool), 2)
    run = ClipTracker(ArraySource([mask * np.uint8(200)] * 3), {1: {0: mask, 2: mask}})
    assert all(jaccard(results[1].mask, mask) > 0.7 for _, results in run)


def test_keyframes_on_real_clips(data):
    scores = []
    for clip in sorted((data / "davis").iterdir())[::9]:
        masks = read_masks(clip / "masks")
        with open_source(clip / "video.mp4") as source:
            run = ClipTracker(source, {1: {0: masks[0], 15: masks[15]}}, stop=16)
            scores += [jaccard(results[1].mask, masks[frame.index]) for frame, results in run][1:-1]
    assert np.mean(scores) > 0.86
