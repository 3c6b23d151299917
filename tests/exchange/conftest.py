import cv2
import numpy as np
import pytest

from phitrack.export import export
from phitrack.geometry import CroppedMask
from phitrack.io import ArraySource
from phitrack.io.exchange import Annotations, Instance, TrackedObject

SHAPE = (61, 83)
OBJECTS = {1: TrackedObject(1, "=1+1", "<b>&", "#112233"), 7: TrackedObject(7, 'Zoë "7"', "car", "#ffeedd")}


def draw(frame):
    """A ring with an island in its hole and a part at the edge; a box in front of it, gone in frame 2."""
    ring, box = np.zeros(SHAPE, np.uint8), np.zeros(SHAPE, bool)
    for radius, value in ((20, 1), (11, 0), (4, 1)):
        cv2.circle(ring, (25 + 2 * frame, 30), radius, value, -1)
    ring[50:, 70:] = 1
    box[20:40, 40:60] = frame != 2
    return {id: mask for id, mask in ((1, ring > 0), (7, box)) if mask.any()}


@pytest.fixture
def truth():
    return [draw(frame) for frame in range(4)]


@pytest.fixture
def annotations(truth):
    def instances(frame):
        return [Instance(id, CroppedMask.of(mask), keyframe=frame == 0) for id, mask in truth[frame].items()]

    source = ArraySource([np.full((*SHAPE, 3), (200, 100, frame), np.uint8) for frame in range(4)])
    return Annotations("my clip", SHAPE, range(4), 4, OBJECTS, instances, source)


@pytest.fixture
def exported(annotations, tmp_path):
    return lambda format, **options: export(annotations, format, tmp_path / format, **options)
