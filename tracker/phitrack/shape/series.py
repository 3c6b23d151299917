"""One object through time: a model learnt from its own outlines, and each outline's place in a model."""

from collections.abc import Iterable

import numpy as np

from phitrack.geometry import Outline, Pose
from phitrack.shape.model import ShapeModel


def learn_own_model(outlines: Iterable[Outline]) -> ShapeModel:
    """From one object's `outlines`, as they were seen: a turn to the other side is a change of shape."""
    return ShapeModel.from_masks(outlines, mirror=False)


class SeriesProjector:
    """Projects outlines in order onto a `model`, each from the pose of the last, so that the angle is continuous.

    The object's `own` model is never mirrored.
    """

    def __init__(self, model: ShapeModel, own: bool) -> None:
        self._model = model
        self.pose = Pose() if own else None

    def project(self, outline: Outline) -> tuple[Pose, np.ndarray]:
        """The pose and λ of the next `outline`."""
        self.pose, coefficients = self._model.project(outline, near=self.pose)
        return self.pose, coefficients
