"""Memory attention: conditions an image's features on memories and object pointers."""

from collections.abc import Callable
from functools import partial

import numpy as np
from onnx import TensorProto

from phitrack.networks.graph import WEIGHT_LEVELS
from phitrack.networks.sam2.graphs.layers import CHANNELS, MEMORY_CHANNELS, Layers, chunk_count
from phitrack.networks.sam2.graphs.positions import frequencies, rotary_angles, sine_positions
from phitrack.networks.sam2.values import MAX_POINTER_AGE

ATTENTION = "memory_attention"
LAYERS = 4
POSITION_WEIGHT = 0.1
EPSILON = 1e-5
CHUNK_CELLS = 144


def memory_attention(graph: Layers) -> list[str]:
    """From `features`, `memories` in their `slots`, and `pointers` with their `ages`, to features for the decoder."""
    angles = rotary_angles(graph.side, CHANNELS)
    cosines, sines = graph.constant(np.cos(angles)), graph.constant(np.sin(angles))

    def rotate(x: str) -> str:
        return graph.fused("RotaryEmbedding", x, np.zeros(1, np.int64), cosines, sines, interleaved=1)

    memories, placed_memories = _memories(graph)
    pointers, placed_pointers = _pointers(graph)
    values = graph.add("Concat", graph.reshape(memories, 1, -1, MEMORY_CHANNELS), pointers, axis=1)
    offset = POSITION_WEIGHT * sine_positions(graph.side, CHANNELS) - graph.weight("no_memory_embedding")
    x = graph.add("Add", graph.features(), offset)
    for index in range(LAYERS):
        layer = f"{ATTENTION}.layers.{index}"
        own, cross = f"{layer}.self_attn", f"{layer}.cross_attn_image"

        normalised = graph.normalise(x, f"{layer}.layer_norm1", EPSILON)
        query, key = (rotate(graph.linear(normalised, f"{own}.{name}_proj")) for name in "qk")
        value = graph.linear(normalised, graph.affine(f"{own}.o_proj").after(graph.affine(f"{own}.v_proj")))
        # The runtime would share a wider product's columns among its threads, and round it differently for each count.
        value = graph.transpose(graph.reshape(value, graph.cells, -1, MEMORY_CHANNELS), 1, 0, 2)
        x = graph.add("Add", x, _attend(graph, query, key, value))

        query = rotate(graph.linear(graph.normalise(x, f"{layer}.layer_norm2", EPSILON), f"{cross}.q_proj"))
        key = graph.reshape(rotate(graph.linear(placed_memories, f"{cross}.k_proj")), 1, -1, CHANNELS)
        key = graph.add("Concat", key, graph.linear(placed_pointers, f"{cross}.k_proj", exact=True), axis=1)
        # The memories are averaged before they are projected, as they have a quarter of the channels.
        projection = graph.affine(f"{cross}.o_proj").after(graph.affine(f"{cross}.v_proj"))
        x = graph.add("Add", x, graph.linear(_attend(graph, query, key, values), projection))

        x = _in_chunks(graph, partial(_feed_forward, graph, layer), x)
    return [graph.normalise(x, f"{ATTENTION}.layer_norm", EPSILON)]


def _feed_forward(graph: Layers, layer: str, x: str) -> str:
    hidden = graph.linear(graph.normalise(x, f"{layer}.layer_norm3", EPSILON), f"{layer}.linear1")
    return graph.add("Add", x, graph.linear(graph.add("Relu", hidden), f"{layer}.linear2"))


def _attend(graph: Layers, query: str, key: str, value: str) -> str:
    """One head, with `value` in groups of channels.

    The products of queries and keys are most of its cost, so those are quantised, as weights are.
    """
    key, scale = graph.reshape(key, -1, CHANNELS), CHANNELS**-0.5
    if graph.quantised:
        high, low = (graph.add(reduction, key, keepdims=0) for reduction in ("ReduceMax", "ReduceMin"))
        step = graph.add("Div", graph.add("Max", high, graph.add("Neg", low)), float(WEIGHT_LEVELS))
        key = graph.transpose(graph.add("QuantizeLinear", key, step, np.int8(0)), 1, 0)

    def run(queries: str) -> str:
        if graph.quantised:
            scores = graph.fused("DynamicQuantizeMatMul", queries, key, graph.add("Mul", step, scale))
        else:
            scores = graph.fused("FusedMatMul", queries, key, transB=1, alpha=scale)
        return graph.transpose(graph.add("MatMul", graph.add("Softmax", scores), value), 1, 0, 2)

    return _in_chunks(graph, run, query)


def _in_chunks(graph: Layers, body: Callable[[str], str], x: str) -> str:
    """Layers that treat each cell alone, on a few at a time, so that their wide arrays stay small."""
    chunks = graph.reshape(x, chunk_count(graph.cells, CHUNK_CELLS), 1, -1, CHANNELS)
    (results,) = graph.for_each(lambda chunk: [body(chunk)], chunks)
    return graph.reshape(results, 1, graph.cells, -1)


def _memories(graph: Layers) -> tuple[str, str]:
    """The memories' tokens, without and with the codes of their places and ages."""
    memories = graph.input("memories", ["memories", graph.cells, MEMORY_CHANNELS], np.float16)
    memories = graph.add("Cast", memories, to=TensorProto.FLOAT)
    codes = graph.weight("memory_temporal_positional_encoding")[:, 0] + sine_positions(graph.side, MEMORY_CHANNELS)
    return memories, graph.add(
        "Add", memories, graph.add("Gather", codes, graph.input("slots", ["memories"], np.int64))
    )


def _pointers(graph: Layers) -> tuple[str, str]:
    """Four tokens for each pointer, without and with the code of its age."""
    pointers = graph.reshape(graph.input("pointers", ["pointers", CHANNELS]), -1, 4, MEMORY_CHANNELS)
    angles = np.arange(MAX_POINTER_AGE + 1)[:, None] / MAX_POINTER_AGE * frequencies(CHANNELS // 4).repeat(2)
    matrix, bias = graph.affine("temporal_positional_encoding_projection_layer")
    codes = np.hstack([np.sin(angles), np.cos(angles)]) @ matrix.T + bias
    ages = graph.add("Clip", graph.input("ages", ["pointers"], np.int64), np.int64(0), np.int64(MAX_POINTER_AGE))
    placed = graph.add("Add", pointers, graph.add("Gather", codes[:, None], ages))
    return graph.reshape(pointers, 1, -1, MEMORY_CHANNELS), graph.reshape(placed, 1, -1, MEMORY_CHANNELS)
