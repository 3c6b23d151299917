"""The mask decoder: a two-way transformer between the prompt's tokens and the image's, and the heads on them."""

import numpy as np

from phitrack.networks.sam2.graphs.layers import Affine, Layers
from phitrack.networks.sam2.graphs.positions import cell_coordinates
from phitrack.networks.sam2.graphs.prompts import PROMPTS, point_tokens

DECODER = "mask_decoder"
HEADS = 8
CANDIDATES = 4
EPSILON = 1e-5


def decoder(graph: Layers) -> list[str]:
    """From an embedding's arrays, `points` and `labels` to the fields of a `Prediction`."""
    outputs = np.vstack(
        [graph.weight(f"{DECODER}.{name}.weight") for name in ("obj_score_token", "iou_token", "mask_tokens")]
    )
    prompt = graph.add("Concat", outputs[None], point_tokens(graph), axis=1)
    image = graph.add("Add", graph.features(), graph.weight(f"{PROMPTS}.no_mask_embed.weight"))
    tokens, image = _transformer(graph, prompt, image)

    def pick(*indices: int) -> str:
        return graph.add("Gather", tokens, np.array(indices, np.int64), axis=1)

    filters = [graph.perceptron(pick(2 + k), f"{DECODER}.output_hypernetworks_mlps.{k}") for k in range(CANDIDATES)]
    presence = graph.perceptron(pick(0), f"{DECODER}.pred_obj_score_head")
    pointers = graph.perceptron(pick(*range(2, 2 + CANDIDATES)), "object_pointer_proj")
    return [
        _masks(graph, image, graph.add("Concat", *filters, axis=1)),
        graph.add("Sigmoid", graph.perceptron(pick(1), f"{DECODER}.iou_prediction_head")),
        presence,
        graph.add("Where", graph.add("Greater", presence, 0.0), pointers, graph.weight("no_object_pointer")),
    ]


def _transformer(graph: Layers, prompt: str, image: str) -> tuple[str, str]:
    centres = (2 * cell_coordinates(graph.side) + 1) / graph.side - 1
    angles = 2 * np.pi * centres @ graph.weight("shared_image_embedding.positional_embedding")
    positions = graph.constant(np.hstack([np.sin(angles), np.cos(angles)]))

    def attend(layer: str, query: str, key: str, value: str) -> str:
        # Only the image has enough tokens to gain from 8-bit products.
        parts = zip("qkv", (query, key, value), strict=True)
        q, k, v = (graph.linear(x, f"{layer}.{name}_proj", exact=x not in (image, placed_image)) for name, x in parts)
        return graph.linear(graph.attention(q, k, v, HEADS), f"{layer}.o_proj", exact=query != placed_image)

    def update(x: str, change: str, norm: str) -> str:
        return graph.normalise(graph.add("Add", x, change), norm, EPSILON)

    def placed(tokens: str) -> str:
        return graph.add("Add", tokens, prompt)

    tokens, placed_image = prompt, graph.add("Add", image, positions)
    for index in range(2):
        layer = f"{DECODER}.transformer.layers.{index}"
        if index == 0:
            tokens = graph.normalise(
                attend(f"{layer}.self_attn", tokens, tokens, tokens), f"{layer}.layer_norm1", EPSILON
            )
        else:
            change = attend(f"{layer}.self_attn", placed(tokens), placed(tokens), tokens)
            tokens = update(tokens, change, f"{layer}.layer_norm1")
        change = attend(f"{layer}.cross_attn_token_to_image", placed(tokens), placed_image, image)
        tokens = update(tokens, change, f"{layer}.layer_norm2")
        hidden = graph.add("Relu", graph.linear(tokens, f"{layer}.mlp.proj_in", exact=True))
        tokens = update(tokens, graph.linear(hidden, f"{layer}.mlp.proj_out", exact=True), f"{layer}.layer_norm3")
        change = attend(f"{layer}.cross_attn_image_to_token", placed_image, placed(tokens), tokens)
        image = update(image, change, f"{layer}.layer_norm4")
        placed_image = graph.add("Add", image, positions)
    change = attend(f"{DECODER}.transformer.final_attn_token_to_image", placed(tokens), placed_image, image)
    return update(tokens, change, f"{DECODER}.transformer.layer_norm_final_attn"), image


def _masks(graph: Layers, image: str, filters: str) -> str:
    x = graph.gelu(graph.normalise(_upscale(graph, image, 1, "stride8"), f"{DECODER}.upscale_layer_norm"))
    x = graph.gelu(_upscale(graph, x, 2, "stride4"))
    logits = graph.add("MatMul", filters, graph.transpose(x, 0, 2, 1))
    logits = graph.reshape(logits, CANDIDATES, graph.side, graph.side, 2, 2, 2, 2)
    return graph.reshape(graph.transpose(logits, 0, 1, 3, 5, 2, 4, 6), CANDIDATES, 4 * graph.side, -1)


def _upscale(graph: Layers, x: str, level: int, skip: str) -> str:
    """A 2 × 2 transposed convolution as a product that makes four tokens of each, plus the encoder's finer features."""
    kernel, bias = graph.parameters(f"{DECODER}.upscale_conv{level}")
    x = graph.linear(x, Affine(kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel)), np.tile(bias, 4)))
    finer = graph.input(skip, [1, graph.cells, 4**level * len(bias)])
    return graph.add("Add", *(graph.reshape(each, 1, -1, len(bias)) for each in (x, finer)))
