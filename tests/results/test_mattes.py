import shutil
import subprocess

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from phitrack.export import export
from phitrack.export.alpha import matte
from phitrack.geometry import CroppedMask
from phitrack.io import ArraySource
from phitrack.io.exchange import Annotations, Instance
from phitrack.io.exchange.records import plain_object

SHAPE, RED, GREEN = (121, 161), np.array([210, 50, 40]), np.array([40, 140, 60])


def composite(blur, centre=80, ground=GREEN):
    """A disc that is blurred along x, as by motion, and its true alpha."""
    rows, columns = np.ogrid[: SHAPE[0], : SHAPE[1]]
    alpha = cv2.blur(np.clip(35.5 - np.hypot(columns - centre, rows - 60), 0, 1), (blur, 1))
    image = alpha[..., None] * RED + (1 - alpha[..., None]) * ground
    return (image + np.random.default_rng(0).normal(0, 2, image.shape)).round().astype(np.uint8), alpha


@pytest.mark.parametrize(("blur", "slip"), [(1, 0), (5, 0), (1, 1), (5, 1)])
def test_the_image_softens_and_corrects_the_masks_edge(blur, slip):
    image, alpha = composite(blur)
    mask = np.roll(alpha > 0.5, slip, axis=1)
    found = matte(image, [CroppedMask.of(mask)])
    assert np.abs(found[..., 3] / 255 - alpha).sum() < 0.6 * np.abs(mask - alpha).sum()
    fringe = (found[..., 3] > 60) & (found[..., 3] < 200)
    assert np.abs(found[fringe][:, :3].mean(0) - RED).max() < 25  # The green is taken out of the edge.


def test_where_the_image_shows_no_edge_the_matte_keeps_to_the_outline():
    image, alpha = composite(1, ground=RED)
    found = matte(image, [CroppedMask.of(alpha > 0.5)])
    assert np.array_equal(found[..., 3] > 127, alpha > 0.5)
    assert np.count_nonzero((found[..., 3] > 20) & (found[..., 3] < 235)) > 150
    assert not found[found[..., 3] == 0].any()


def test_objects_that_touch_have_no_seam_and_one_may_fill_the_frame():
    image, alpha = composite(1)
    halves = [CroppedMask.of((alpha > 0.5) & side) for side in (np.arange(161) < 80, np.arange(161) >= 80)]
    assert (matte(image, halves)[30:90, 75:85, 3] == 255).all()
    assert (matte(image[..., 0], [CroppedMask.of(np.ones(SHAPE, bool))])[..., 3] == 255).all()


@pytest.fixture
def annotations():
    shots = [composite(3, 50 + 10 * frame) for frame in range(5)]

    def instances(frame):
        return [] if frame == 3 else [Instance(1, CroppedMask.of(shots[frame][1] > 0.5))]

    source = ArraySource([image for image, _ in shots], fps=24000 / 1001)
    lost = {3: {1: "lost"}}
    return Annotations(
        "take", SHAPE, range(1, 5), 5, {1: plain_object(1)}, instances, source, lambda n: lost.get(n, {})
    )


def test_the_video_holds_the_same_mattes_as_the_pictures(annotations, tmp_path, caplog):
    files = sorted(export(annotations, "matte", tmp_path / "a").glob("*.png"))
    assert [file.name for file in files] == [f"take_{frame:05}.png" for frame in range(1, 5)]
    assert "lost or not tracked in 1 of 4 frames, first in frame 3" in caplog.text
    pictures = np.array([Image.open(file) for file in files]).astype(int)
    assert pictures.shape == (4, *SHAPE, 4)
    assert not pictures[2].any()
    path = export(annotations, "matte-video", tmp_path / "b") / "take.mov"
    with av.open(str(path)) as file:
        frames = list(file.decode(video=0))
        assert float(file.streams.video[0].average_rate) == pytest.approx(24000 / 1001)
    spaces = {"src_colorspace": "ITU709", "dst_colorspace": "ITU601"}  # PyAV 15 does not heed the file's own.
    readings = [np.array([frame.to_ndarray(format="rgba", **spaces) for frame in frames])]
    if shutil.which("ffmpeg"):
        raw = subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, "-pix_fmt", "rgba", "-f", "rawvideo", "-"])
        readings.append(np.frombuffer(raw, np.uint8).reshape(pictures.shape))
    for video in readings:
        assert np.abs(video[..., 3] - pictures[..., 3]).max() <= 1
        assert np.abs(video - pictures)[pictures[..., 3] == 255].mean() < 1.5
