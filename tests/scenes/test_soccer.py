import av
import numpy as np
import pytest
from PIL import Image

from phitrack import scenes


def hidden_shares(scene):
    return [1 - shot.visible().sum() / shot.whole().sum() for shot in scene]


def test_a_seed_gives_the_same_frames_in_any_order():
    assert np.array_equal(scenes.runner(4, seed=1)[3].image, scenes.runner(4, seed=1).images[3])
    assert not np.array_equal(scenes.runner(4, seed=1)[3].image, scenes.runner(4, seed=2)[3].image)


def test_the_truth_covers_the_painted_player_at_the_height_asked_for():
    shot = scenes.runner(shape=(201, 333), height=90, noise=0)[5]
    red = (shot.image[..., 0] > 170) & (shot.image[..., 1] < 60)
    assert shot.image.shape == (201, 333, 3)
    assert red.sum() > 100 and shot.visible()[red].all()
    assert np.ptp(np.nonzero(shot.whole())[0]) == pytest.approx(90, rel=0.08)


@pytest.mark.parametrize(("obstacle", "low", "high"), [("board", 0.3, 0.6), ("post", 0.3, 0.8), ("wall", 1, 1)])
def test_an_obstacle_hides_the_player_only_in_mid_clip(obstacle, low, high):
    hidden = hidden_shares(scenes.runner(40, (120, 200), obstacle=obstacle))
    assert hidden[0] == hidden[-1] == 0
    assert low <= max(hidden) <= high


def test_the_first_of_two_crossing_players_is_behind():
    scene = scenes.crossing(20)
    assert max(hidden_shares(scene)) > 0.3
    assert np.array_equal(scene.visible(2), scene.whole(2))


def test_a_match_starts_with_every_player_in_full_view():
    shot = scenes.match(22, shape=(360, 640))[0]
    assert all(shot.whole(k).any() and np.array_equal(shot.visible(k), shot.whole(k)) for k in range(1, 23))


def test_the_leaving_player_returns():
    assert [mask.any() for mask in scenes.leaving(9).visible()[::4]] == [True, False, True]


def test_the_ball_ends_faster_than_its_own_size():
    before, last = (np.nonzero(mask)[1].mean() for mask in scenes.fast_ball().visible()[-2:])
    assert last - before > 3 * 20


def test_exposure_swings_by_stops():
    light = [np.median(image) for image in scenes.runner(4, exposure=0.5).images]
    assert light[1] / light[3] == pytest.approx(2, rel=0.1)


def test_a_saved_clip_has_every_frame_and_its_truth(tmp_path):
    scene = scenes.crossing(3, shape=(76, 132))
    scene.save(tmp_path / "clip.mp4", tmp_path / "truth")
    with av.open(str(tmp_path / "clip.mp4")) as file:
        assert [(frame.height, frame.width) for frame in file.decode(video=0)] == [(76, 132)] * 3
    assert np.array_equal(Image.open(tmp_path / "truth/00002.png"), scene[2].labels)
