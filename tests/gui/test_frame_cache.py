import numpy as np
import pytest

from live.helpers import until
from phitrack.io import ArraySource
from phitrack_apps.gui.editor import frames
from phitrack_apps.gui.editor.frames import FrameCache


class Counting(ArraySource):
    def __init__(self):
        super().__init__(np.arange(200, dtype=np.uint8).reshape(-1, 1, 1).repeat(4, 1).repeat(4, 2))
        self.reads = []

    def raw(self, index):
        self.reads.append(index)
        return super().raw(index)


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    for name, value in (("MOST_FRAMES", 8), ("MOST_PREVIEWS", 60), ("PREVIEW_SIDE", 2)):
        monkeypatch.setattr(frames, name, value)


def test_any_walk_shows_the_right_frames_in_bounded_memory():
    with FrameCache(Counting(), Counting) as cache:
        for index in (np.cumsum(np.random.default_rng(0).choice([-1, -1, 1, 1, -30, 50], 500)) % 200).tolist():
            preview = cache.move_to(index)
            assert preview is None or preview.tolist() == [[index] * 2] * 2
            assert cache[index].image.tolist() == [[index] * 4] * 4
            cache.read_ahead(resting=index % 2 == 0)
            assert len(cache._frames) <= 9 and len(cache._previews) <= 2 * 65


def test_near_frames_are_decoded_in_advance_and_those_far_behind_kept_as_previews():
    front, back = Counting(), Counting()
    with FrameCache(front, lambda: back) as cache:
        cache.move_to(100)
        cache.read_ahead(resting=True)
        until(lambda: 104 in front.reads and cache._reading_behind.done())
        assert front.reads == list(range(100, 105)) and back.reads == [*range(96, 100), *range(76, 96), *range(40, 76)]
        assert cache.move_to(99) is None and cache.fetch(99).done()
        assert cache.move_to(70).shape == (2, 2)
