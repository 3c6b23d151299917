"""The layers that SAM 2's parts share. Tokens are (batch, token, channel)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from phitrack.networks.graph import RUNTIME_DOMAIN, Graph, quantise
from phitrack.networks.sam2.values import CELL

CHANNELS = 256
MEMORY_CHANNELS = 64


def chunk_count(items: int, most: int) -> int:
    """The fewest equal chunks of at most so many items."""
    return next(count for count in range(1, items + 1) if items % count == 0 and items <= most * count)


class Affine(NamedTuple):
    """x ↦ matrix · x + bias"""

    matrix: np.ndarray
    bias: np.ndarray

    def after(self, first: "Affine") -> "Affine":
        """The map that applies `first` and then this one."""
        return Affine(self.matrix @ first.matrix, self.matrix @ first.bias + self.bias)

    def plus(self, offset: np.ndarray) -> "Affine":
        """This map with `offset` added to its result."""
        return Affine(self.matrix, self.bias + offset.ravel())

    def times(self, gain: np.ndarray | float) -> "Affine":
        """This map with its result scaled by `gain`, one for all channels or one for each."""
        return Affine(self.matrix * np.reshape(gain, (-1, 1)), self.bias * gain)


class Layers(Graph):
    """A graph of one part of the network, for one size of input."""

    def __init__(self, weight: Callable[[str], np.ndarray], size: int, quantised: bool) -> None:
        super().__init__()
        self.weight, self.size, self.quantised = weight, size, quantised
        self._quantised_inputs: dict[str, list[str]] = {}
        self.side = size // CELL
        self.cells = self.side**2

    def features(self) -> str:
        """The input `features`, as the encoder gives them: with the embedding that stands for having no memory."""
        return self.input("features", [1, self.cells, CHANNELS])

    def parameters(self, layer: str) -> tuple[np.ndarray, np.ndarray]:
        """A `layer`'s weight and bias."""
        return self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias")

    def affine(self, layer: str) -> Affine:
        """A linear layer, or a 1 × 1 convolution as one."""
        matrix, bias = self.parameters(layer)
        return Affine(matrix.reshape(len(bias), -1), bias)

    def linear(self, x: str, layer: str | Affine, exact: bool = False) -> str:
        """With 8-bit products, unless it must be `exact`."""
        matrix, bias = self.affine(layer) if isinstance(layer, str) else layer
        if exact or not self.quantised:
            return self.add("Add", self.add("MatMul", x, matrix.T), bias)
        integers, scales = quantise(matrix)
        if x not in self._quantised_inputs:  # Queries, keys and values share theirs.
            self._quantised_inputs[x] = self.add_with_outputs(3, "DynamicQuantizeLinear", x)
        levels, step, zero = self._quantised_inputs[x]
        return self.fused("MatMulIntegerToFloat", levels, integers.T, step, scales, zero, "", bias)

    def perceptron(self, x: str, layer: str) -> str:
        """The decoder's three linear layers, with ReLU between them."""
        for name in ("proj_in", "layers.0"):
            x = self.add("Relu", self.linear(x, f"{layer}.{name}", exact=True))
        return self.linear(x, f"{layer}.proj_out", exact=True)

    def normalise(self, x: str, layer: str, epsilon: float = 1e-6) -> str:
        """Layer normalisation over the channels."""
        return self.add("LayerNormalization", x, *self.parameters(layer), epsilon=epsilon)

    def gelu(self, x: str) -> str:
        """The exact GELU."""
        return self.add("Gelu", x)

    def attention(self, query: str, key: str, value: str, heads: int) -> str:
        """Scaled dot-product attention, with so many `heads`."""
        return self.fused("MultiHeadAttention", query, key, value, num_heads=heads)

    def convolve(self, x: str, layer: str, **attributes: Any) -> str:
        """Channels are last, before and after."""
        x = self.add("Conv", self.transpose(x, 0, 3, 1, 2), *self.parameters(layer), **attributes)
        return self.transpose(x, 0, 2, 3, 1)

    def fused(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """As `add`, for one of ONNX Runtime's own operators."""
        return self.add(operator, *inputs, domain=RUNTIME_DOMAIN, **attributes)

    def reshape(self, x: str, *shape: int) -> str:
        """`x` in another `shape`."""
        return self.add("Reshape", x, np.array(shape, np.int64))

    def transpose(self, x: str, *axes: int) -> str:
        """`x` with its `axes` in this order."""
        return self.add("Transpose", x, perm=axes)

    def split(self, x: str, lengths: list[int], axis: int) -> list[str]:
        """`x` cut along `axis` into parts of these `lengths`."""
        if len(lengths) == 1:
            return [x]
        return self.add_with_outputs(len(lengths), "Split", x, np.array(lengths, np.int64), axis=axis)
