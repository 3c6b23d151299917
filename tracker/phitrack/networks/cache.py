"""Keeps built graphs on disk, beside the downloaded weights."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from phitrack.networks.runtime import start_session

if TYPE_CHECKING:
    from onnxruntime import InferenceSession


def cache_folder() -> Path:
    """Where built graphs are kept: in the Hugging Face cache, so `HF_HOME` moves them with the weights."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "phitrack")


def cached_session(name: str, build: Callable[[], bytes]) -> "InferenceSession":
    """A session of the graph stored under this name, which is built if it is missing or damaged."""
    path = cache_folder() / f"{name}.onnx"
    with suppress(Exception):  # The runtime's errors share no narrower base.
        return start_session(path)
    graph = build()
    draft = path.with_suffix(f".{uuid.uuid4().hex}.part")  # Other processes may be building the same graph.
    with suppress(OSError):  # A full or read-only cache only costs the next start its time.
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(graph)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return start_session(graph)
