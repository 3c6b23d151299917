"""Runs the network's graphs on numpy arrays."""

import hashlib
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import ArrayLike

from phitrack.networks.cache import cached_session
from phitrack.networks.runtime import gpu_providers, thread_count
from phitrack.networks.sam2.values import MEMORY_SLOTS, Embedding, Label, Memory, Prediction, Recalled

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

SIZE_STEP = 64


class Sam2:
    """Holds no state but its graphs, so any number of objects and threads may share it.

    Each graph is loaded, for each size of input and number of threads, when it is first needed.
    """

    def __init__(self, weights: Path, quantised: bool = True) -> None:
        self._weights, self._quantised = weights, quantised
        self._sessions: dict[tuple[str, int, int], InferenceSession] = {}
        self._lock = threading.Lock()
        self._gpu = threading.Lock() if gpu_providers() else nullcontext()  # DirectML takes one call at a time.

    def encode(self, image: np.ndarray) -> Embedding:
        """The image is (N, N, 3) RGB uint8, and N a multiple of 64."""
        size = len(image)
        if image.shape != (size, size, 3) or size % SIZE_STEP or image.dtype != np.uint8:
            raise ValueError(f"expected a square RGB uint8 image with a side of {SIZE_STEP}n, not {image.shape}")
        return Embedding(size, *self._run("encoder", size, image=image))

    def decode(
        self,
        embedding: Embedding,
        memories: Sequence[Recalled] = (),
        points: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        mask: np.ndarray | None = None,
        pointers: Sequence[tuple[np.ndarray, int]] = (),
    ) -> Prediction:
        """Find the object that the memories and prompts describe.

        `points` are (x, y) in the encoded image, each with a `Label`. `mask` is an earlier guess, as log-odds at N/4.
        `pointers` are further object pointers with their ages, of frames whose memories are no longer attended to.
        """
        features = self._attend(embedding, memories, pointers) if memories else embedding.features
        if mask is not None:
            (features,) = self._run("mask_prompt", embedding.size, features=features, mask=mask.astype(np.float32))
        return self._predict(embedding, features, points, labels)

    def memorise(
        self, embedding: Embedding, mask: np.ndarray, pointer: np.ndarray | None = None, present: bool | None = None
    ) -> Memory:
        """Remember a mask that covers the encoded image, at any resolution: boolean, or log-odds.

        Without a prediction's `pointer`, one is decoded from the mask, as for a keyframe.
        Unless told, the object is taken to be `present` if the mask is not empty.
        """
        size = embedding.size
        probability = _probability(mask, size)
        present = bool((mask > 0).any()) if present is None else present
        if not present:
            probability[:] = 0
        if pointer is None:
            (features,) = self._run("keyframe_prompt", size, features=embedding.features, mask=probability)
            prediction = self._predict(embedding, features)
            pointer = prediction.pointers[prediction.best]
        inputs = {"features": embedding.features, "mask": probability, "pointer": pointer}
        return Memory(*self._run("memory_encoder", size, **inputs, present=np.array(present)))

    def _attend(
        self, embedding: Embedding, memories: Sequence[Recalled], pointers: Sequence[tuple[np.ndarray, int]]
    ) -> np.ndarray:
        slots = [
            MEMORY_SLOTS - 1 if keyframe else np.clip(age, 1, MEMORY_SLOTS - 1) - 1 for _, age, keyframe in memories
        ]
        vectors, ages = zip(*[(memory.pointer, age) for memory, age, _ in memories], *pointers, strict=True)
        return self._run(
            "memory_attention",
            embedding.size,
            features=embedding.features,
            memories=np.stack([memory.features for memory, _, _ in memories]),
            slots=np.array(slots, np.int64),
            pointers=np.stack(vectors),
            ages=np.array(ages, np.int64),
        )[0]

    def _predict(
        self,
        embedding: Embedding,
        features: np.ndarray,
        points: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> Prediction:
        if points is None or labels is None:
            points, labels = [(0, 0)], [Label.NONE]
        logits, ious, presence, pointers = self._run(
            "decoder",
            embedding.size,
            features=features,
            stride8=embedding.stride8,
            stride4=embedding.stride4,
            points=np.vstack([np.asarray(points), (0, 0)]).astype(np.float32),  # Every prompt ends in an empty point.
            labels=np.append(labels, Label.NONE).astype(np.int64),
        )
        return Prediction(logits, ious.ravel(), presence.item(), pointers[0])

    def _run(self, part: str, size: int, **inputs: np.ndarray) -> list[np.ndarray]:
        key = part, size, thread_count()
        if key not in self._sessions:
            with self._lock:
                if key not in self._sessions:
                    name = f"sam2-{_graph_version()}/{part}-{size}-{8 if self._quantised else 32}bit"
                    self._sessions[key] = cached_session(name, partial(self._build, part, size))
        with self._gpu:
            return self._sessions[key].run(None, inputs)

    def _build(self, part: str, size: int) -> bytes:
        from phitrack.networks.sam2.graphs import build_graph

        return build_graph(part, self._weights, size, self._quantised)


def _probability(mask: np.ndarray, size: int) -> np.ndarray:
    interpolation = cv2.INTER_AREA if min(mask.shape) > size else cv2.INTER_LINEAR
    resized = cv2.resize(mask.astype(np.float32), (size, size), interpolation=interpolation)
    return resized if mask.dtype == bool else 0.5 + 0.5 * np.tanh(resized / 2)


@cache
def _graph_version() -> str:
    """A digest of the code that writes the graphs, so that no change to it can meet a stale graph."""
    package = Path(__file__).parent
    sources = [package.parent / "graph.py", package / "values.py", *sorted(package.glob("graphs/*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
