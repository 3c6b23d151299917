import shutil
import socket
from pathlib import Path

import pytest

from phitrack.errors import InputError
from phitrack.terms.features.network import Network
from phitrack.terms.features.weights import DINOV2, RESNET

VIDEOS = Path(__file__).parents[2] / "videos"
TRACK = "track", VIDEOS / "runner.mp4", "--init", VIDEOS / "runner.png", "--config", "accurate"


@pytest.fixture
def offline(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty cache"))


@pytest.fixture
def folder(weight_files, tmp_path):
    for repository, file in weight_files.items():
        (place := tmp_path / "weights" / repository.split("/")[1]).mkdir(parents=True)
        shutil.copyfile(file, place / "model.safetensors")
    return tmp_path / "weights"


@pytest.fixture
def unreachable(monkeypatch, tmp_path):
    """A hub that refuses connections: a port of our own, on which nothing listens."""
    with socket.socket() as hub:
        hub.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty cache"))
        yield


@pytest.mark.parametrize("connection", ["offline", "unreachable"])
def test_without_weights_one_line_says_what_to_do(cli, request, connection, tmp_path):
    request.getfixturevalue(connection)
    (line,) = cli(*TRACK, "--out", tmp_path / "out", fails=True).stderr.splitlines()
    assert "features.weights=" in line and RESNET in line and DINOV2 in line
    assert not (tmp_path / "out").exists()


def test_a_named_folder_needs_no_network(cli, folder, offline, tmp_path):
    cli(*TRACK, "--set", f"features.weights={folder}", "--end", 3, "--out", tmp_path / "out")
    assert len(list((tmp_path / "out/masks").iterdir())) == 4


def test_a_missing_wrong_or_cut_file_is_named(folder, weight_files):
    file = folder / "resnet18.a1_in1k/model.safetensors"
    shutil.copyfile(weight_files[DINOV2], file)
    with pytest.raises(InputError, match=r"resnet18.*not the weights"):
        Network(str(folder))
    file.write_bytes(weight_files[RESNET].read_bytes()[:100_000])
    with pytest.raises(InputError, match=r"resnet18.*damaged or incomplete"):
        Network(str(folder))
    file.unlink()
    with pytest.raises(InputError, match=r"resnet18.*no such file"):
        Network(str(folder))
