"""Run lengths: COCO's go down the columns of the whole frame, CVAT's along the rows of the object's box.

Both begin with a run of background, which may be empty.
"""

import re
from collections.abc import Sequence

import numpy as np
from pycocotools import mask as coco

from phitrack.geometry import CroppedMask

_WRONG_SUM = "the run lengths of a mask do not add up to its size"


def row_runs(pixels: np.ndarray) -> np.ndarray:
    """The lengths of the runs along the rows of `pixels`."""
    return np.diff(np.flatnonzero(np.diff(pixels.ravel(), prepend=False)), prepend=0, append=pixels.size)


def from_row_runs(runs: Sequence[int] | np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The mask of `shape` that has these `runs` along its rows."""
    lengths = np.asarray(runs, np.int64)
    if (lengths < 0).any() or lengths.sum(dtype=float) != shape[0] * shape[1]:
        raise ValueError(_WRONG_SUM)
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(shape)


def encode(mask: CroppedMask, shape: tuple[int, int]) -> dict:
    """COCO's compressed RLE of `mask` in a frame of `shape`."""
    frame = np.zeros(shape, np.uint8, order="F")
    frame[mask.slices] = mask.pixels
    return {"size": list(shape), "counts": coco.encode(frame)["counts"].decode()}


def decode(counts: str | Sequence[int], shape: tuple[int, int]) -> CroppedMask:
    """The mask that COCO's `counts`, compressed or not, give in a frame of `shape`."""
    if not isinstance(counts, str):
        columns = from_row_runs(counts, shape[::-1])
    else:
        # pycocotools reads on past a text that breaks off, and leaves the pixels after too short runs unset.
        pixels = shape[0] * shape[1]
        if not re.fullmatch("[0-o]*[0-O]", counts) or _expanded(counts, pixels - 1) is not None:
            raise ValueError(_WRONG_SUM)
        if (flat := _expanded(counts, pixels)) is None:
            raise ValueError(_WRONG_SUM)
        columns = flat.view(bool).reshape(shape[::-1])
    turned = CroppedMask.of(columns)
    return CroppedMask(turned.top, turned.left, turned.pixels.T.copy())


def _expanded(counts: str, pixels: int) -> np.ndarray | None:
    """None if the runs are longer than this."""
    try:
        return coco.decode({"size": [pixels, 1], "counts": counts})
    except ValueError:
        return None
