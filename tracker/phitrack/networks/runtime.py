"""Starts ONNX Runtime sessions."""

from pathlib import Path
from typing import TYPE_CHECKING

import cv2

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

GPU_PROVIDERS = ("CUDAExecutionProvider", "ROCMExecutionProvider", "DmlExecutionProvider")
MAX_THREADS = 4  # The matrices are too small to gain from more.


def gpu_providers() -> list[str]:
    import onnxruntime

    return [name for name in GPU_PROVIDERS if name in onnxruntime.get_available_providers()]


def start_session(graph: bytes | Path, threads: int | None = None) -> "InferenceSession":
    """A session on a GPU if the runtime has a provider for one. Any number of threads may run it at once."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Left to itself, the runtime counts the machine's cores, not those that this process may use, and spins on them.
    options.intra_op_num_threads = threads or min(cv2.getNumberOfCPUs(), MAX_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.log_severity_level = 3  # Errors only.
    providers = [*gpu_providers(), "CPUExecutionProvider"]
    # On a CPU, that fusion is five times slower than the two operators that it replaces.
    return onnxruntime.InferenceSession(graph, options, providers, disabled_optimizers=["SkipLayerNormFusion"])
