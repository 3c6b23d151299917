"""A clip's own shapes, kept in bounded memory."""

from phitrack.geometry import Outline
from phitrack.shape.alignment import compact
from phitrack.shape.model import ShapeModel


class ShapeSample:
    """Evenly spaced outlines from a stream of any length: when it is full, every other one is dropped."""

    def __init__(self, capacity: int = 160) -> None:
        self._capacity, self._seen, self._stride = capacity, 0, 1
        self._shapes: list[Outline] = []

    def __len__(self) -> int:
        return len(self._shapes)

    def add(self, outline: Outline) -> None:
        if outline.is_empty:
            return
        if self._seen % self._stride == 0:
            self._shapes.append(compact(outline))
        self._seen += 1
        if len(self._shapes) > self._capacity:
            self._shapes, self._stride = self._shapes[::2], self._stride * 2

    def model(self, variance: float = 0.98) -> ShapeModel:
        return ShapeModel.from_masks(self._shapes, variance, mirror=False)
