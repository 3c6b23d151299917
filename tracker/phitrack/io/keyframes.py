"""From what files say of each frame to the keyframes of each object."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial

import numpy as np


class LazyMasks(Mapping[int, np.ndarray]):
    """The masks of `frames`, each made by `make(frame)` when asked for, so that memory does not grow with them."""

    def __init__(self, frames: Iterable[int], make: Callable[[int], np.ndarray]) -> None:
        self._frames, self._make = dict.fromkeys(frames), make

    def __getitem__(self, frame: int) -> np.ndarray:
        if frame not in self._frames:
            raise KeyError(frame)
        return self._make(frame)

    def __contains__(self, frame: object) -> bool:
        return frame in self._frames

    def __iter__(self) -> Iterator[int]:
        return iter(self._frames)

    def __len__(self) -> int:
        return len(self._frames)


def labels_in(labels: np.ndarray) -> list[int]:
    """The objects in the label map `labels`, in rising order."""
    flat = labels.ravel()
    starts = np.append(np.flatnonzero(flat[1:] != flat[:-1]) + 1, 0)
    return [label for label in np.unique(flat[starts]).tolist() if label]


def split_labels(
    maps: Mapping[int, np.ndarray], present: Mapping[int, Collection[int]], unknown: Collection[tuple[int, int]] = ()
) -> dict[int, LazyMasks]:
    """Each object's keyframes, from label `maps` and the labels `present` in them, both by frame.

    `unknown` are the labels and frames for which a map without the object says nothing.
    """

    def mask(label: int, frame: int) -> np.ndarray:
        return maps[frame] == label

    return {
        label: LazyMasks(
            (at for at in frames if label in present[at] or (label, at) not in unknown), partial(mask, label)
        )
        for label, frames in keyed_frames(present).items()
    }


def keyed_frames(present: Mapping[int, Collection[int]]) -> dict[int, list[int]]:
    """The frames that are keyframes of each label, given the labels `present` in each frame's map.

    A map says where every object is, so one that it lacks is absent there. The exception is a map of new objects only:
    it introduces them, as in YouTube-VOS, and says nothing of the others.
    """
    frames: dict[int, list[int]] = {label: [] for label in sorted(set().union(*present.values()))}
    known: set[int] = set()
    for frame in sorted(present):
        introduces = bool(present[frame]) and known.isdisjoint(present[frame])
        for label in frames.keys() - known if introduces else frames:
            frames[label].append(frame)
        known.update(present[frame])
    return frames
