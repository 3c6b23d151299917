import numpy as np
import pytest
from PIL import Image

from phitrack.annotation import Project

SHAPE, COUNT = (72, 120), 16


def discs(frame):
    y, x = np.indices(SHAPE)
    return {1: np.hypot(x - 25 - 3 * frame, y - 20) <= 11, 2: np.hypot(x - 95 + frame, y - 52) <= 11}


@pytest.fixture(scope="session")
def truth():
    """Masks by object and then by frame."""
    return {id: [discs(frame)[id] for frame in range(COUNT)] for id in (1, 2)}


@pytest.fixture
def clip(tmp_path, truth):
    folder = tmp_path / "work/frames"
    folder.mkdir(parents=True)
    for frame in range(COUNT):
        image = np.random.default_rng(frame).normal(90, 5, (*SHAPE, 3))
        image[truth[1][frame]] += (120, 0, 0)
        image[truth[2][frame]] += (0, 0, 120)
        Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(folder / f"{frame}.png", compress_level=0)
    return folder


@pytest.fixture
def project(clip):
    with Project.create(clip.parent / "a.phitrack", clip, "fast") as project:
        yield project


@pytest.fixture
def tracked(project, truth):
    """Object 1, with keyframes at 2, 7 and 12."""
    project.add_object("red")
    for frame in (2, 7, 12):
        project.set_keyframe(1, frame, truth[1][frame])
    project.track()
    return project
