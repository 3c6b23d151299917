"""The first layers of ResNet-18 (He et al. 2016) in 8-bit integers: colour, edges and texture, finely placed."""

from typing import NamedTuple

import numpy as np

from phitrack.terms.features.graph import RUNTIME_DOMAIN, Graph, quantise

STRIDES = (2, 4, 8)
DEVIATIONS_KEPT = 4


class _Tensor(NamedTuple):
    """An 8-bit tensor, in the order of the quantised operators' arguments: value = scale · (byte − zero)."""

    name: str
    scale: float
    zero: np.uint8


def build_resnet(weights: dict[str, np.ndarray]) -> bytes:
    """A graph from `image` to one map of features, channels last, for each of STRIDES."""
    graph = Graph()

    def convolve(x: _Tensor, layer: str, norm: str, stride: int = 1, rectify: bool = False) -> _Tensor:
        gain, offset = weights[f"{norm}.weight"], weights[f"{norm}.bias"]
        factor = gain / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        kernel, scales = quantise(weights[f"{layer}.weight"] * factor[:, None, None, None])
        bias = np.rint((offset - factor * weights[f"{norm}.running_mean"]) / (scales * x.scale)).astype(np.int32)
        # Batch normalisation states the spread of its own output, so the range needs no calibration images.
        peak = float(np.max((offset if rectify else np.abs(offset)) + DEVIATIONS_KEPT * np.abs(gain)))
        scale, zero = (peak / 255, np.uint8(0)) if rectify else (peak / 127, np.uint8(128))  # Saturation rectifies.
        geometry = {"strides": [stride] * 2, "pads": [kernel.shape[-1] // 2] * 4}
        name = graph.add("QLinearConv", *x, kernel, scales, np.int8(0), scale, zero, bias, **geometry)
        return _Tensor(name, scale, zero)

    def residual_block(x: _Tensor, block: str, stride: int = 1) -> _Tensor:
        change = convolve(x, f"{block}.conv1", f"{block}.bn1", stride, rectify=True)
        change = convolve(change, f"{block}.conv2", f"{block}.bn2")
        if stride > 1:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        scale, zero = max(each.scale * (255 - int(each.zero)) for each in (x, change)) / 255, np.uint8(0)
        return _Tensor(graph.add("QLinearAdd", *x, *change, scale, zero, domain=RUNTIME_DOMAIN), scale, zero)

    scale, zero = 2.7 / 127, np.uint8(128)  # White lies 2.64 deviations above ImageNet's mean.
    image = _Tensor(graph.add("QuantizeLinear", graph.image(), scale, zero), scale, zero)
    stem = convolve(image, "conv1", "bn1", stride=2, rectify=True)
    pooled = stem._replace(name=graph.add("MaxPool", stem.name, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4))
    first = residual_block(residual_block(pooled, "layer1.0"), "layer1.1")
    second = residual_block(residual_block(first, "layer2.0", stride=2), "layer2.1")
    maps = [
        graph.add("DequantizeLinear", graph.add("Transpose", x.name, perm=[0, 2, 3, 1]), x.scale, x.zero)
        for x in (stem, first, second)
    ]
    return graph.serialise([graph.add("LpNormalization", each) for each in maps])
