"""Images whose values are objects' ids, and the label that each id becomes."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from phitrack.io.keyframes import labels_in
from phitrack.limits import MAX_OBJECTS

VOID = 255
SMALL_ID = 64  # Greys below this look black, so they are ids and not paint.


def are_counted(ids: Collection[int]) -> bool:
    """Whether `ids` look like numbers given to objects in turn, and not like greys chosen to be told apart."""
    return max(ids) < max(SMALL_ID, 4 * len(ids))


def is_patchwork(image: np.ndarray) -> bool:
    """Whether most values of `image` fill one compact area each. Those across a soft edge lie scattered along it."""
    from scipy.ndimage import find_objects

    numbers = np.searchsorted(labels_in(image), image, side="right")
    sides = np.array([[axis.stop - axis.start for axis in box] for box in find_objects(numbers)])
    areas = np.bincount(numbers.ravel())[1:]
    return bool(np.mean((sides.min(axis=1) > 1) & (areas >= 4) & (areas >= 0.3 * sides.prod(axis=1))) >= 0.7)


def assign_labels(ids: Sequence[object]) -> list[int]:
    """A label for each of `ids`. Those that can be labels stay, and the others take the lowest free ones, in order."""
    if len(ids) > MAX_OBJECTS:
        raise ValueError(f"it has {len(ids)} objects, and the limit is {MAX_OBJECTS}")
    free = dict.fromkeys(range(1, MAX_OBJECTS + 1), True)
    kept = [id if isinstance(id, int) and free.pop(id, False) else 0 for id in ids]
    spare = iter(free)
    return [label or next(spare) for label in kept]


def label_table(masks: Iterable[Collection[int]]) -> dict[int, int]:
    """The label of each id in a set of masks, given the ids that each holds.

    255 is object 1 if it is only ever alone in its mask, DAVIS's void among counted ids, and otherwise an id.
    """
    held = [set(ids) for ids in masks]
    ids = sorted(set().union(*held))
    others = [id for id in ids if id != VOID]
    if max(others, default=0) <= MAX_OBJECTS and len(others) < MAX_OBJECTS:
        accompanied = any(VOID in each and len(each) > 1 for each in held)
        if not accompanied or are_counted(others):
            return {id: id for id in others} | {VOID: 0 if accompanied else 1}
    return dict(zip(ids, assign_labels(ids), strict=True))


def relabelled(image: np.ndarray, table: Mapping[int, int]) -> np.ndarray:
    """The label map that `table` makes of an `image` of ids."""
    ids = sorted(table)
    labels = np.array([0, *(table[id] for id in ids)], np.uint8)
    return labels[np.searchsorted(ids, image, side="right")]


def renumbering(table: Mapping[int, int]) -> str | None:
    """What to tell the user of the ids in `table` that are too large to be labels, if any are."""
    if not (moved := [f"{id} is object {label}" for id, label in table.items() if id > VOID]):
        return None
    return f"labels end at {MAX_OBJECTS}, so the id {', '.join(moved[:5])}{', and so on' * (len(moved) > 5)}"
