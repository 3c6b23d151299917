"""The image encoder: Hiera (Ryali et al. 2023) and its feature pyramid.

Tokens are put in an order in which every attention window, and every four tokens that are pooled, lie together.
Windows and pooling are then reshapes, and nothing is moved between the first layer and the last.
"""

from itertools import groupby

import cv2
import numpy as np

from phitrack.networks.sam2.graphs.layers import CHANNELS, Affine, Layers

BACKBONE = "vision_encoder.backbone"
STAGE_BLOCKS = (range(1), range(1, 3), range(3, 10), range(10, 12))
GLOBAL_BLOCKS = (5, 7, 9)
WINDOW_SIDES = (8, 4, 14, 7)  # In each stage's own tokens: one tile in the first two, 7 × 7 tiles in the last two.
TILE = 32  # The pixels to a side of a token of the last stage.
HEAD_CHANNELS = 96
IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = 255 * np.array([0.229, 0.224, 0.225])


def encoder(graph: Layers) -> list[str]:
    """From `image` to the arrays of an `Embedding`."""
    tiles, window_tiles = _tile_order(graph.size // TILE)
    x = _embed_patches(graph, _subdivided(tiles, 3))
    stages = []
    for stage, blocks in enumerate(STAGE_BLOCKS):
        for block in blocks:
            pools = stage > 0 and block == blocks[0]
            source = stage - pools  # A block that pools attends in the windows of the stage before.
            tokens_per_tile, full = 4 ** (3 - source), WINDOW_SIDES[source] ** 2
            if block in GLOBAL_BLOCKS:
                windows = [full := graph.cells]
            else:
                windows = [tokens_per_tile * count for count in (window_tiles if source >= 2 else [1] * len(tiles))]
            x = _block(graph, x, f"{BACKBONE}.blocks.{block}", windows, full, pools)
        stages.append(x)
    return _pyramid(graph, stages, _subdivided(tiles, 1))


def _tile_order(side: int) -> tuple[np.ndarray, list[int]]:
    """The tiles' (row, column), window by window from the largest window, and how many tiles each window has."""
    grid, step = np.indices((side, side)).transpose(1, 2, 0), WINDOW_SIDES[-1]
    starts = range(0, side, step)
    windows = [grid[top : top + step, left : left + step].reshape(-1, 2) for top in starts for left in starts]
    windows.sort(key=len, reverse=True)
    return np.concatenate(windows), [len(window) for window in windows]


def _subdivided(places: np.ndarray, times: int) -> np.ndarray:
    for _ in range(times):
        places = (2 * places[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]).reshape(-1, 2)
    return places


def _embed_patches(graph: Layers, places: np.ndarray) -> str:
    size, side = graph.size, graph.size // 4
    x = graph.add("Cast", graph.input("image", [size, size, 3], np.uint8), to=1)
    x = graph.transpose(graph.reshape(x, 1, size, size, 3), 0, 3, 1, 2)
    x = graph.add("Sub", x, IMAGENET_MEAN[:, None, None])
    kernel, bias = graph.parameters(f"{BACKBONE}.patch_embed.projection")
    x = graph.add("Conv", x, kernel / IMAGENET_DEVIATION[:, None, None], bias, strides=[4, 4], pads=[3] * 4)
    x = graph.reshape(graph.transpose(x, 0, 2, 3, 1), 1, side**2, -1)
    planes = graph.weight(f"{BACKBONE}.pos_embed")[0]
    positions = np.stack([cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in planes])
    positions += np.tile(graph.weight(f"{BACKBONE}.pos_embed_window")[0], (side // 8, side // 8))
    rows, columns = places.T
    return graph.add("Add", graph.add("Gather", x, rows * side + columns, axis=1), positions[:, rows, columns].T)


def _block(graph: Layers, x: str, block: str, windows: list[int], full: int, pools: bool) -> str:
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
    x = graph.add("Add", x, graph.linear(attended, projection.plus(projection.matrix @ value_bias)))
    hidden = graph.gelu(graph.linear(graph.normalise(x, f"{block}.layer_norm2"), f"{block}.mlp.proj_in"))
    return graph.add("Add", x, graph.linear(hidden, f"{block}.mlp.proj_out"))


def _attend_in_windows(
    graph: Layers, query: str, key: str, value: str, channels: int, windows: list[int], full: int, pooled: bool
) -> str:
    """`windows` are their counts of tokens. Those of one count are a batch, and a `full` one needs no padding."""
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


def _pyramid(graph: Layers, stages: list[str], cells: np.ndarray) -> list[str]:
    """The three levels that the decoder uses, with their cells back in reading order."""
    lateral = [graph.affine(f"vision_encoder.neck.convs.{3 - stage}") for stage in range(4)]
    coarse = graph.linear(stages[3], lateral[3].plus(graph.weight("no_memory_embedding")), exact=True)
    features = graph.reshape(graph.linear(stages[2], lateral[2], exact=True), -1, 4, CHANNELS)
    levels = [graph.add("Add", features, graph.reshape(coarse, -1, 1, CHANNELS))]
    for stage in (1, 0):
        layer = graph.affine(f"mask_decoder.conv_s{stage}").after(lateral[stage])
        levels.append(graph.linear(stages[stage], layer, exact=True))
    order = np.argsort(cells @ (graph.side, 1))
    return [graph.add("Gather", graph.reshape(level, 1, graph.cells, -1), order, axis=1) for level in levels]
