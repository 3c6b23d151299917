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
    if folder:
        path = Path(folder, repository.split("/")[1], FILE).expanduser()
        if not path.is_file():
            raise InputError(f"{path}: no such file; download it from huggingface.co/{repository}")
        return path

    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, FILE), str):
        return Path(cached)
    try:
        get_hf_file_metadata(hf_hub_url(repository, FILE))  # Fails at once, where a download retries for half a minute.
        return Path(hf_hub_download(repository, FILE))
    except Exception as error:  # The client raises its HTTP library's errors too, and that library varies by version.
        raise InputError(
            f"cannot download the weights from huggingface.co ({type(error).__name__}): go online, or save the {FILE}"
            f" of {DINOV2} and of {RESNET} in DIR/dinov2-small/ and DIR/resnet18.a1_in1k/"
            " and add --set features.weights=DIR"
        ) from error


def read_weights(path: Path) -> dict[str, np.ndarray]:
    try:
        return load_file(path)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{path}: damaged or incomplete ({error}); delete it and download it again") from error
