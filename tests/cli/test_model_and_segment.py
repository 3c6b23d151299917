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
    cli(*command, "--force", "--config", "fast")
    assert not (tmp_path / "evolution.png").exists()
    (tmp_path / "evolution.png").write_text("the user's own")
    cli(*command, "--force", "--config", "fast")
    assert (tmp_path / "evolution.png").read_text() == "the user's own"


def test_segment_takes_clicks_in_the_order_given_and_says_when_it_has_no_network(cli, folder, tmp_path):
    clicks = ("--point", "120,60", "--outside=120,120", "--point", "110,70")
    done = cli("segment", folder / "face.png", *clicks, "--set", f"network.weights={folder}", "--out", tmp_path)
    assert "without the network" in done.stderr and len(done.stderr.splitlines()) == 1
    mask, record = np.asarray(Image.open(tmp_path / "mask.png")), json.loads((tmp_path / "segment.json").read_text())
    assert [tuple(click.values()) for click in record["clicks"]] == [
        (120, 60, True),
        (120, 120, False),
        (110, 70, True),
    ]
    assert mask[60, 120] and mask[70, 110] and not mask[120, 120]
    assert record["used_network"] is False


@pytest.mark.parametrize(
    ("prompts", "cause"),
    [
        (("--box", "9,9,50,50", "--box", "5,5,20,20"), "--box may be given only once"),
        (("--outside", "9,9"), "a point inside"),
        (("--point", "9,9", "--outside", "9,180"), "face.png: the point 9,180"),
    ],
)
def test_segment_refuses_prompts_that_it_cannot_use(cli, folder, tmp_path, prompts, cause):
    (line,) = cli("segment", folder / "face.png", *prompts, "--out", tmp_path / "out", fails=True).stderr.splitlines()
    assert cause in line and not (tmp_path / "out").exists()


def test_segment_refuses_a_box_off_the_image_and_writes_nothing(cli, folder, tmp_path):
    done = cli("segment", folder / "face.png", "--box", "900,0,20,20", "--out", tmp_path / "out", fails=True)
    assert "240x180" in done.stderr and not (tmp_path / "out").exists()
