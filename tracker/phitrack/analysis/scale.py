"""The size of a pixel, as users give it."""

import re
from typing import NamedTuple

from phitrack.errors import InputError

_AMOUNT = re.compile(r"\s*((?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)?\s*([^\W\d_]{1,12})\.?\s*")
_PIXELS = {"px", "pixel", "pixels"}


class Scale(NamedTuple):
    """The `length` of a pixel's height at the object's distance, in `unit`."""

    length: float = 1.0
    unit: str = "px"

    @classmethod
    def parse(cls, text: str) -> "Scale":
        """Read a `text` such as `240px=1.8m`, `1.8 m = 240 px` or `0.0075 m/px`."""
        sides = [_AMOUNT.fullmatch(side) for side in re.split(r"[=/:]", str(text))]
        amounts = [(float((side[1] or "1").replace(",", ".")), side[2]) for side in sides if side]
        pixels = [number for number, unit in amounts if unit.lower() in _PIXELS]
        lengths = [(number, unit) for number, unit in amounts if unit.lower() not in _PIXELS]
        if not (
            len(sides) == 2
            and len(pixels) == len(lengths) == 1
            and 1e-12 * pixels[0] < lengths[0][0] < 1e12 * pixels[0]
        ):
            raise InputError(f"`scale` {text}: expected a length in pixels and in a real unit, such as 240px=1.8m")
        return cls(lengths[0][0] / pixels[0], lengths[0][1])
