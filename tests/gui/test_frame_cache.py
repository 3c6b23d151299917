import numpy as np

from live.helpers import until
from phitrack.io import ArraySource
from phitrack_apps.gui.editor import frames
from phitrack_apps.gui.editor.frames import FrameCache


class Counting(ArraySource):
    def __init__(self):
        super().__init__(np.arange(200, dtype=np.uint8).reshape(-1, 1, 1).repeat(2, 1).repeat(2, 2))
        self.reads = []

    def raw(self, index):
        self.reads.append(index)
        return super().raw(index)


def test_any_walk_shows_the_right_frames_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(frames, "MOST_FRAMES", 20)
    cache = FrameCache(Counting(), Counting)
    for index in np.cumsum(np.random.default_rng(0).choice([-1, -1, 1, 1, -30, 50], 500)) % 200:
        assert cache[index].image[0, 0] == index
        cache.read_ahead()
        assert len(cache._frames) <= 21
    cache.close()


def test_frames_on_both_sides_are_decoded_in_advance_once_and_in_blocks(monkeypatch):
    monkeypatch.setattr(frames, "MOST_FRAMES", 20)
    front, back = Counting(), Counting()
    cache = FrameCache(front, lambda: back)
    cache.raw(100)
    cache.read_ahead()
    until(lambda: 104 in front.reads and 99 in back.reads)
    assert [cache.raw(index)[0, 0] for index in range(100, 66, -1)] == list(range(100, 66, -1))
    assert front.reads == list(range(100, 105)) and back.reads == [*range(84, 100), *range(67, 84)]
    cache.close()
