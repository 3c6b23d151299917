"""Pretrained networks on ONNX Runtime: their weights, their graphs and the runtime. Nothing here knows of tracking."""

from phitrack.networks.runtime import limit_threads
from phitrack.networks.sam2.loading import load_sam2, sam2_for
from phitrack.networks.sam2.network import Sam2
from phitrack.networks.sam2.values import Embedding, Label, Memory, Prediction, Recalled
from phitrack.networks.weights import WeightsUnavailable, observe_downloads

__all__ = [
    "Embedding",
    "Label",
    "Memory",
    "Prediction",
    "Recalled",
    "Sam2",
    "WeightsUnavailable",
    "limit_threads",
    "load_sam2",
    "observe_downloads",
    "sam2_for",
]
