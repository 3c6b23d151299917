"""A small U-Net that tells, in a short-axis MR image, the left cavity, its wall and the right cavity from the rest."""

import io
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from phitrack.errors import InputError
from phitrack.migration import Format
from phitrack.networks.runtime import start_session

SHIPPED = Path(__file__).with_suffix(".npz")
FORMAT = Format[dict[str, np.ndarray]]("heart network")
PIXEL_MM = 1.4
CLASSES = 4  # the background, then the labels of `labels.nii.gz`
STRIDE = 16  # An image's sides are multiples of this.

LAYERS = {  # channels in and out, kernel, stride
    "down1": (1, 32, 4, 2),
    "encode1": (32, 32, 3, 1),
    "down2": (32, 64, 3, 2),
    "encode2": (64, 64, 3, 1),
    "down3": (64, 96, 3, 2),
    "encode3": (96, 96, 3, 1),
    "down4": (96, 128, 3, 2),
    "encode4": (128, 128, 3, 1),
    "decode4": (128, 128, 3, 1),
    "up3": (128, 96, 1, 1),
    "decode3": (96, 96, 3, 1),
    "up2": (96, 64, 1, 1),
    "decode2": (64, 64, 3, 1),
    "up1": (64, 32, 1, 1),
    "decode1": (32, 32, 3, 1),
    "head": (32, 4 * CLASSES, 3, 1),
}

Tensor = TypeVar("Tensor")


def forward(
    image: Tensor,
    layer: Callable[[str, Tensor], Tensor],
    add: Callable[[Tensor, Tensor], Tensor],
    enlarge: Callable[[Tensor], Tensor],
) -> Tensor:
    """The wiring from `image` to the logits of each 2×2 block of pixels, which training and inference share.

    Each passes its own ways to apply a named `layer`, to `add` two tensors and to `enlarge` one twofold.
    """
    skips = [image]
    for level in (1, 2, 3, 4):
        skips.append(layer(f"encode{level}", layer(f"down{level}", skips[-1])))
    features = add(layer("decode4", skips[4]), skips[4])
    for level in (3, 2, 1):
        features = layer(f"decode{level}", add(enlarge(layer(f"up{level}", features)), skips[level]))
    return layer("head", features)


def standardised(images: np.ndarray) -> np.ndarray:
    """One image, or the phases of one slice together, with a mean of 0 and a deviation of 1.

    The brightest hundredth is cut off first, because fat beside a surface coil can be many times brighter than blood.
    """
    sample = images[..., ::3, ::3].astype(np.float32)
    top = np.percentile(sample, 99)
    sample = np.minimum(sample, top)
    return ((np.minimum(images, top) - sample.mean()) / (sample.std() + 1e-6)).astype(np.float32)


class HeartNetwork:
    """The network with these `weights`, in ONNX Runtime."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        from phitrack.networks.graph import Graph

        graph = Graph()

        def layer(name: str, features: str) -> str:
            *_, kernel, stride = LAYERS[name]
            options = {"pads": [(kernel - 1) // 2] * 4, "strides": [stride] * 2}
            features = graph.add("Conv", features, weights[f"{name}.weight"], weights[f"{name}.bias"], **options)
            return features if name == "head" else graph.add("Relu", features)

        def enlarge(features: str) -> str:
            options = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
            return graph.add("Resize", features, "", [1.0, 1, 2, 2], **options)

        image = graph.input("image", ["images", 1, "rows", "columns"])
        head = forward(image, layer, lambda a, b: graph.add("Add", a, b), enlarge)
        logits = graph.add("DepthToSpace", head, blocksize=2, mode="CRD")
        # One thread: the images of a study are shared out among the cores, which scales better.
        self._session = start_session(graph.serialise([logits]), threads=1)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """The logits of a standardised image, [class, row, column]."""
        return self._session.run(None, {"image": np.ascontiguousarray(image[None, None])})[0][0]


def load_network(path: Path | None = None) -> HeartNetwork:
    """The network that `phitrack train-heart` wrote at `path`, or the shipped one."""
    return _network(path or SHIPPED, _content(path or SHIPPED))


def load_weights(path: Path | None = None) -> dict[str, np.ndarray]:
    """The arrays of the file at `path`, or the shipped ones."""
    return _unpacked(path or SHIPPED, _content(path or SHIPPED))


def save_weights(path: Path, weights: Mapping[str, np.ndarray]) -> None:
    """Store `weights` at `path`, in half precision."""
    halved: dict[str, Any] = {name: values.astype(np.float16) for name, values in weights.items()}
    with path.open("wb") as file:
        np.savez(file, format_version=FORMAT.version, **halved)


@lru_cache(maxsize=2)
def _network(path: Path, content: bytes) -> HeartNetwork:
    return HeartNetwork(_unpacked(path, content))


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read the heart network's weights ({error.strerror})") from error


def _unpacked(path: Path, content: bytes) -> dict[str, np.ndarray]:
    shapes: dict[str, tuple[int, ...]] = {}
    for name, (inputs, outputs, kernel, _) in LAYERS.items():
        shapes |= {f"{name}.weight": (outputs, inputs, kernel, kernel), f"{name}.bias": (outputs,)}
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            arrays = FORMAT.upgrade(dict(file), int(file["format_version"]), path)
        return {name: np.asarray_chkfinite(arrays[name], np.float32).reshape(shape) for name, shape in shapes.items()}
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and numpy each have their own errors for damage.
        raise InputError(f"{path}: not the weights of a heart network, or damaged ones") from error
