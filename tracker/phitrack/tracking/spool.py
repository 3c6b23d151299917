"""A backward pass's results, stacked until the forward pass reaches them."""

import json

import numpy as np

from phitrack.geometry import Outline, Pose
from phitrack.shape import ShapeModel
from phitrack.spool import Spool
from phitrack.tracking.result import Result

_FIELDS = ("outline", "visible", "whole", "odds")


class ResultStack:
    """Results by frame, in a temporary file. `model` is the given one; a provisional one is not kept."""

    def __init__(self, model: ShapeModel | None) -> None:
        self._model, self._spool = model, Spool()
        self._positions: dict[int, int] = {}

    def push(self, frame: int, results: dict[int, Result]) -> None:
        """Keep the `results` of `frame`."""
        arrays: list[bytes] = []
        header = json.dumps({label: _packed(result, arrays) for label, result in results.items()}, default=float)
        self._positions[frame] = self._spool.append(header.encode(), *arrays)

    def pop(self, frame: int) -> dict[int, Result]:
        """The results of `frame`, once; none if it has none."""
        if frame not in self._positions:
            return {}
        header, *arrays = self._spool.read(self._positions.pop(frame))
        distinct = [Outline.unpack(packed) for packed in arrays]
        return {int(label): self._unpacked(fields, distinct) for label, fields in json.loads(header).items()}

    def close(self) -> None:
        """Delete the file."""
        self._spool.close()

    def _unpacked(self, fields: dict, distinct: list[Outline]) -> Result:
        outlines = {name: distinct[position] for name, position in fields.pop("outlines").items()}
        coefficients = np.array(fields.pop("coefficients"))[: None if self._model else 0]
        shape, pose = tuple(fields.pop("frame_shape")), Pose.from_array(fields.pop("pose"))
        return Result(shape, pose=pose, coefficients=coefficients, model=self._model, **outlines, **fields)


def _packed(result: Result, arrays: list[bytes]) -> dict:
    outlines = {name: outline for name in _FIELDS if (outline := getattr(result, name)) is not None}
    distinct = list(dict.fromkeys(outlines.values()))
    first = len(arrays)
    arrays += [each.pack() for each in distinct]
    return {
        name: getattr(result, name) for name in ("frame_shape", "status", "confidence", "hidden", "reason", "looked")
    } | {
        "pose": result.pose.array.tolist(),
        "coefficients": result.coefficients.tolist(),
        "outlines": {name: first + distinct.index(outline) for name, outline in outlines.items()},
    }
