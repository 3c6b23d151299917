"""The memory encoder: fuses an image's features with a mask."""

from onnx import TensorProto

from phitrack.networks.sam2.graphs.layers import CHANNELS, MEMORY_CHANNELS, Layers

ENCODER = "memory_encoder"
MASK_RANGE = 10.0  # Probabilities of 0 and 1 enter as minus and plus this.


def memory_encoder(graph: Layers) -> list[str]:
    """From `features`, the probabilities `mask`, `pointer` and `present` to the arrays of a `Memory`."""
    size, side = graph.size, graph.side
    x = graph.add("Sub", graph.add("Mul", graph.input("mask", [size, size]), 2 * MASK_RANGE), MASK_RANGE)
    x = graph.reshape(x, 1, size, size, 1)
    for index in range(4):
        layer = f"{ENCODER}.mask_downsampler.layers.{index}"
        x = graph.convolve(x, f"{layer}.conv", strides=[2, 2], pads=[1] * 4)
        x = graph.gelu(graph.normalise(x, f"{layer}.layer_norm"))
    x = graph.linear(x, f"{ENCODER}.mask_downsampler.final_conv")
    projection = graph.affine(f"{ENCODER}.feature_projection")
    projection = projection.plus(-projection.matrix @ graph.weight("no_memory_embedding").ravel())
    x = graph.add("Add", x, graph.reshape(graph.linear(graph.features(), projection), 1, side, side, CHANNELS))
    for index in range(2):
        x = graph.add("Add", x, _fuse(graph, x, f"{ENCODER}.memory_fuser.layers.{index}"))
    x = graph.reshape(graph.linear(x, f"{ENCODER}.projection", exact=True), graph.cells, MEMORY_CHANNELS)
    present = graph.input("present", [], bool)
    x = graph.add("Add", x, graph.add("Where", present, 0.0, graph.weight("occlusion_spatial_embedding_parameter")))
    pointer = graph.add("Where", present, graph.input("pointer", [CHANNELS]), graph.weight("no_object_pointer").ravel())
    return [graph.add("Cast", x, to=TensorProto.FLOAT16), pointer]


def _fuse(graph: Layers, x: str, layer: str) -> str:
    """A ConvNeXt block."""
    x = graph.normalise(
        graph.convolve(x, f"{layer}.depthwise_conv", group=CHANNELS, pads=[3] * 4), f"{layer}.layer_norm"
    )
    x = graph.gelu(graph.linear(x, f"{layer}.pointwise_conv1"))
    return graph.linear(x, graph.affine(f"{layer}.pointwise_conv2").times(graph.weight(f"{layer}.scale")))
