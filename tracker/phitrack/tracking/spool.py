"""A backward pass's results, stacked until the forward pass reaches them."""

import json
import zlib
from dataclasses import astuple
from io import BytesIO
from tempfile import SpooledTemporaryFile

import numpy as np

from phitrack.geometry import Outline, Pose, Window
from phitrack.shape import ShapeModel
from phitrack.tracking.result import Result

_IN_MEMORY_BYTES = 8 << 20
_LEVELS = 16  # Steps to a pixel of distance, or to a unit of log-odds. A byte then reaches to ±8.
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
        record = zlib.compress(b"".join([header.encode(), b"\n", *arrays]), 1)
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
        record = BytesIO(zlib.decompress(self._file.read(size)))
        self._file.seek(start)
        return {int(label): self._unpacked(fields, record) for label, fields in json.loads(record.readline()).items()}

    def close(self) -> None:
        self._file.close()

    def _unpacked(self, fields: dict, record: BytesIO) -> Result:
        distinct = []
        for window in (Window(*each) for each in fields.pop("windows")):
            levels = np.frombuffer(record.read(window.width * window.height), np.int8).reshape(window.shape)
            distinct.append(Outline(window, (levels + np.float32(0.5)) / _LEVELS))
        outlines = {name: distinct[position] for name, position in fields.pop("outlines").items()}
        coefficients = np.array(fields.pop("coefficients"))[: None if self._model else 0]
        shape, pose = tuple(fields.pop("frame_shape")), Pose(*fields.pop("pose"))
        return Result(shape, pose=pose, coefficients=coefficients, model=self._model, **outlines, **fields)


def _packed(result: Result, arrays: list[bytes]) -> dict:
    outlines = {name: outline for name in _FIELDS if (outline := getattr(result, name)) is not None}
    distinct = list(dict.fromkeys(outlines.values()))
    # Rounding up to a level keeps every pixel on its side of the contour.
    arrays += [(np.ceil(each.phi * _LEVELS) - 1).clip(-128, 127).astype(np.int8).tobytes() for each in distinct]
    return {name: getattr(result, name) for name in ("frame_shape", "status", "confidence", "hidden")} | {
        "pose": astuple(result.pose),
        "coefficients": result.coefficients.tolist(),
        "windows": [astuple(each.window) for each in distinct],
        "outlines": {name: distinct.index(outline) for name, outline in outlines.items()},
    }
