"""Run lengths: COCO's go down the columns of the whole frame, CVAT's along the rows of the object's box.

Both begin with a run of background, which may be empty.
"""

from collections.abc import Sequence

import numpy as np

from phitrack.geometry import CroppedMask

_SHIFTS = 5 * np.arange(6)  # Enough for the largest frame.
_LIMITS = np.array([0, *(16 << _SHIFTS)])


def row_runs(pixels: np.ndarray) -> np.ndarray:
    flat = np.concatenate([[False], pixels], axis=None)
    return _between((flat[1:] != flat[:-1]).nonzero()[0], pixels.size)


def from_row_runs(runs: Sequence[int] | np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return _painted(_checked(runs, shape)).reshape(shape)


def from_changes(places: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The mask that changes at each of these places, which are counted along the rows and in order."""
    return _painted(_between(places, shape[0] * shape[1])).reshape(shape)


def encode(mask: CroppedMask, shape: tuple[int, int]) -> dict:
    """COCO's compressed RLE, found without ever making the frame-sized mask."""
    height, width = shape
    columns = np.zeros((mask.box[2], 1 + mask.box[3]), bool)  # Each ends in a pixel of background.
    columns[:, :-1] = mask.pixels.T
    column, row = np.divmod(row_runs(columns)[:-1].cumsum(), columns.shape[1])
    edges = column * height + row + (mask.left * height + mask.top)
    if mask.box[3] == height:  # A run that ends at the foot of one column and goes on at the next one's head is one.
        joins = np.flatnonzero(np.diff(edges) == 0)
        edges = np.delete(edges, np.concatenate([joins, joins + 1]))
    return {"size": [height, width], "counts": _compress(_between(edges[edges < height * width], height * width))}


def decode(counts: str | Sequence[int], shape: tuple[int, int]) -> CroppedMask:
    """The mask of COCO's RLE, compressed or not."""
    runs = _checked(_expand(counts) if isinstance(counts, str) else counts, shape)
    if not runs[1::2].any():
        return CroppedMask.empty()
    height, changes = shape[0], runs[: len(runs) // 2 * 2].cumsum()
    left, right = int(changes[0]) // height, -(-int(changes[-1]) // height)
    # Only the rows that hold something are made: a run that passes a column's foot makes those all of them.
    column, row = np.divmod(changes[::2] - left * height, height)
    lengths = runs[1::2]
    top, bottom = int(row.min()), int((row + lengths).max())
    if bottom > height:
        top, bottom = 0, height
    changes[::2] = column * (bottom - top) + row - top
    changes[1::2] = changes[::2] + lengths
    return CroppedMask.of(from_changes(changes, (right - left, bottom - top)).T, left, top)


def _between(places: np.ndarray, end: int) -> np.ndarray:
    """As `np.diff` from 0 to `end`, which would take longer than all the rest for a small mask."""
    ends = np.concatenate([[0], places, [end]])
    return ends[1:] - ends[:-1]


def _painted(runs: np.ndarray) -> np.ndarray:
    values = np.zeros(len(runs), bool)
    values[1::2] = True
    return values.repeat(runs)


def _checked(runs: Sequence[int] | np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    lengths = np.asarray(runs, np.int64)
    if (lengths < 0).any() or lengths.sum(dtype=float) != shape[0] * shape[1]:
        raise ValueError(f"the run lengths of a mask do not add up to its {shape[1]}x{shape[0]} pixels")
    return lengths


def _compress(runs: np.ndarray) -> str:
    """From the fourth on, a run is given as its difference from the last but one; signed, five bits a character."""
    values = np.concatenate([runs[:3], runs[3:] - runs[1:-2]])[:, None]
    size = np.maximum(values, ~values)
    codes = (values >> _SHIFTS & 31) + np.where(size >= _LIMITS[1:], 80, 48)  # 32 more, where another follows.
    return codes[size >= _LIMITS[:-1]].astype(np.uint8).tobytes().decode()


def _expand(text: str) -> np.ndarray:
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - 48
    ends = np.flatnonzero(codes & 32 == 0)
    sizes = _between(ends + 1, 0)[:-1]
    starts = ends + 1 - sizes
    places = np.arange(len(codes)) - np.repeat(starts, sizes)
    runs = np.add.reduceat((codes & 31) << 5 * places, starts) - ((codes[ends] >> 4 & 1) << 5 * sizes)
    runs[1::2], runs[2::2] = np.cumsum(runs[1::2]), np.cumsum(runs[2::2])
    return runs
