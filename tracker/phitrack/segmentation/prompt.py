"""What a user says of one object: a box round it, and clicks inside and outside it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phitrack.errors import InputError
from phitrack.geometry import Box, enclosing_box

SMALLEST_BOX = 3


class Click(NamedTuple):
    """A point of the image that is `inside` the object, or is not."""

    x: float
    y: float
    inside: bool = True


@dataclass(frozen=True)
class Prompt:
    """A `box` (x, y, width, height) or none, and `clicks`. Each corrects the outline that those before it give."""

    box: Box | None = None
    clicks: tuple[Click, ...] = ()

    @classmethod
    def of(
        cls,
        box: "Sequence[float] | Prompt | None" = None,
        points: Iterable[Sequence[float]] = (),
        outside: Iterable[Sequence[float]] = (),
    ) -> "Prompt":
        """A box (x, y, width, height) or a prompt, followed by (x, y) points inside and then by points outside."""
        if not isinstance(box, Prompt):
            box = cls(None if box is None else _finite(box, "box", "x, y, width, height"))
        for inside, group in ((True, points), (False, outside)):
            for point in group:
                x, y = _finite(point, "point", "x, y")
                box = box.clicked(x, y, inside)
        return box

    @classmethod
    def from_numbers(cls, numbers: Sequence[float]) -> "Prompt":
        """A point (x, y) inside the object if there are two `numbers`, and else a box (x, y, width, height)."""
        return cls.of(points=[numbers]) if len(numbers) == 2 else cls.of(numbers)

    @property
    def place(self) -> str:
        """Where the object is said to be, for a message."""
        where, numbers = ("in the box", self.box) if self.box else ("at the point", self.points[0])
        return f"{where} {','.join(f'{number:.0f}' for number in numbers)}"

    def clicked(self, x: float, y: float, inside: bool = True) -> "Prompt":
        """The prompt with one more click at (`x`, `y`), `inside` the object or outside it."""
        return replace(self, clicks=(*self.clicks, Click(x, y, inside)))

    @property
    def points(self) -> np.ndarray:
        """The (x, y) of the clicks inside."""
        return np.reshape([(x, y) for x, y, inside in self.clicks if inside], (-1, 2))

    @property
    def pixels(self) -> list[Box]:
        """The same, each as the box of one pixel."""
        return [(x, y, 1, 1) for x, y in np.floor(self.points + 0.5).tolist()]

    def within(self, shape: tuple[int, ...]) -> "Prompt":
        """The prompt with its box cut to an image of this shape. One that cannot be used there is refused."""
        for x, y, _ in self.clicks:
            if not (-0.5 <= x < shape[1] - 0.5 and -0.5 <= y < shape[0] - 0.5):
                raise InputError(f"the point {x:g},{y:g} (x, y) is not in the {shape[1]}x{shape[0]} image")
        if self.box is None and not self.pixels:
            raise InputError("an object needs a box round it or a point inside it")
        if self.box is None:
            return Prompt(None, tuple(self.clicks))
        box = cut(given := _finite(self.box, "box", "x, y, width, height"), shape)
        if min(box[2:]) < SMALLEST_BOX:
            raise InputError(
                f"the box {','.join(f'{number:g}' for number in given)} (x, y, width, height) holds less than "
                f"{SMALLEST_BOX}x{SMALLEST_BOX} pixels of the {shape[1]}x{shape[0]} image"
            )
        return Prompt(box, tuple(self.clicks))


def cut(box: Box, shape: tuple[int, ...]) -> Box:
    """The part of the box that is in an image of this shape."""
    x, y, width, height = box
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, shape[1]), min(y + height, shape[0])
    return left, top, right - left, bottom - top


def loosened(boxes: Iterable[Box], shape: tuple[int, ...]) -> Box:
    """A box round these, with the room that a user would leave."""
    x, y, width, height = enclosing_box(boxes)
    dx, dy = np.maximum(0.06 * np.array([width, height]), SMALLEST_BOX).tolist()
    return cut((x - dx, y - dy, width + 2 * dx, height + 2 * dy), shape)


def _finite(values: Sequence[float], what: str, names: str) -> tuple:
    if np.shape(values) != (names.count(",") + 1,) or not all(map(math.isfinite, values)):
        raise InputError(f"the {what} {np.asarray(values).tolist()}: expected the numbers {names}")
    return tuple(map(float, values))
