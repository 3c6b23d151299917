"""Finds pretrained weights: in a folder that the user names, in the cache, or on huggingface.co."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from phitrack.errors import InputError

DINOV2 = "facebook/dinov2-small"
RESNET = "timm/resnet18.a1_in1k"
FILE = "model.safetensors"


def find_weights(repository: str, folder: str = "") -> Path:
    """The repository's weights file. Without a folder it is downloaded once, and no request is made after that."""
    place = Path(folder or "FOLDER", repository.split("/")[1], FILE).expanduser()
    address = f"https://huggingface.co/{repository}/resolve/main/{FILE}"
    if folder:
        if not place.is_file():
            raise InputError(f"{place}: no such file; save {address} there, or leave features.weights empty")
        return place

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, FILE))
    except Exception as error:  # The client raises its HTTP library's errors too, and that library varies by version.
        raise InputError(
            f"cannot download {repository} ({type(error).__name__}): go online, or save {address} as {place}"
            " and add --set features.weights=FOLDER"
        ) from error


def read_weights(path: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(path)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: damaged or incomplete ({error}); delete it and download it again") from error
