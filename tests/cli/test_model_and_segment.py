import json

import numpy as np
import pytest
from PIL import Image

from phitrack import Pose, ShapeModel, scenes
from phitrack.metrics import jaccard


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    (folder / "masks").mkdir()
    for index, mask in enumerate(scenes.silhouettes("face", 10)):
        Image.fromarray(mask).save(folder / f"masks/{index}.png")
    Image.fromarray(scenes.still("face").covered().image).save(folder / "face.png")
    assert "10 shapes" in cli("model", "build", folder / "masks", "--out", folder / "face.npz").stdout
    return folder


def test_build_takes_the_papers_options(cli, folder, tmp_path):
    options = ("--modes", 3, "--alignment", "radius", "--selection", "caim")
    cli("model", "build", folder / "masks", "--out", tmp_path / "new/m.npz", *options)
    assert 1 <= len(ShapeModel.load(tmp_path / "new/m.npz").modes) <= 3


def test_build_keeps_an_earlier_model_and_names_bad_input(cli, folder, tmp_path):
    assert "--force" in cli("model", "build", folder / "masks", "--out", folder / "face.npz", fails=True).stderr
    assert str(tmp_path) in cli("model", "build", tmp_path, "--out", tmp_path / "m.npz", fails=True).stderr
    assert not list(tmp_path.iterdir())


def test_show_draws_beside_the_model_and_spares_a_picture_of_the_same_name(cli, folder):
    before = (folder / "face.png").read_bytes()
    assert "face.modes.png" in cli("model", "show", folder / "face.npz").stdout
    assert np.asarray(Image.open(folder / "face.modes.png")).std() > 10
    assert "--force" in cli("model", "show", folder / "face.npz", "--out", folder / "face.png", fails=True).stderr
    assert (folder / "face.png").read_bytes() == before


def test_segment_writes_a_mask_and_a_record_that_redraws_it(cli, folder, tmp_path):
    face = scenes.still("face")
    command = ("segment", folder / "face.png", "--box", ",".join(map(str, face.box)), "--out", tmp_path)
    cli(*command, "--model", folder / "face.npz", "--evolution")
    mask, record = np.asarray(Image.open(tmp_path / "mask.png")), json.loads((tmp_path / "segment.json").read_text())
    redrawn = ShapeModel.load(folder / "face.npz").instance(record["coefficients"], Pose(**record["pose"]), mask.shape)
    assert jaccard(mask, face.mask) > 0.88 and jaccard(redrawn, mask) > 0.88
    assert Image.open(tmp_path / "overlay.png").size == (240, 180)
    assert (tmp_path / "evolution.png").exists()

    assert "--force" in cli(*command, fails=True).stderr
    cli(*command, "--force")
    assert not (tmp_path / "evolution.png").exists()


def test_segment_refuses_a_box_off_the_image_and_writes_nothing(cli, folder, tmp_path):
    done = cli("segment", folder / "face.png", "--box", "900,0,20,20", "--out", tmp_path / "out", fails=True)
    assert "240x180" in done.stderr and not (tmp_path / "out").exists()
