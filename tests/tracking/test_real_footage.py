"""Floors, a little under what is measured, so that a change which costs accuracy fails."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from phitrack import Tracker, open_source
from phitrack.io import read_masks
from phitrack.metrics import jaccard
from phitrack.tracking.keyframes import ClipTracker

BASELINES = {
    **{"bear": 0.95, "bmx-bumps": 0.53, "boat": 0.81, "breakdance-flare": 0.78},
    **{"bus": 0.84, "car-turn": 0.89, "dance-jump": 0.77, "elephant": 0.86},
    **{"flamingo": 0.74, "hike": 0.89, "hockey": 0.87, "horsejump-low": 0.77},
    **{"kite-walk": 0.83, "lucia": 0.92, "mallard-fly": 0.54, "mallard-water": 0.88},
    **{"motorbike": 0.81, "paragliding": 0.94, "rhino": 0.70, "rollerblade": 0.88},
    **{"scooter-gray": 0.80, "soccerball": 0.89, "stroller": 0.86, "surf": 0.92},
    **{"swing": 0.84, "tennis": 0.84, "train": 0.87},
}
"""Each clip's J with the fast preset."""
CLIP_TOLERANCE = 0.08


@pytest.fixture(scope="module")
def clips(data):
    """For each frame of each clip: J, the confidence, whether the object is there, and whether it was reported."""
    found = {}
    for clip in sorted((data / "davis").iterdir()):
        truth, tracker, rows = read_masks(clip / "masks"), Tracker(config="fast"), []
        with open_source(clip / "video.mp4") as source:
            for frame in source.frames():
                mask = truth[frame.index]
                result = tracker.step(frame.image) if frame.index else tracker.start(frame.image, mask)
                rows.append((jaccard(result.mask, mask), result.confidence, mask.any(), result.status != "lost"))
        found[clip.name] = np.array(rows[1:-1])
    return found


def test_no_clip_falls_below_its_baseline(clips):
    overlaps = {name: rows[:, 0].mean() for name, rows in clips.items()}
    if not overlaps.keys() & BASELINES.keys():
        pytest.skip("this data has none of the clips that have a baseline")
    assert {name: j for name, j in overlaps.items() if j < BASELINES.get(name, 0) - CLIP_TOLERANCE} == {}
    assert np.mean([j - BASELINES[name] for name, j in overlaps.items() if name in BASELINES]) > -0.015


@pytest.mark.parametrize(("name", "floor"), [("rhino", 0.92), ("horsejump-low", 0.81), ("rollerblade", 0.86)])
def test_accuracy_with_the_network(data, sam2, name, floor):
    if not (clip := data / "davis" / name).is_dir():
        pytest.skip(f"this data has no {name}")
    truth = read_masks(clip / "masks")
    with open_source(clip / "video.mp4") as source:
        run = ClipTracker(source, {1: {0: truth[0]}})
        assert np.mean([jaccard(results[1].mask, truth[frame.index]) for frame, results in run]) > floor


def test_confidence_predicts_the_overlap(clips):
    overlap, confidence, *_ = np.concatenate(list(clips.values())).T
    assert spearmanr(confidence, overlap).statistic > 0.55


def test_nothing_in_another_scene_is_taken_for_the_object(data):
    clips, back = sorted((data / "davis").iterdir()), []
    for clip, other in zip(clips, clips[5:] + clips[:5], strict=True):
        truth, tracker = read_masks(clip / "masks"), Tracker(config="fast")
        with open_source(clip / "video.mp4") as source, open_source(other / "video.mp4") as elsewhere:
            tracker.start(source[0].image, truth[0])
            tracker.step(source[1].image)
            assert [tracker.step(frame.image).status for frame in elsewhere.frames(0, 5)] == ["lost"] * 5, clip.name
            back.append([jaccard(tracker.step(frame.image).mask, truth[frame.index]) for frame in source.frames(8, 13)])
    assert np.mean(np.array(back)[:, -1] > 0.4) > 0.8


def test_an_object_that_leaves_is_lost_and_found(clips):
    if "bmx-bumps" not in clips:
        pytest.skip("this data has no bmx-bumps")
    overlap, _, there, reported = clips["bmx-bumps"].T
    gone = np.flatnonzero(there == 0)
    assert reported[gone].mean() < 0.25
    assert overlap[gone[-1] + 1 :].max() > 0.4
