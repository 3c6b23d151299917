"""The image encoder: Hiera (Ryali et al. 2023) and its feature pyramid.

Tokens are put in an order in which every attention window, and every four tokens that are pooled, lie together.
Windows and pooling are then reshapes, and nothing is moved between the first layer and the last.
"""

from collections.abc import Callable
from itertools import groupby

import cv2
import numpy as np
from onnx import TensorProto

from phitrack.networks.sam2.graphs.layers import CHANNELS, Affine, Layers, chunk_count

BACKBONE = "vision_encoder.backbone"
GLOBAL_BLOCKS = (5, 7, 9)
POOLING_BLOCKS = (1, 3, 10)
WINDOW_TILES = 7  # The tiles to a side of a window in the last two stages.
TILE = 32  # The pixels to a side of a token of the last stage.
CHUNK_TILES = 8
QUARTERS = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
HEAD_CHANNELS = 96
IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = 255 * np.array([0.229, 0.224, 0.225])


def encoder(graph: Layers) -> list[str]:
    """From `image` to the arrays of an `Embedding`."""
    tiles, window_tiles = _tile_order(graph.size // TILE)
    x, *finer = _early_blocks(graph, tiles)
    windows = [4 * count for count in window_tiles]
    x = _feed_forward(graph, x, 3)
    for block in range(4, 10):
        if block in GLOBAL_BLOCKS:
            x = _block(graph, x, block, [graph.cells])
        else:
            x = _block(graph, x, block, windows, 4 * WINDOW_TILES**2)
    coarse = _block(graph, x, 10, windows, 4 * WINDOW_TILES**2)
    coarse = _block(graph, coarse, 11, window_tiles, WINDOW_TILES**2)

    coarse = graph.linear(coarse, _lateral(graph, 3).plus(graph.weight("no_memory_embedding")))
    x = graph.reshape(graph.linear(x, _lateral(graph, 2)), -1, 4, CHANNELS)
    features = graph.add("Add", x, graph.reshape(coarse, -1, 1, CHANNELS))
    order = np.argsort(_subdivided(tiles, 1) @ (graph.side, 1))
    return [graph.add("Gather", graph.reshape(each, 1, graph.cells, -1), order, axis=1) for each in (features, *finer)]


def _early_blocks(graph: Layers, tiles: np.ndarray) -> list[str]:
    """Up to the fourth block's attention, a window is a tile. So a few tiles at a time go all that way, in cache."""
    chunks = chunk_count(len(tiles), CHUNK_TILES)
    count = len(tiles) // chunks
    embed = _patch_embedding(graph, _subdivided(tiles, 3).reshape(chunks, -1, 2))

    def run(chunk: str) -> list[str]:
        stride4 = _block(graph, embed(chunk), 0, [64] * count)
        stride8 = _block(graph, stride4, 1, [64] * count)
        stride8 = _block(graph, stride8, 2, [16] * count)
        finer = [
            graph.linear(x, graph.affine(f"mask_decoder.conv_s{stage}").after(_lateral(graph, stage)))
            for stage, x in ((1, stride8), (0, stride4))
        ]
        return [_attend(graph, stride8, 3, [16] * count), *finer]

    x, *finer = graph.for_each(run, graph.constant(np.arange(chunks)))
    return [graph.reshape(x, 1, graph.cells, -1), *finer]


def _lateral(graph: Layers, stage: int) -> Affine:
    return graph.affine(f"vision_encoder.neck.convs.{3 - stage}")


def _tile_order(side: int) -> tuple[np.ndarray, list[int]]:
    """The tiles' (row, column), window by window from the largest window, and how many tiles each window has."""
    grid, step = np.indices((side, side)).transpose(1, 2, 0), WINDOW_TILES
    starts = range(0, side, step)
    windows = [grid[top : top + step, left : left + step].reshape(-1, 2) for top in starts for left in starts]
    windows.sort(key=len, reverse=True)
    return np.concatenate(windows), [len(window) for window in windows]


def _subdivided(places: np.ndarray, times: int) -> np.ndarray:
    for _ in range(times):
        places = (2 * places[:, None] + QUARTERS).reshape(-1, 2)
    return places


def _patch_embedding(graph: Layers, places: np.ndarray) -> Callable[[str], str]:
    """Gives the tokens of a chunk, by its number. `places` are each chunk's patches, as (row, column).

    The 7 × 7 convolution of stride 4 is a product with the 2 × 2 squares of 4 × 4 pixels that it covers.
    """
    size, side = graph.size, graph.size // 4
    x = graph.reshape(graph.input("image", [size, size, 3], np.uint8), side, 4, side, 12)
    x = graph.add("Cast", graph.reshape(graph.transpose(x, 0, 2, 1, 3), -1, 48), to=TensorProto.FLOAT)
    squares = graph.add("Concat", graph.add("Sub", x, np.tile(IMAGENET_MEAN, 16)), np.zeros((1, 48)), axis=0)
    covered = places[:, :, None] + QUARTERS - 1
    indices = np.where(covered.min(-1) < 0, side**2, covered @ (side, 1))  # The last square is the padding.

    kernel, bias = graph.parameters(f"{BACKBONE}.patch_embed.projection")
    kernel = np.pad(kernel / IMAGENET_DEVIATION[:, None, None], ((0, 0), (0, 0), (1, 0), (1, 0)))
    matrix = kernel.reshape(-1, 3, 2, 4, 2, 4).transpose(0, 2, 4, 3, 5, 1).reshape(len(bias), -1)
    planes = graph.weight(f"{BACKBONE}.pos_embed")[0]
    positions = np.dstack([cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in planes])
    positions += np.tile(graph.weight(f"{BACKBONE}.pos_embed_window")[0], (side // 8, side // 8)).transpose(1, 2, 0)

    def embed(chunk: str) -> str:
        patches = graph.reshape(graph.add("Gather", squares, graph.add("Gather", indices, chunk)), 1, -1, 4 * 48)
        codes = graph.add("Gather", positions[places[..., 0], places[..., 1]], chunk)
        return graph.add("Add", graph.linear(patches, Affine(matrix, bias)), codes)

    return embed


def _block(graph: Layers, x: str, index: int, windows: list[int], full: int = 0) -> str:
    return _feed_forward(graph, _attend(graph, x, index, windows, full), index)


def _feed_forward(graph: Layers, x: str, index: int) -> str:
    block = f"{BACKBONE}.blocks.{index}"
    hidden = graph.gelu(graph.linear(graph.normalise(x, f"{block}.layer_norm2"), f"{block}.mlp.proj_in"))
    return graph.add("Add", x, graph.linear(hidden, f"{block}.mlp.proj_out"))


def _attend(graph: Layers, x: str, index: int, windows: list[int], full: int = 0) -> str:
    block, pools = f"{BACKBONE}.blocks.{index}", index in POOLING_BLOCKS
    matrix, bias = graph.affine(f"{block}.attn.qkv")
    channels = len(bias) // 3
    to_query, to_key, to_value = np.split(matrix, 3)
    query_bias, _, value_bias = np.split(bias, 3)
    normalised = graph.normalise(x, f"{block}.layer_norm1")
    # A bias on the keys cannot change a softmax, and one on the values can be added after it.
    # Without them, the tokens that pad a window have keys and values of zero, and need no computing.
    query = graph.linear(normalised, Affine(to_query, query_bias))
    key, value = (graph.linear(normalised, Affine(each, np.zeros(channels))) for each in (to_key, to_value))
    if pools:
        x, query = (_pool(graph, each, channels) for each in (graph.linear(normalised, f"{block}.proj"), query))
    attended = _attend_in_windows(graph, query, key, value, channels, windows, full, pools)
    projection = graph.affine(f"{block}.attn.proj")
    return graph.add("Add", x, graph.linear(attended, projection.plus(projection.matrix @ value_bias)))


def _attend_in_windows(
    graph: Layers, query: str, key: str, value: str, channels: int, windows: list[int], full: int, pooled: bool
) -> str:
    """`windows` are their counts of tokens. Those of one count are a batch, and those short of `full` are padded."""
    batches = [(tokens, len(list(same))) for tokens, same in groupby(windows)]
    lengths = [tokens * count for tokens, count in batches]
    queries = graph.split(query, [length // 4 for length in lengths] if pooled else lengths, axis=1)
    keys, values = (graph.split(each, lengths, axis=1) for each in (key, value))
    results = []
    for (tokens, count), *parts in zip(batches, queries, keys, values, strict=True):
        q, k, v = (graph.reshape(part, count, -1, channels) for part in parts)
        if tokens < full:
            k, v = (graph.add("Pad", each, np.array([0, 0, 0, 0, full - tokens, 0], np.int64)) for each in (k, v))
        results.append(graph.reshape(graph.attention(q, k, v, channels // HEAD_CHANNELS), 1, -1, channels))
    return graph.add("Concat", *results, axis=1) if len(results) > 1 else results[0]


def _pool(graph: Layers, x: str, channels: int) -> str:
    return graph.add("ReduceMax", graph.reshape(x, 1, -1, 4, channels), np.array([2], np.int64), keepdims=0)
