from itertools import islice

import numpy as np
import pytest

from phitrack import ShapeModel, segment
from phitrack.io import open_source, read_image, read_labels
from phitrack.io.exchange import training_masks
from phitrack.metrics import jaccard, misclassification
from phitrack.scenes import Still


@pytest.mark.parametrize(("family", "bound"), [("horses", 0.27), ("ears", 0.18)])
def test_covered_and_noisy_photographs(data, family, bound):
    folder = data / "stills" / family
    model, errors = ShapeModel.from_masks(islice(training_masks(folder / "train"), 50)), []
    for index, path in enumerate(sorted((folder / "images").iterdir())):
        still = Still(read_image(path), read_labels(folder / f"masks/{path.stem}.png") > 0)
        still = still.noisy(0.4) if index % 2 else still.covered(0.5, 0.15)
        errors.append(misclassification(segment(still.image, still.box, model, "fast").mask, still.mask))
    assert np.mean(errors) < bound


def test_the_network_improves_on_the_search_alone(data, with_network):
    folder = data / "stills/horses"
    model, gains = ShapeModel.from_masks(islice(training_masks(folder / "train"), 50)), []
    for path in sorted((folder / "images").iterdir())[:4]:
        still = Still(read_image(path), read_labels(folder / f"masks/{path.stem}.png") > 0).covered(0.5, 0.15)
        masks = (segment(still.image, still.box, model, config).mask for config in (with_network, "fast"))
        gains.append(np.diff([misclassification(mask, still.mask) for mask in masks]))
    assert np.mean(gains) > 0.02


def test_first_frames_from_a_box(data):
    overlaps = []
    for clip in sorted((data / "davis").iterdir())[::2]:
        with open_source(clip / "video.mp4") as source:
            first, second = (frame.image for frame in source.frames(0, 2))
        still = Still(first, read_labels(clip / "masks/00000.png") > 0)
        overlaps.append(jaccard(segment(first, still.box, config="fast", following=second).mask, still.mask))
    assert np.mean(overlaps) > 0.68
