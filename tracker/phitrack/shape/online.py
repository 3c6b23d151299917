"""An object's own model: its keyframes' shapes, and how it has lately varied about them."""

import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.shape.alignment import Moments, compact, find_pose, in_model_frame
from phitrack.shape.model import ShapeModel
from phitrack.shape.registration import RADIUS

MODES = 6
_GRID = Window(-2.2 * RADIUS, -2.2 * RADIUS, 1.0, int(4.4 * RADIUS), int(4.4 * RADIUS))
_FAR = 100
_ANCHOR = 0.5
"""The keyframes' share in the mean shape, which tracking never replaces: so the model cannot learn its own drift."""
_RATE = 0.1


class OwnModel:
    """It follows a stream of shapes at a fixed cost."""

    def __init__(self) -> None:
        self.memory: dict[str, np.ndarray] = {}
        self._model: tuple[dict[str, np.ndarray], ShapeModel] | None = None

    @property
    def model(self) -> ShapeModel:
        """The model as it stands. Its arrays never change."""
        memory = self.memory
        if not (self._model and self._model[0] is memory):
            mean = memory["recent"] + np.float32(_ANCHOR) * (memory["anchor"] - memory["recent"])
            origin = -np.array([_GRID.x, _GRID.y])
            nothing = np.zeros((0, *mean.shape)), np.zeros((0, MODES)), np.zeros((0, 5))
            spread = np.sqrt(memory["variance"])
            self._model = memory, ShapeModel(mean, memory["modes"], memory["shares"], spread, origin, *nothing)
        return self._model[1]

    def teach(self, outline: Outline) -> None:
        """Take in a keyframe's `outline`."""
        shape = compact(outline)
        if not self.memory:
            moments = Moments.of(shape)
            pose = Pose(moments.x, moments.y, moments.scale)
            field = _field(shape, pose)
            self.memory = {
                **{"anchor": field, "recent": field, "variance": np.ones_like(field)},
                **{"modes": np.zeros((MODES, *field.shape), np.float32), "shares": np.zeros(MODES)},
                **{"keyframes": np.array(1), "shapes": np.array(1)},
            }
            return
        pose = find_pose(self.model.template, shape, near=Pose())
        anchor, count = self.memory["anchor"], self.memory["keyframes"] + 1
        self._add(field := _field(shape, pose), 0.5)
        self.memory |= {"anchor": anchor + (field - anchor) / 2, "keyframes": count}

    def follow(self, shape: Outline, pose: Pose) -> None:
        """Take in a tracked `shape`, at the `pose` that was fitted to it."""
        self._add(_field(shape, pose), max(1 / (2 + int(self.memory["shapes"])), _RATE))

    def _add(self, field: np.ndarray, share: float) -> None:
        """Incremental PCA: the new shape takes this share of the mean and the covariance. Modes keep their signs."""
        memory = self.memory
        change = field - memory["recent"]
        spanning = np.concatenate((memory["modes"], share**0.5 * change[None])).reshape(MODES + 1, -1)
        spanning *= (1 - share) ** 0.5
        near = spanning / (1 + (memory["recent"].ravel() / 4) ** 2)
        variances, mixes = np.linalg.eigh(near @ near.T)
        mixes = mixes[:, :0:-1] * np.where(mixes[:, :0:-1].diagonal() < 0, np.float32(-1), np.float32(1))
        self.memory = memory | {
            "recent": memory["recent"] + share * change,
            "variance": (1 - share) * (memory["variance"] + share * change**2),
            "modes": (mixes.T @ spanning).reshape(MODES, *field.shape),
            "shares": variances[:0:-1].clip(0) / (variances.sum() + 1e-9),
            "shapes": memory["shapes"] + 1,
        }


def _field(shape: Outline, pose: Pose) -> np.ndarray:
    return in_model_frame(shape, pose, _GRID).clip(-_FAR, _FAR)
