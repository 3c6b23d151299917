import json

import av
import pytest
from PIL import Image


def test_the_demo_shows_what_a_model_gains(cli, tmp_path):
    assert "side_by_side.mp4" in cli("demo", "--out", tmp_path).stdout
    scores = json.loads((tmp_path / "demo.json").read_text())["j"]
    assert scores["with_prior"]["occluded"] > scores["without_prior"]["occluded"] + 0.02
    assert scores["with_prior"]["clear"] > 0.75
    assert not json.loads((tmp_path / "with_prior/run.json").read_text())["network"]  # Nothing is downloaded.
    with av.open(str(tmp_path / "side_by_side.mp4")) as video, Image.open(tmp_path / "side_by_side.gif") as gif:
        assert len(list(video.decode(video=0))) == gif.n_frames == 60
    assert "--force" in cli("demo", "--out", tmp_path, fails=True).stderr


def test_the_demo_leaves_a_users_files_alone(cli, tmp_path):
    (tmp_path / "clip.mp4").write_text("mine")
    cli("demo", "--out", tmp_path, "--force", fails=True)
    assert (tmp_path / "clip.mp4").read_text() == "mine"


@pytest.mark.parametrize("name", ["cardiac", "echo"])
def test_the_heart_demos_write_a_report(cli, tmp_path, name):
    assert "Ejection fraction" in cli("demo", name, "--out", tmp_path).stdout
    assert (tmp_path / "report.html").stat().st_size > 1000
