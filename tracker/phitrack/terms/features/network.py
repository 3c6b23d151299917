"""Runs the two pretrained networks over a window of a frame."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import cv2
import numpy as np
import onnxruntime

from phitrack.errors import InputError
from phitrack.geometry import Window
from phitrack.terms.features import dinov2, resnet
from phitrack.terms.features.weights import DINOV2, RESNET, find_weights, read_weights

MOST_THREADS = 4  # The matrices are too small to gain from more.
_LEVELS = np.arange(256)[:, None, None] / 255
_STANDARDISED = ((_LEVELS - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).astype(np.float32)  # as on ImageNet
_loading = threading.Lock()

Crop = Callable[[Window], np.ndarray]
"""Gives one frame on any grid, as RGB uint8."""


@dataclass(frozen=True)
class FeatureMap:
    """A vector of unit length for each pixel of a window, as (row, column, channel)."""

    window: Window
    values: np.ndarray

    def at(self, points: np.ndarray) -> np.ndarray:
        """The vectors at (n, 2) image points, bilinearly."""
        last = np.array([self.window.width, self.window.height]) - 1
        places = self.window.to_grid(points).clip(0, last)
        corners = np.minimum(places.astype(int), last - 1)
        (x, y), (right, down) = corners.T, (places - corners).T.astype(np.float32)
        shares = np.stack([(1 - down) * (1 - right), (1 - down) * right, down * (1 - right), down * right], axis=1)
        neighbours = self.values[y[:, None] + (0, 0, 1, 1), x[:, None] + (0, 1, 0, 1)]
        return (shares[:, None] @ neighbours)[:, 0]


class Network:
    """Holds no state but its weights, so any number of objects and threads may share it."""

    def __init__(self, folder: str = "") -> None:
        self._resnet, _ = _start(RESNET, folder, resnet.build_resnet)
        self._dinov2, weights = _start(DINOV2, folder, dinov2.build_dinov2)
        self._positions = lru_cache(64)(partial(dinov2.positions, dinov2.position_table(weights)))

    def details(self, crop: Crop, window: Window, side: int, mirror: bool = False) -> list[FeatureMap]:
        """ResNet's maps of the window, which it sees as about side × side pixels."""
        coarsest = resnet.STRIDES[-1]
        cells = _cover(window, side / coarsest)
        # Padded convolutions centre their first output on the first pixel: so the pixels span centre to centre.
        size = [coarsest * (count - 1) + 1 for count in (cells.width, cells.height)]
        pixels = Window(cells.x, cells.y, cells.step / coarsest, size[0], size[1])
        outputs = self._resnet.run(None, {"image": _standardised(crop(pixels), mirror)})
        return [
            FeatureMap(
                Window(cells.x, cells.y, pixels.step * stride, *values.shape[2:0:-1]), _unmirror(values[0], mirror)
            )
            for stride, values in zip(resnet.STRIDES, outputs, strict=True)
        ]

    def parts(self, crop: Crop, window: Window, side: int, mirror: bool = False) -> FeatureMap:
        """DINOv2's map of the window, which it sees as about side × side patches."""
        patches = _cover(window, side)
        image = _standardised(crop(patches.divided(dinov2.PATCH)), mirror)
        (values,) = self._dinov2.run(None, {"image": image, "positions": self._positions(*patches.shape)})
        return FeatureMap(patches, _unmirror(values.reshape(*patches.shape, -1), mirror))


def shared_network(folder: str = "") -> Network:
    """The process's one network for these weights, loaded by the first thread that asks."""
    with _loading:
        return _network(folder)


_network = cache(Network)


def _start(
    repository: str, folder: str, build: Callable[[dict[str, np.ndarray]], bytes]
) -> tuple[onnxruntime.InferenceSession, dict[str, np.ndarray]]:
    path = find_weights(repository, folder)
    weights = read_weights(path)
    try:
        graph = build(weights)
    except (KeyError, ValueError) as error:
        raise InputError(f"{path}: these are not the weights of {repository}") from error
    options = onnxruntime.SessionOptions()
    # Left to itself, the runtime counts the machine's cores, not those that this process may use, and spins on them.
    options.intra_op_num_threads = min(cv2.getNumberOfCPUs(), MOST_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"]), weights


def _cover(window: Window, side: float) -> Window:
    """A grid of about side × side cells, centred on the window and as near its size as whole cells allow."""
    ratio = math.sqrt(window.width * window.height) / side
    columns, rows = max(round(window.width / ratio), 2), max(round(window.height / ratio), 2)
    x = window.x + window.step * (window.width - 1 - ratio * (columns - 1)) / 2
    y = window.y + window.step * (window.height - 1 - ratio * (rows - 1)) / 2
    return Window(x, y, window.step * ratio, columns, rows)


def _standardised(image: np.ndarray, mirror: bool) -> np.ndarray:
    return cv2.LUT(cv2.flip(image, 1) if mirror else image, _STANDARDISED)[None]


def _unmirror(values: np.ndarray, mirror: bool) -> np.ndarray:
    return np.ascontiguousarray(values[:, ::-1]) if mirror else values
