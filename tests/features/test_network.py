"""The 8-bit graphs against the published architectures, written out in floating point."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import erf, softmax

from phitrack import scenes
from phitrack.geometry import Window
from phitrack.terms.features import classifier, dinov2
from phitrack.terms.features.graph import quantise
from phitrack.terms.features.network import FeatureMap, shared_network
from phitrack.terms.features.weights import DINOV2, RESNET, read_weights


@pytest.fixture(scope="module")
def network(weight_files):
    return shared_network()


@pytest.fixture(scope="module")
def image():
    return scenes.runner(frames=1, shape=(120, 160)).images[0]


def standardised(image):
    return (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)


def cosines(values, reference):
    return (values * reference).sum(-1) / np.linalg.norm(reference, axis=-1)


def patches(x, size, stride, pad):
    padded = np.pad(x, ((pad, pad), (pad, pad), (0, 0)))
    return sliding_window_view(padded, (size, size), (0, 1))[::stride, ::stride]


def reference_resnet(w, x):
    def layer(x, conv, norm, stride=1):
        kernel = w[f"{conv}.weight"]
        x = np.tensordot(patches(x, kernel.shape[-1], stride, kernel.shape[-1] // 2), kernel, ([2, 3, 4], [1, 2, 3]))
        x = (x - w[f"{norm}.running_mean"]) / np.sqrt(w[f"{norm}.running_var"] + 1e-5)
        return x * w[f"{norm}.weight"] + w[f"{norm}.bias"]

    stem = layer(x, "conv1", "bn1", 2).clip(0)
    x, outputs = patches(stem, 3, 2, 1).max((3, 4)), [stem]
    for name, stride in (("layer1.0", 1), ("layer1.1", 1), ("layer2.0", 2), ("layer2.1", 1)):
        change = layer(layer(x, f"{name}.conv1", f"{name}.bn1", stride).clip(0), f"{name}.conv2", f"{name}.bn2")
        x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if stride == 2 else x
        outputs.append(x := (x + change).clip(0))
    return outputs[::2]


def reference_dinov2(w, x):
    def linear(x, name):
        return x @ w[f"{name}.weight"].reshape(-1, x.shape[-1]).T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    rows, columns = x.shape[0] // 14, x.shape[1] // 14
    x = linear(patches(x, 14, 14, 0).reshape(rows * columns, -1), "embeddings.patch_embeddings.projection")
    x += dinov2.positions(dinov2.position_table(w), rows, columns)
    x = np.vstack([w["embeddings.cls_token"][0] + w["embeddings.position_embeddings"][0, :1], x])
    for block in (f"encoder.layer.{n}" for n in range(dinov2.BLOCKS)):
        q, k, v = (
            linear(norm(x, f"{block}.norm1"), f"{block}.attention.attention.{part}").reshape(-1, 6, 64).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attended = (softmax(q @ k.swapaxes(1, 2) / 8, -1) @ v).swapaxes(0, 1).reshape(x.shape)
        x = x + linear(attended, f"{block}.attention.output.dense") * w[f"{block}.layer_scale1.lambda1"]
        hidden = linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        x = x + linear(hidden * (1 + erf(hidden / 2**0.5)) / 2, f"{block}.mlp.fc2") * w[f"{block}.layer_scale2.lambda1"]
    return norm(x[1:], "layernorm").reshape(rows, columns, -1)


def test_resnet_matches_floating_point(network, weight_files, image):
    maps = network.details(lambda grid: grid.crop(image), Window(36.5, 16.5, 1, 72, 32), 48)
    assert [each.window for each in maps] == [Window(40, 20, s, 64 // s + 1, 24 // s + 1) for s in (2, 4, 8)]
    references = reference_resnet(read_weights(weight_files[RESNET]), standardised(image[20:45, 40:105]))
    for each, reference in zip(maps, references, strict=True):
        assert cosines(each.values, reference).mean() > 0.96


def test_dinov2_matches_floating_point(network, weight_files, image):
    found = network.parts(lambda grid: grid.crop(image), Window(10, 30, 1, 126, 56), 6)
    assert found.window == Window(16.5, 36.5, 14, 9, 4)
    reference = reference_dinov2(read_weights(weight_files[DINOV2]), standardised(image[30:86, 10:136]))
    assert cosines(found.values, reference).mean() > 0.97


def test_a_mirrored_look_is_laid_back_over_the_image(network, image):
    window = Window(0, 0, 1, 160, 120)
    mirrored = network.details(lambda grid: grid.crop(image), window, 139, mirror=True)
    of_mirror_image = network.details(lambda grid: grid.crop(image[:, ::-1].copy()), window, 139)
    for first, second in zip(mirrored, of_mirror_image, strict=True):
        assert cosines(first.values, second.values[:, ::-1]).mean() > 0.99


def test_threads_share_one_network_and_agree(network, image):
    def look(_):
        return shared_network(), shared_network().parts(lambda grid: grid.crop(image), Window(0, 0, 1, 160, 120), 6)

    with ThreadPoolExecutor(4) as pool:
        looks = list(pool.map(look, range(8)))
    assert all(each is network and np.array_equal(found.values, looks[0][1].values) for each, found in looks)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_one_core_starts_no_threads_and_gives_the_same_features(network):
    script = """import os; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
import sys, numpy as np
from phitrack.geometry import Window
from phitrack.terms.features.network import shared_network
threads = len(os.listdir("/proc/self/task"))
found = shared_network().parts(lambda grid: np.full((*grid.shape, 3), 90, np.uint8), Window(0, 0, 1, 99, 99), 16)
assert len(os.listdir("/proc/self/task")) == threads
sys.stdout.buffer.write(found.values.tobytes())"""
    here = network.parts(lambda grid: np.full((*grid.shape, 3), 90, np.uint8), Window(0, 0, 1, 99, 99), 16)
    assert subprocess.check_output([sys.executable, "-c", script]) == here.values.tobytes()


def test_weights_fit_seven_bits_and_a_dead_channel_is_zero():
    integers, scales = quantise(np.float32([[0.63, -0.21], [0, 0]]))
    assert integers.tolist() == [[63, -21], [0, 0]]
    assert scales[0] == pytest.approx(0.01) and scales[1] > 0


def test_features_are_read_bilinearly_and_held_beyond_the_edge():
    grid = FeatureMap(Window(10, 20, 4, 2, 2), np.float32([[[0], [1]], [[2], [3]]]))
    assert grid.at(np.array([[10, 20], [11, 22], [14, 24], [99, 0]]))[:, 0].tolist() == [0, 1.25, 3, 1]


def test_the_classifier_recovers_a_linear_rule_over_maps_of_two_sizes():
    rng, window = np.random.default_rng(0), Window(0, 0, 1, 9, 9)
    maps = [FeatureMap(Window(0, 0, s, n, n), rng.normal(size=(n, n, 2)).astype("f4")) for s, n in ((1, 9), (4, 3))]
    rule = np.float32([1, -2, 0.5, 1, 0.25])
    labels = classifier.scores(maps, rule, window).ravel()
    points = np.argwhere(np.ones(window.shape))[:, ::-1]
    found = classifier.fit(classifier.moments(maps, points, labels, np.ones(81, np.float32)))
    assert found == pytest.approx(rule, abs=0.01)
