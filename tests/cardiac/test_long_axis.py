"""Echo and long-axis MR, followed from a drawn contour."""

import cv2
import numpy as np
import pytest

from phitrack import Tracker
from phitrack.cardiac import analyse, measure, read_study, track_slice
from phitrack.geometry import Outline
from phitrack.io.medical import Loop, Study, open_loop, read_label_volume
from phitrack.metrics import dice


def speckled_loop(frames, period=16):
    """An apical view: a dark half ellipse, open to the atrium, in speckle that moves with it and keeps changing."""
    rng = np.random.default_rng(0)
    rows, columns = np.indices((150, 130), np.float32)
    tissue, images, masks = rng.normal(size=(2, 150, 130)), [], []
    for frame in range(frames):
        squeeze = np.sin(np.pi * frame / period) ** 2
        x, y = (columns - 65) / np.float32(1 - 0.25 * squeeze), (rows - 20) / np.float32(1 - 0.15 * squeeze)
        reach = np.hypot(x / 28, np.minimum(y - 90, 0) / 90)
        echo = np.where(reach < 1, 18, np.where(reach < 1.45, 120, 55))
        carried = [cv2.remap(part, x + 65, y + 20, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) for part in tissue]
        field = [cv2.GaussianBlur(part + 0.5 * rng.normal(size=x.shape), (0, 0), 1) for part in carried]
        images.append((echo * 2.8 * np.hypot(*field)).clip(0, 255).astype(np.uint8))
        masks.append((reach < 1) & (y < 90))
    return np.array(images), masks


def test_a_long_echo_loop_is_followed_and_split_into_beats():
    images, masks = speckled_loop(60)
    study = Study((Loop(images, np.arange(60) / 20),), modality="US", spacing_mm=(0.9, 0.9))
    analysis = analyse(study, {(0, 0): masks[0]})
    truth = measure(study, {(0, frame): Outline.from_mask(mask) for frame, mask in enumerate(masks)})
    assert min(dice(analysis.cavities[0, frame].mask, mask) for frame, mask in enumerate(masks)) > 0.92
    assert [beat.es_phase for beat in analysis.measures.beats] == pytest.approx([8, 24, 40, 56], abs=1)
    assert analysis.measures.heart_rate_bpm == pytest.approx(75, abs=3)
    assert analysis.measures.ef_percent == pytest.approx(truth.ef_percent, abs=5)
    assert [result.status for result in analysis.cavities.values()].count("keyframe") == 1


def test_a_still_echo_contour_does_not_creep():
    (image,), (mask,) = speckled_loop(1)
    tracker = Tracker(config="echo")
    tracker.start(image, mask)
    assert [tracker.step(image) for _ in range(40)][-1].area == pytest.approx(mask.sum(), rel=0.02)


def test_the_apex_does_not_slide_into_near_field_clutter():
    """A bright band lies still beyond the apex, whose own echo fades as the heart contracts."""
    images, masks = speckled_loop(9)
    rows = np.arange(150)[:, None]
    fading = 1 - np.linspace(0, 0.9, 9)[:, None, None] * np.exp(-(((rows - 20) / 14) ** 2))
    images = (images * fading + 130 * np.exp(-(((rows - 6) / 4) ** 2))).clip(0, 255).astype(np.uint8)
    systole = track_slice(Study((Loop(images),), modality="US"), 0, {0: masks[0]})[-1].mask
    assert np.nonzero(systole)[0].min() >= np.nonzero(masks[0])[0].min() - 1
    assert dice(systole, masks[-1]) > 0.93


def test_the_mitral_plane_descends_in_a_real_four_chamber_view(data):
    study = read_study(data / "dicom/siemens_cine/Se6")
    x = [105, 105, 107, 115, 120, 128, 135, 141, 147, 151, 154, 153, 149, 142, 134]  # model-labelled
    y = [111, 122, 130, 138, 149, 160, 168, 171, 168, 156, 142, 129, 117, 105, 99]
    measures = analyse(study, {(0, 0): Outline.from_polygon(np.column_stack([x, y]))}).measures
    assert measures.strain_from_contour_length_percent == pytest.approx(-25, abs=4)


def test_real_echo(data):
    loop, labels = sorted((data / "cardiac/echo").glob("*.nii.gz"))
    images, truth = open_loop(loop).images, read_label_volume(labels) == 1
    tracker = Tracker(config="echo")
    tracker.start(images[0], truth[0])
    scores = [dice(tracker.step(image).mask, mask) for image, mask in zip(images[1:], truth[1:], strict=True)]
    assert np.mean(scores) > 0.955
    assert scores[-1] > 0.94
