"""The network beside the frame loop."""

from concurrent.futures import Future

import numpy as np
import pytest

from live.helpers import BOX, disc
from phitrack import Prompt, Tracker, load_settings
from phitrack.live.capture import LivePicture
from phitrack.live.catch_up import MAX_BACKLOG, CatchUp
from phitrack.live.trackers import LiveTrackers
from phitrack.networks import Sam2


class SlowHelper:
    """Does its work only when it is told to."""

    def __init__(self):
        self.waiting = []

    def submit(self, work, *args):
        self.waiting.append((work, args, future := Future()))
        return future

    def finish(self):
        while self.waiting:
            work, args, future = self.waiting.pop()
            future.set_result(work(*args))


def picture(index, x):
    return LivePicture(index, index / 30, disc(x), 0.0, (120, 160))


@pytest.fixture
def helper():
    return SlowHelper()


@pytest.fixture
def trackers(helper, sam2):
    trackers = LiveTrackers(None, load_settings("webcam", ["network.interval=3"]), helper)
    trackers.start(picture(0, 80), {1: Prompt.of(BOX)})
    return trackers


def test_no_picture_waits_for_the_network_and_its_late_answer_lands_in_the_present(trackers, helper, monkeypatch):
    encoded, encode, original = [], Sam2.encode, trackers.get(1)
    monkeypatch.setattr(Sam2, "encode", lambda *args: encoded.append(1) or encode(*args))
    for index in range(1, 14):
        assert trackers.step(picture(index, 80 - 3 * index))[1].status == "tracked"
    assert not encoded and len(helper.waiting) == 1
    helper.finish()
    result = trackers.step(picture(14, 38))[1]
    assert len(encoded) == 1 and trackers.get(1) is not original
    assert (result.pose.x, result.area) == (pytest.approx(38, abs=1.5), pytest.approx(np.pi * 22**2, rel=0.1))


def test_once_the_network_has_missed_an_object_only_it_finds_it_again(trackers, helper):
    for index in range(1, 8):
        trackers.step(picture(index, None))
        helper.finish()
    assert {trackers.step(picture(index, 60))[1].status for index in range(8, 16)} == {"lost"}
    for index in range(16, 24):
        helper.finish()
        result = trackers.step(picture(index, 60))[1]
    assert result.status == "tracked" and result.pose.x == pytest.approx(60, abs=2)


def test_a_copy_that_loses_the_object_in_catching_up_does_not_replace_the_original(trackers, helper, monkeypatch):
    original, step = trackers.get(1), Tracker.step
    for index in range(1, 6):
        trackers.step(picture(index, 80))
    with monkeypatch.context() as patched:
        patched.setattr(Tracker, "step", lambda self, _, time, look: step(self, disc(None), time, look))
        helper.finish()
    assert trackers.step(picture(6, 80))[1].status == "tracked" and trackers.get(1) is original


def test_a_late_answer_does_not_bring_back_a_removed_object(trackers, helper):
    for index in range(1, 5):
        trackers.step(picture(index, 80))
    assert helper.waiting
    trackers.remove(1)
    helper.finish()
    assert trackers.step(picture(5, 80)) == {}


def test_a_long_backlog_is_thinned_and_not_cut_short():
    class Recorder(list):
        lost = False

        def step(self, image, time, look):
            self.append(round(30 * time))

    catch_up, stepped = CatchUp(picture(0, 80)), Recorder([0])
    for index in range(1, 30):
        assert catch_up.offer(picture(index, 80)) is None
    catch_up.run(lambda: stepped)
    assert catch_up.offer(picture(30, 80)) is stepped
    assert len(stepped) <= MAX_BACKLOG + 1 and stepped[-1] == 29 and np.diff(stepped).max() <= 4
