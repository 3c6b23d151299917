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
    cache = FrameCache(Counting(), Counting, 200)
    for index in np.cumsum(np.random.default_rng(0).choice([-1, -1, 1, 1, -30, 50], 500)) % 200:
        assert cache.get(int(index))[0, 0] == index
        cache.read_ahead()
        assert len(cache._images) <= 21
    cache.close()


def test_frames_on_both_sides_are_decoded_off_the_windows_thread(monkeypatch):
    monkeypatch.setattr(frames, "MOST_FRAMES", 20)
    front, back = Counting(), Counting()
    cache = FrameCache(front, lambda: back, 200)
    cache.get(100)
    cache.read_ahead()
    until(lambda: 104 in back.reads)
    front.reads.clear()
    assert [cache.get(index)[0, 0] for index in range(103, 88, -1)] == list(range(103, 88, -1))
    assert not front.reads
    cache.close()
