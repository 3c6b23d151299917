"""Writes SAM 2's parts as ONNX graphs. Layers have the names that transformers gives them."""

from collections.abc import Callable
from pathlib import Path

from safetensors import safe_open

from phitrack.networks.sam2.graphs.decoder import decoder
from phitrack.networks.sam2.graphs.encoder import encoder
from phitrack.networks.sam2.graphs.layers import Layers
from phitrack.networks.sam2.graphs.memory_attention import memory_attention
from phitrack.networks.sam2.graphs.memory_encoder import memory_encoder
from phitrack.networks.sam2.graphs.prompts import keyframe_prompt, mask_prompt

PARTS: dict[str, Callable[[Layers], list[str]]] = {
    part.__name__: part for part in (encoder, memory_attention, mask_prompt, keyframe_prompt, decoder, memory_encoder)
}


def build_graph(part: str, weights: Path, size: int, quantised: bool) -> bytes:
    """One of `PARTS`, for images of `size` pixels a side, with 8-bit products if it is `quantised`."""
    with safe_open(weights, "numpy") as file:
        graph = Layers(file.get_tensor, size, quantised)
        return graph.serialise(PARTS[part](graph))
