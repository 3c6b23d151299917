"""SAM 2's video model as a data term. It remembers the object's keyframes and its own recent looks."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from phitrack.geometry import Box, Outline, Window, redistance
from phitrack.networks import Embedding, Memory, Recalled, Sam2
from phitrack.settings.network import NetworkSettings
from phitrack.terms.images import window_image

_SUREST = 8.0
"""Log-odds."""
_CUT_OFF = 0.03
"""The share of a crop's edge."""
_KEYFRAMES, _POINTERS = 2, 15
_SMALLEST_CROP = 144
"""Image pixels. Enlarging a small object further adds no detail, and takes away its context."""


@dataclass(frozen=True)
class Crop:
    """A part of a frame, stretched to the network's square and encoded. Objects may share it."""

    box: Box
    embedding: Embedding

    @classmethod
    def encode(cls, network: Sam2, frame: np.ndarray, box: Box, size: int, denoise: bool) -> "Crop":
        """The `box` of a `frame`, as the `network` sees it at `size` pixels a side. `denoise` repairs noise first."""
        x, y, width, height = box
        step = max(min(width, height) / size, 1)
        columns, rows = max(round(width / step), 1), max(round(height / step), 1)
        window = Window(x + (step - 1) / 2, y + (step - 1) / 2, step, columns, rows)
        image = window_image(frame, window, denoise)
        if columns > size or rows > size:
            image = cv2.resize(image, (min(columns, size), min(rows, size)), interpolation=cv2.INTER_AREA)
        image = cv2.resize(image, (size, size), interpolation=cv2.INTER_CUBIC)
        return cls((x, y, columns * step, rows * step), network.encode(image))

    def odds(self, logits: np.ndarray, window: Window) -> np.ndarray:
        """The network's `logits` for this crop, on a `window`. Beyond the crop, nothing is the object."""
        cells, size = len(logits), (window.width, window.height)
        matrix, flags = self.to_cells(cells, window), cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        odds = cv2.warpAffine(logits, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        places = (matrix[axis, axis] * np.arange(size[axis]) + matrix[axis, 2] for axis in (0, 1))
        columns, rows = (np.abs(each + 0.5 - cells / 2) > cells / 2 + 1 for each in places)
        odds[rows] = odds[:, columns] = -np.inf
        return odds.clip(-_SUREST, _SUREST)

    def to_cells(self, cells: int, window: Window) -> np.ndarray:
        """The 2×3 map from a window's grid to one of cells × cells over the crop."""
        x, y, width, height = self.box
        across, down = cells / width, cells / height
        left, top = (window.x + 0.5 - x) * across - 0.5, (window.y + 0.5 - y) * down - 0.5
        return np.array([[window.step * across, 0, left], [0, window.step * down, top]])

    def mask(self, outline: Outline) -> np.ndarray:
        """An `outline` as the network's square sees it."""
        size = self.embedding.size
        matrix = self.to_cells(size, outline.window)
        return cv2.warpAffine(outline.phi, matrix, (size, size), borderValue=(-1,)) > 0


@dataclass(frozen=True)
class Look:
    """What the network makes of one object in a crop."""

    crop: Crop
    logits: np.ndarray
    pointer: np.ndarray
    presence: float
    """The log-odds that the object is in view."""
    quality: float
    """The overlap with the truth that the network expects."""

    def odds(self, window: Window) -> np.ndarray:
        """The log-odds on a `window`."""
        return self.crop.odds(self.logits, window)

    def force(self, window: Window, weight: float) -> np.ndarray:
        """The log-odds on a `window`, times the term's `weight`."""
        return np.float32(weight) * self.odds(window)

    @cached_property
    def outline(self) -> Outline:
        """The network's own outline, before the solver."""
        window = Window.around(self.crop.box, 0, self.logits.size, finest=0)
        return Outline(window, redistance(self.odds(window)))

    def is_cut_off(self, frame_shape: tuple[int, ...]) -> bool:
        """Whether the object goes on beyond an edge of the crop that is not the frame's own."""
        (x, y, width, height), inside = self.crop.box, self.logits > 0
        edges = inside[:, 0], inside[0], inside[:, -1], inside[-1]
        room = x, y, frame_shape[1] - x - width, frame_shape[0] - y - height
        return any(edge.mean() > _CUT_OFF and beyond > 2 for edge, beyond in zip(edges, room, strict=True))

    @property
    def found(self) -> bool:
        """Whether the network sees the object."""
        return self.presence > 0 and not self.outline.is_empty


def crop_box(box: Box, margin: float, frame_shape: tuple[int, ...]) -> Box:
    """The part of a frame that the network should see for an object in this box."""
    x, y, width, height = box
    mean = math.sqrt(width * height)
    sides = np.array([width, height])
    sides = np.maximum(sides + 2 * margin * (sides + (mean - sides) / 2), _SMALLEST_CROP)
    limit = np.array(frame_shape[1::-1])
    sides = np.minimum(sides, limit)
    low = np.clip(np.array([x + width / 2, y + height / 2]) - sides / 2, 0, limit - sides)
    left, top, width, height = np.round([*low, *sides]).tolist()
    return left, top, min(width, limit[0] - left), min(height, limit[1] - top)


class NetworkTerm:
    """Unlike the other terms it is asked only now and then, so the tracker calls `look` itself."""

    def __init__(self, network: Sam2, settings: NetworkSettings, denoise: bool) -> None:
        self.memory: dict[str, np.ndarray] = {}
        self._network, self.settings, self._denoise = network, settings, denoise

    def encode(self, frame: np.ndarray, box: Box) -> Crop:
        """The part of a `frame` that is exactly this `box`."""
        return Crop.encode(self._network, frame, box, self.settings.size, self._denoise)

    def crop(self, frame: np.ndarray, box: Box) -> Crop:
        """The part of a `frame` for an object in this `box`."""
        return self.encode(frame, crop_box(box, self.settings.margin, frame.shape))

    def teach(self, frame: np.ndarray, outline: Outline, starting: bool) -> None:
        """From a keyframe. One at which tracking starts outdates the looks before it."""
        crop = self.crop(frame, outline.box)
        if starting:
            self.memory = {name: value for name, value in self.memory.items() if name.startswith("keyframes")}
        self._remember("keyframes", self._network.memorise(crop.embedding, crop.mask(outline)), _KEYFRAMES)

    def look(self, crop: Crop) -> Look:
        """Find the remembered object in a `crop`."""
        keyframes, looks = self._recall("keyframes"), self._recall("looks")
        memories = [Recalled(each, len(looks) + 1, keyframe=True) for each in keyframes]
        memories += [Recalled(each, age) for age, each in enumerate(looks, 1)]
        older = list(self.memory.get("looks.pointers", ()))[len(looks) :]
        pointers = [(pointer, age) for age, pointer in enumerate(older, len(looks) + 1)]
        prediction = self._network.decode(crop.embedding, memories, pointers=pointers)
        best = prediction.best
        logits, pointer, quality = prediction.logits[best], prediction.pointers[best], float(prediction.ious[best])
        return Look(crop, logits, pointer, prediction.presence, quality)

    def learn(self, look: Look, outline: Outline) -> None:
        """Remember the outline that the solver drew, with the prior's say in it, and not the network's own."""
        mask = look.crop.mask(outline)
        memory = self._network.memorise(look.crop.embedding, mask, look.pointer)
        self._remember("looks", memory, self.settings.memories)

    def _remember(self, kind: str, memory: Memory, most: int) -> None:
        for name, value, count in (("features", memory.features, most), ("pointers", memory.pointer, _POINTERS)):
            self.memory[f"{kind}.{name}"] = np.array([value, *self.memory.get(f"{kind}.{name}", ())][:count])

    def _recall(self, kind: str) -> list[Memory]:
        features, pointers = (self.memory.get(f"{kind}.{name}", ()) for name in ("features", "pointers"))
        return [Memory(*pair) for pair in zip(features, pointers, strict=False)]
