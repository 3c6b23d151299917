"""Writes an ONNX graph from numpy weights, so that no deep-learning framework is needed to export one."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

RUNTIME_DOMAIN = "com.microsoft"  # ONNX Runtime's own fused operators
WEIGHT_LEVELS = 63


class Graph:
    """A graph under construction. A tensor is known by its name; any other argument becomes a constant."""

    def __init__(self) -> None:
        operators = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        self._model = helper.make_model(helper.make_graph([], "network", [], []), opset_imports=operators, ir_version=9)
        self._graph, self._numbers = self._model.graph, count()

    def input(self, name: str, shape: Sequence[int | str], dtype: DTypeLike = np.float32) -> str:
        """An axis that is given by name may have any length."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def constant(self, value: ArrayLike) -> str:
        """A tensor that holds `value`, with floats in 32 bits."""
        array = np.asarray(value)
        name = f"constant_{next(self._numbers)}"
        self._graph.initializer.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype.kind == "f" else array, name)
        )
        return name

    def add(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        """The output of an ONNX `operator` on `inputs`, with that operator's own `attributes`."""
        return self.add_with_outputs(1, operator, *inputs, **attributes)[0]

    def add_with_outputs(self, results: int, operator: str, *inputs: ArrayLike, **attributes: Any) -> list[str]:
        """As `add`, for an operator with so many `results`."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = f"{operator}_{next(self._numbers)}"
        outputs = [f"{name}_{index}" for index in range(results)]
        self._graph.node.append(helper.make_node(operator, names, outputs, name, **attributes))
        return outputs

    def for_each(self, body: Callable[[str], list[str]], stack: str) -> list[str]:
        """The layers that `body` adds, run on each slice along the first axis in turn. Their results are stacked."""
        outer, item = self._graph, f"item_{next(self._numbers)}"
        self._graph = inner = helper.make_graph([], item, [helper.make_empty_tensor_value_info(item)], [])
        inner.output.extend(helper.make_empty_tensor_value_info(name) for name in body(item))
        self._graph = outer
        return self.add_with_outputs(len(inner.output), "Scan", stack, body=inner, num_scan_inputs=1)

    def serialise(self, outputs: Sequence[str]) -> bytes:
        """The finished model, which returns the tensors `outputs`."""
        self._graph.output.extend(helper.make_empty_tensor_value_info(name) for name in outputs)
        return self._model.SerializeToString()


def quantise(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Integer weights, and a scale for each output channel (the first axis).

    Seven bits, not eight: processors without VNNI sum pairs of products in 16 bits, which eight would overflow.
    """
    peaks = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True)
    scales = np.maximum(peaks, 1e-6) / WEIGHT_LEVELS
    return np.rint(weights / scales).astype(np.int8), scales.ravel()
