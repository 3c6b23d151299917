import numpy as np
import pytest

from phitrack import load_settings
from phitrack.geometry import Window
from phitrack.terms import View
from phitrack.terms.images import grain, has_impulses, window_image
from phitrack.terms.local import _matches, _planes
from phitrack.terms.region import Gaussians, Histograms

WINDOW = Window(0, 0, 1, 64, 64)
PHI = 18 - np.hypot(*(np.indices(WINDOW.shape, np.float32) - 32))


def view(inside, outside, seed=0):
    noise = np.random.default_rng(seed).normal(0, 6, (*WINDOW.shape, 3))
    image = (np.where(PHI[..., None] > 0, inside, outside) + noise).astype(np.uint8)
    return View(image, WINDOW, image, PHI)


@pytest.mark.parametrize("kind", [Gaussians, Histograms])
def test_densities_separate_two_colours_and_follow_the_background(kind):
    term, red = kind(load_settings().region), (200, 40, 40)
    sides = PHI.clip(0, 1), (-PHI).clip(0, 1)
    term.learn(view(red, (40, 160, 40)), *sides, keyframe=True)
    for _ in range(10):
        term.learn(view(red, (170, 60, 90)), *sides, keyframe=False)
    force = term.evidence(view(red, (170, 60, 90), seed=1)).force
    assert ((force > 0) == (PHI > 0)).mean() > 0.98


def test_the_local_kernel_is_the_plain_sum():
    rng = np.random.default_rng(0)
    image, layer = rng.integers(90, 130, (40, 50, 3), np.uint8), rng.integers(90, 130, (40, 50, 4), np.uint8)
    offsets = np.array([(0, 0), (2, -1), (-1, 3)])
    shifted = np.array([np.roll(layer, (-dy, -dx), (0, 1)) for dx, dy in offsets], float)
    kernels = 1 / (1 + np.square(shifted[..., :3] - image).sum(-1) / 300) ** 2
    weighted, plain = _matches(_planes(image), layer, offsets, 300)
    core = np.s_[3:-3, 3:-3]
    assert plain[core] == pytest.approx(kernels.mean(0)[core], rel=1e-3)
    assert weighted[core] == pytest.approx((kernels * shifted[..., 3] / 255).mean(0)[core], rel=1e-3)


def test_impulse_noise_is_noticed_and_repaired_and_a_clean_frame_is_left_alone():
    clean = view((200, 40, 40), (40, 160, 40)).image
    draw = np.random.default_rng(1).random((*WINDOW.shape, 1))
    noisy = np.where(draw < 0.2, 0, np.where(draw < 0.4, 255, clean)).astype(np.uint8)
    assert has_impulses(noisy)
    assert np.abs(window_image(noisy, WINDOW).astype(int) - clean).mean() < 5
    assert (window_image(clean, WINDOW) == clean).all()


@pytest.mark.parametrize("deviation", [3, 12, 30])
def test_grain_is_measured_whatever_the_edges(deviation):
    image = np.where(PHI > 0, 160, 100) + np.random.default_rng(0).normal(0, deviation, PHI.shape)
    assert grain(image.clip(0, 255).astype(np.uint8)) == pytest.approx(deviation, rel=0.15)
