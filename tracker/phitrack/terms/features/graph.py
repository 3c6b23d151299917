"""Writes an ONNX graph from numpy weights, so that no deep-learning framework is needed to export one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

RUNTIME_DOMAIN = "com.microsoft"  # ONNX Runtime's own fused operators


class Graph:
    """A graph under construction. A tensor is known by its name; any other argument becomes a constant."""

    def __init__(self) -> None:
        self._graph = helper.make_graph([], "features", [], [])

    def input(self, name: str, shape: list[int | str]) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return name

    def image(self) -> str:
        """The input `image`: standardised RGB of any size, channels last. Convolutions want them first."""
        return self.add("Transpose", self.input("image", [1, "rows", "columns", 3]), perm=[0, 3, 1, 2])

    def add(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{operator}_{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def serialise(self, outputs: list[str]) -> bytes:
        self._graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs)
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(self._graph, opset_imports=operators, ir_version=9).SerializeToString()

    def _constant(self, value: ArrayLike) -> str:
        array = np.asarray(value)
        name = f"constant_{len(self._graph.initializer)}"
        self._graph.initializer.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype.kind == "f" else array, name)
        )
        return name


def quantise(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integer weights, and a scale for each output channel (the first axis).

    Seven bits, not eight: processors without VNNI sum pairs of products in 16 bits, which eight would overflow.
    """
    peaks = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True)
    scales = np.maximum(peaks, 1e-3) / 63  # The floor keeps a dead channel's bias within 32 bits.
    return np.rint(weights / scales).astype(np.int8), scales.ravel()
