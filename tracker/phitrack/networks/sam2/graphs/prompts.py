"""The prompt encoder: points become tokens, and a mask is added to the image's features."""

import numpy as np

from phitrack.networks.sam2.graphs.layers import CHANNELS, Layers
from phitrack.networks.sam2.values import Label

PROMPTS = "prompt_encoder"


def point_tokens(graph: Layers) -> str:
    """From the inputs `points` and `labels`."""
    points, labels = graph.input("points", ["points", 2]), graph.input("labels", ["points"], np.int64)
    centred = graph.add("Sub", graph.add("Mul", points, 2 / graph.size), 1 - 1 / graph.size)
    angles = graph.add("MatMul", centred, 2 * np.pi * graph.weight(f"{PROMPTS}.shared_embedding.positional_embedding"))
    codes = graph.add("Concat", graph.add("Sin", angles), graph.add("Cos", angles), axis=1)
    # An empty point has no position. Its label, -1, picks the last row of the table.
    codes = graph.add("Where", graph.reshape(graph.add("Equal", labels, np.int64(Label.NONE)), -1, 1), 0.0, codes)
    table = np.vstack([graph.weight(f"{PROMPTS}.{name}.weight") for name in ("point_embed", "not_a_point_embed")])
    return graph.reshape(graph.add("Add", codes, graph.add("Gather", table, labels)), 1, -1, CHANNELS)


def mask_prompt(graph: Layers) -> list[str]:
    """From `features` and the log-odds `mask`, at a quarter of the image's side, to features for the decoder."""
    side = graph.size // 4
    return [_add_mask(graph, graph.features(), graph.reshape(graph.input("mask", [side, side]), 1, side, side, 1))]


def keyframe_prompt(graph: Layers) -> list[str]:
    """The same from a given `mask` of zeros and ones, at the image's size."""
    size = graph.size
    mask = graph.reshape(graph.input("mask", [size, size]), 1, size, size, 1)
    features = graph.add("Sub", graph.features(), graph.weight("no_memory_embedding"))
    return [_add_mask(graph, features, graph.convolve(mask, "mask_downsample", strides=[4, 4]))]


def _add_mask(graph: Layers, features: str, x: str) -> str:
    layer = f"{PROMPTS}.mask_embed"
    for index in (1, 2):
        x = graph.convolve(x, f"{layer}.conv{index}", strides=[2, 2])
        x = graph.gelu(graph.normalise(x, f"{layer}.layer_norm{index}"))
    # The decoder always adds the embedding that stands for having no mask.
    last = graph.affine(f"{layer}.conv3").plus(-graph.weight(f"{PROMPTS}.no_mask_embed.weight"))
    return graph.add("Add", features, graph.linear(graph.reshape(x, 1, graph.cells, -1), last, exact=True))
