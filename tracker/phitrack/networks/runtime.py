"""Starts ONNX Runtime sessions."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")
MAX_THREADS = 4  # The matrices are too small to gain from more.

_caller = threading.local()


def gpu_providers() -> list[str]:
    """The installed runtime's providers for a GPU. Its usual wheel has none."""
    import onnxruntime

    return [name for name in GPU_PROVIDERS if name in onnxruntime.get_available_providers()]


def limit_threads(count: int) -> None:
    """From now on, SAM 2 uses at most `count` threads when this thread calls it. Its answers do not change."""
    _caller.limit = max(count, 1)


def thread_count() -> int:
    """The threads that a call from this thread may use."""
    return min(cv2.getNumberOfCPUs(), getattr(_caller, "limit", MAX_THREADS), MAX_THREADS)


def start_session(graph: bytes | Path, threads: int | None = None) -> "InferenceSession":
    """A session of a graph or its file, on a GPU if there is a provider for one, and else on so many `threads`.

    On a CPU, any number of threads may run it at once.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Left to itself, the runtime counts the machine's cores, not those that this process may use, and spins on them.
    options.intra_op_num_threads = threads or thread_count()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3  # Errors only.
    providers = [*gpu_providers(), "CPUExecutionProvider"]
    # On a CPU, that fusion is slower than the two operators that it replaces.
    return onnxruntime.InferenceSession(graph, options, providers, disabled_optimizers=["SkipLayerNormFusion"])
