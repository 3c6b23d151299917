import hashlib
import io

import huggingface_hub
import numpy as np
import pytest

from phitrack.networks import WeightsUnavailable, cache, observe_downloads, sam2_for
from phitrack.networks.graph import Graph
from phitrack.networks.weights import FILE, PublishedWeights, find_weights
from phitrack.settings.network import NetworkSettings

CONTENT = b"0123456789"
PUBLISHED = PublishedWeights("nobody/nothing", "0" * 40, hashlib.sha256(CONTENT).hexdigest())


def test_weights_in_a_folder_are_verified(tmp_path):
    (tmp_path / FILE).write_bytes(CONTENT)
    assert find_weights(PUBLISHED, str(tmp_path)) == find_weights(PUBLISHED, str(tmp_path / FILE)) == tmp_path / FILE
    (tmp_path / FILE).write_bytes(CONTENT[:-1])
    with pytest.raises(WeightsUnavailable, match=f"{FILE}: damaged"):
        find_weights(PUBLISHED, str(tmp_path))


def test_a_download_is_observed(tmp_path, monkeypatch):
    def download(*_, tqdm_class, **__):
        with tqdm_class(total=len(CONTENT), file=io.StringIO(), disable=None) as bar:
            bar.update(4)
            bar.update(6)
        (tmp_path / FILE).write_bytes(CONTENT)
        return tmp_path / FILE

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    seen = []
    with observe_downloads(lambda *progress: seen.append(progress)):
        find_weights(PUBLISHED)
    find_weights(PUBLISHED)
    assert seen == [(4, 10), (10, 10)]


def test_offline_the_message_says_how_to_do_without(monkeypatch):
    def refuse(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", refuse)
    with pytest.raises(WeightsUnavailable, match=r"cannot download.*network\.weights="):
        find_weights(PUBLISHED)


def test_missing_weights_are_reported_once_or_refused(tmp_path, caplog):
    assert sam2_for(NetworkSettings(enabled=False, weights=str(tmp_path))) is None
    assert not caplog.messages
    assert [sam2_for(NetworkSettings(weights=str(tmp_path))) for _ in range(2)] == [None, None]
    (line,) = caplog.messages
    assert str(tmp_path / FILE) in line and "\n" not in line
    with pytest.raises(WeightsUnavailable, match=FILE):
        sam2_for(NetworkSettings(weights=str(tmp_path), required=True))


def test_a_graph_is_built_once_and_again_if_damaged_or_unwritable(tmp_path, monkeypatch):
    built = []

    def build():
        built.append(graph := Graph())
        return graph.serialise([graph.add("Neg", graph.input("x", [1]))])

    def builds_after_a_run():
        assert cache.cached_session("negate", build).run(None, {"x": np.ones(1, np.float32)})[0] == -1
        return len(built)

    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    assert [builds_after_a_run(), builds_after_a_run()] == [1, 1]
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:20])
    assert [builds_after_a_run(), builds_after_a_run()] == [2, 2]
    monkeypatch.setattr(cache, "cache_folder", lambda: stored / "not_a_folder")
    assert builds_after_a_run() == 3
