"""A backward pass's results, stacked until the forward pass reaches them."""

import json
from io import BytesIO
from tempfile import SpooledTemporaryFile

import numpy as np

from phitrack.geometry import Outline, Pose
from phitrack.shape import ShapeModel
from phitrack.tracking.result import Result

_IN_MEMORY_BYTES = 8 << 20
_FIELDS = ("outline", "visible", "whole", "odds")


class ResultStack:
    """Last in, first out. A long stack spills into a nameless temporary file, at some 10 kB a result.

    Without a given model, the provisional one that the results refer to is not kept.
    """

    def __init__(self, model: ShapeModel | None) -> None:
        self._model = model
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115

    def push(self, frame: int, results: dict[int, Result]) -> None:
        arrays: list[bytes] = []
        header = json.dumps({label: _packed(result, arrays) for label, result in results.items()}, default=float)
        record = b"".join([header.encode(), b"\n", *arrays])
        self._file.write(record + np.array([frame, len(record)], np.int64).tobytes())

    def pop(self, frame: int) -> dict[int, Result]:
        """The results on top, if they are this frame's."""
        if not (end := self._file.tell()):
            return {}
        self._file.seek(end - 16)
        top, size = np.frombuffer(self._file.read(16), np.int64).tolist()
        if top != frame:
            return {}
        start = self._file.seek(end - 16 - size)
        record = BytesIO(self._file.read(size))
        self._file.seek(start)
        return {int(label): self._unpacked(fields, record) for label, fields in json.loads(record.readline()).items()}

    def close(self) -> None:
        self._file.close()

    def _unpacked(self, fields: dict, record: BytesIO) -> Result:
        distinct = [Outline.unpack(record.read(size)) for size in fields.pop("sizes")]
        outlines = {name: distinct[position] for name, position in fields.pop("outlines").items()}
        coefficients = np.array(fields.pop("coefficients"))[: None if self._model else 0]
        shape, pose = tuple(fields.pop("frame_shape")), Pose.from_array(fields.pop("pose"))
        return Result(shape, pose=pose, coefficients=coefficients, model=self._model, **outlines, **fields)


def _packed(result: Result, arrays: list[bytes]) -> dict:
    outlines = {name: outline for name in _FIELDS if (outline := getattr(result, name)) is not None}
    distinct = list(dict.fromkeys(outlines.values()))
    arrays += (packed := [each.pack() for each in distinct])
    return {name: getattr(result, name) for name in ("frame_shape", "status", "confidence", "hidden")} | {
        "pose": result.pose.array.tolist(),
        "coefficients": result.coefficients.tolist(),
        "sizes": list(map(len, packed)),
        "outlines": {name: distinct.index(outline) for name, outline in outlines.items()},
    }
