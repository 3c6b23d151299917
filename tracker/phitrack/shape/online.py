"""A provisional model that follows a stream of shapes at a fixed cost."""

from dataclasses import replace

import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.shape.alignment import Moments, compact, in_model_frame
from phitrack.shape.model import ShapeModel
from phitrack.shape.registration import RADIUS

MODES = 6
_GRID = Window(-2.2 * RADIUS, -2.2 * RADIUS, 1.0, int(4.4 * RADIUS), int(4.4 * RADIUS))


def first_model(outline: Outline) -> tuple[ShapeModel, Pose]:
    """A model of this one shape, whose modes are still zero, and its pose."""
    shape = compact(outline)
    moments = Moments.of(shape)
    pose = Pose(moments.x, moments.y, moments.scale)
    mean = in_model_frame(shape, pose, _GRID).clip(-100, 100)
    modes, origin = np.zeros((MODES, *mean.shape), np.float32), -np.array([_GRID.x, _GRID.y])
    nothing = np.zeros((0, *mean.shape)), np.zeros((0, MODES)), np.zeros((0, 5))
    return ShapeModel(mean, modes, np.zeros(MODES), np.zeros_like(mean), origin, *nothing), pose


def updated_model(model: ShapeModel, shape: Outline, pose: Pose, share: float) -> ShapeModel:
    """Incremental PCA: the new shape takes this share of the mean and the covariance. Modes keep their signs."""
    change = in_model_frame(shape, pose, _GRID).clip(-100, 100) - model.mean
    spanning = np.concatenate((model.modes, np.sqrt(share) * change[None])).reshape(MODES + 1, -1) * np.sqrt(1 - share)
    near = spanning / (1 + (model.mean.ravel() / 4) ** 2)
    variances, mixes = np.linalg.eigh(near @ near.T)
    mixes = mixes[:, :0:-1] * np.where(mixes[:, :0:-1].diagonal() < 0, -1, 1)
    modes = (mixes.T @ spanning).reshape(model.modes.shape).astype(np.float32)
    return replace(
        model, mean=model.mean + share * change, modes=modes, shares=variances[:0:-1] / (variances.sum() + 1e-9)
    )
