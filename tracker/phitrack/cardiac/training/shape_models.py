"""Builds the shipped shape models of the two ventricles in short axis, from Sunnybrook's contours (CC0):

python -m phitrack.cardiac.training.shape_models FOLDER_OF_CAVITY_MASKS

The left ventricle's is from the experts' contours of 39 patients, and the right's from the model-labelled ones.
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from phitrack.cardiac import structures
from phitrack.cardiac.training.augmentation import RIGHT
from phitrack.cardiac.training.examples import sunnybrook_labels
from phitrack.io import read_masks
from phitrack.shape import ShapeModel

MODES = 8
SMALLEST_RIGHT_PX = 60


def build(masks: Iterable[np.ndarray], mirror: bool) -> ShapeModel:
    """A model of `masks`, and of their reflections if `mirror`."""
    model = ShapeModel.from_masks(masks, modes=MODES, mirror=mirror)
    return replace(model, examples=model.examples[:6])


def right_model() -> ShapeModel:
    """The right cavity's model, from the stored labels."""
    masks = sunnybrook_labels()["allowed"] == RIGHT
    return build((mask for mask in masks if mask.sum() >= SMALLEST_RIGHT_PX), mirror=True)


if __name__ == "__main__":
    folder = Path(structures.__file__).parent
    build(read_masks(Path(sys.argv[1])), mirror=False).save(folder / structures.CAVITY.model_file)
    right_model().save(folder / structures.RIGHT.model_file)
