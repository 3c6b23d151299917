"""Run lengths: COCO's go down the columns of the whole frame, CVAT's along the rows of the object's box.

Both begin with a run of background, which may be empty.
"""

from collections.abc import Sequence

import numpy as np

from phitrack.io.exchange.patch import EMPTY, Patch


def row_runs(pixels: np.ndarray) -> np.ndarray:
    flat = pixels.ravel()
    return np.diff(np.flatnonzero(np.diff(flat, prepend=False)), prepend=0, append=flat.size)


def from_row_runs(runs: Sequence[int] | np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    runs = _checked(runs, shape)
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(shape)


def encode(patch: Patch, shape: tuple[int, int]) -> dict:
    """COCO's compressed RLE, found without ever making the frame-sized mask."""
    height, width = shape
    changes = np.diff(patch.pixels.T, axis=1, prepend=False, append=False)
    column, row = np.divmod(np.flatnonzero(changes), changes.shape[1])
    edges = (column + patch.left) * height + row + patch.top
    # A run that ends at the foot of one column and goes on at the head of the next is one run.
    joins = np.flatnonzero(np.diff(edges) == 0)
    edges = np.delete(edges, np.concatenate([joins, joins + 1]))
    runs = np.diff(edges[edges < height * width], prepend=0, append=height * width)
    return {"size": [height, width], "counts": _compress(runs)}


def decode(counts: str | Sequence[int], shape: tuple[int, int]) -> Patch:
    """The patch of COCO's RLE, compressed or not."""
    runs = _checked(_expand(counts) if isinstance(counts, str) else counts, shape)
    runs = runs[: len(runs) // 2 * 2].copy()
    if not runs[1::2].any():
        return EMPTY
    height = shape[0]
    left, runs[0] = divmod(runs[0], height)
    runs = np.append(runs, -runs.sum() % height)
    return Patch.of(from_row_runs(runs, (runs.sum() // height, height)).T, int(left))


def _checked(runs: Sequence[int] | np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    lengths = np.asarray(runs, np.int64)
    if (lengths < 0).any() or lengths.sum(dtype=float) != shape[0] * shape[1]:
        raise ValueError(f"the run lengths of a mask do not add up to its {shape[1]}x{shape[0]} pixels")
    return lengths


def _compress(runs: np.ndarray) -> str:
    """From the fourth on, a run is given as its difference from the last but one; signed, five bits a character."""
    values = np.concatenate([runs[:3], runs[3:] - runs[1:-2]])[:, None]
    shifts = 5 * np.arange(7)
    rest = values >> (shifts + 4)
    more = (rest != 0) & (rest != -1)
    used = np.column_stack([np.ones(len(values), bool), more[:, :-1]])
    return ((values >> shifts & 31) + 32 * more + 48)[used].astype(np.uint8).tobytes().decode()


def _expand(text: str) -> np.ndarray:
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - 48
    ends = np.flatnonzero(codes & 32 == 0)
    sizes = np.diff(ends, prepend=-1)
    starts = ends + 1 - sizes
    places = np.arange(len(codes)) - np.repeat(starts, sizes)
    runs = np.add.reduceat((codes & 31) << 5 * places, starts) - ((codes[ends] >> 4 & 1) << 5 * sizes)
    runs[1::2], runs[2::2] = np.cumsum(runs[1::2]), np.cumsum(runs[2::2])
    return runs
