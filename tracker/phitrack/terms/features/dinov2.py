"""The first blocks of DINOv2-small (Oquab et al. 2023) with 8-bit products: what each patch is a part of."""

import cv2
import numpy as np

from phitrack.terms.features.graph import RUNTIME_DOMAIN, Graph, quantise

PATCH = 14
CHANNELS = 384
HEADS = 6
BLOCKS = 8  # Of twelve. The last four cost a third of the time and place the outline no better.


def build_dinov2(weights: dict[str, np.ndarray]) -> bytes:
    """A graph from `image` and its patches' `positions` to a row of features per patch, in reading order."""
    graph = Graph()

    def affine(*layers: str) -> tuple[np.ndarray, np.ndarray]:
        matrix, bias = (np.concatenate([weights[f"{each}.{part}"] for each in layers]) for part in ("weight", "bias"))
        return matrix, bias

    def linear(x: str, matrix: np.ndarray, bias: np.ndarray, gain: np.ndarray | float = 1.0) -> str:
        integers, scales = quantise(matrix)
        operands = (integers.T, scales * gain, np.zeros(len(bias), np.int8), bias * gain)
        return graph.add("DynamicQuantizeMatMul", x, *operands, domain=RUNTIME_DOMAIN)

    def normalise(x: str, layer: str) -> str:
        return graph.add("LayerNormalization", x, *affine(layer), epsilon=1e-6)

    def attend(x: str, block: str) -> str:
        x = normalise(x, f"{block}.norm1")
        parts = [linear(x, *affine(f"{block}.attention.attention.{part}")) for part in ("query", "key", "value")]
        x = graph.add("MultiHeadAttention", *parts, num_heads=HEADS, domain=RUNTIME_DOMAIN)
        return linear(x, *affine(f"{block}.attention.output.dense"), weights[f"{block}.layer_scale1.lambda1"])

    def feed_forward(x: str, block: str) -> str:
        x = graph.add("Gelu", linear(normalise(x, f"{block}.norm2"), *affine(f"{block}.mlp.fc1")))
        return linear(x, *affine(f"{block}.mlp.fc2"), weights[f"{block}.layer_scale2.lambda1"])

    x = graph.add("Conv", graph.image(), *affine("embeddings.patch_embeddings.projection"), strides=[PATCH] * 2)
    x = graph.add("Transpose", graph.add("Reshape", x, [1, CHANNELS, -1]), perm=[0, 2, 1])
    x = graph.add("Add", x, graph.input("positions", ["patches", CHANNELS]))
    class_token = weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][:, :1]
    x = graph.add("Concat", class_token, x, axis=1)
    for index in range(BLOCKS):
        x = graph.add("Add", x, attend(x, f"encoder.layer.{index}"))
        x = graph.add("Add", x, feed_forward(x, f"encoder.layer.{index}"))
    patches = graph.add("Slice", x, [1], [np.iinfo(np.int64).max], [1])
    return graph.serialise([graph.add("LpNormalization", normalise(patches, "layernorm"))])


def position_table(weights: dict[str, np.ndarray]) -> np.ndarray:
    """The learnt position codes as (channel, row, column), on the square grid of the training images."""
    codes = weights["embeddings.position_embeddings"][0, 1:]
    side = round(len(codes) ** 0.5)
    return np.ascontiguousarray(codes.T).reshape(CHANNELS, side, side)


def positions(table: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The position codes stretched over another grid of patches."""
    planes = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for plane in table]
    return np.stack(planes, axis=1)
