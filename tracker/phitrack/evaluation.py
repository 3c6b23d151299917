"""`phitrack evaluate`: pair mask files with their truth, and score each object in each frame."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.errors import InputError
from phitrack.io.folders import frame_numbers
from phitrack.io.keyframes import labels_in
from phitrack.io.mask_folders import list_masks
from phitrack.io.masks import Legend, read_labels
from phitrack.metrics import Scores, score

log = logging.getLogger("phitrack")


def evaluate(
    masks: str | Path,
    truth: str | Path,
    *,
    davis: bool = False,
    merge: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> dict[int, dict[int | str, Scores]]:
    """Scores by object and frame. `davis` leaves out the first and last frames; `merge` scores all objects as one."""
    pairs = _pairs(Path(masks), Path(truth))
    if davis and not (pairs := dict(list(pairs.items())[1:-1])):
        raise InputError(f"{truth}: without the first and the last frame, there is none to score")
    scores: dict[int, dict[int | str, Scores]] = {}
    legends, ours, theirs = (Legend(), Legend()), set(), set()
    for done, (frame, (found_file, true_file)) in enumerate(pairs.items(), 1):
        true = read_labels(true_file, legend=legends[1])
        found = read_labels(found_file, true.shape, legends[0])
        if merge:
            found, true = np.minimum(found, 1), np.minimum(true, 1)
        present = labels_in(found), labels_in(true)
        ours.update(present[0])
        theirs.update(present[1])
        for label in {*present[0], *present[1]}:
            scores.setdefault(label, {})[frame] = score(found == label, true == label)
        if progress:
            progress(done, len(pairs))
    if not theirs:
        raise InputError(f"{truth}: there is no object in the truth")
    if extra := sorted(ours - theirs):
        log.warning(f"{masks}: the labels {extra} are not in the truth, and are not scored; --merge ignores labels")
    nothing = np.zeros((1, 1), bool)
    agreed = score(nothing, nothing)
    return {label: {frame: scores[label].get(frame, agreed) for frame in pairs} for label in sorted(theirs)}


def _pairs(masks: Path, truth: Path) -> dict[int | str, tuple[Path, Path]]:
    """By name if the names agree, and otherwise by frame number."""
    if not masks.is_dir() and not truth.is_dir():
        return {truth.stem: (masks, truth)}
    files = [list_masks(path) if path.is_dir() else [path] for path in (masks, truth)]
    found: dict[Any, Path] = {path.stem: path for path in files[0]}
    true: dict[Any, Path] = {path.stem: path for path in files[1]}
    if not found.keys() & true.keys() or all(name.isdecimal() for name in true):
        found, true = map(frame_numbers, files)
    if not (pairs := {frame: (found[frame], path) for frame, path in true.items() if frame in found}):
        raise InputError(f"{masks}: no mask has the name or the frame number of one in {truth}")
    if missing := [path.name for frame, path in true.items() if frame not in found]:
        log.warning(f"{truth}: {len(missing)} of {len(true)} frames have no mask and are not scored, from {missing[0]}")
    return pairs
