"""`phitrack evaluate`: pair masks with their truth, and score each object in each frame."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phitrack.errors import InputError
from phitrack.io.database import is_project
from phitrack.io.exchange import davis as davis_layout
from phitrack.io.exchange.manifest import Manifest
from phitrack.io.folders import frame_numbers
from phitrack.io.ids import VOID
from phitrack.io.keyframes import labels_in
from phitrack.io.mask_folders import list_masks
from phitrack.io.masks import Legend, read_labels
from phitrack.io.opening import source_files
from phitrack.io.run import run_of
from phitrack.metrics import Scores, score
from phitrack.progress import Progress

log = logging.getLogger("phitrack")


class _Masks(NamedTuple):
    """One side of the comparison."""

    files: list[Path]
    """A project's frames are named as if they were files."""
    read: Callable[[Path], np.ndarray]
    legend: Legend | None = None
    frame_names: Sequence[str] | None = None
    """For masks that phitrack has numbered: the names of the source's files, after which the truth may be named."""


def evaluate(
    masks: str | Path,
    truth: str | Path,
    *,
    davis: bool = False,
    merge: bool = False,
    progress: Progress | None = None,
) -> dict[int, dict[int | str, Scores]]:
    """The scores of `masks` against `truth`, by object and frame.

    Either is a run, a project, a DAVIS export, a folder of masks or one mask. `davis` leaves out the first and last
    frames, `merge` scores all objects as one, and `progress` counts frames.
    """
    masks, truth = Path(masks), Path(truth)
    if missing := next((path for path in (masks, truth) if not path.exists()), None):
        raise InputError(f"{missing}: no such file or folder")
    with ExitStack() as projects:
        sides = _sharing_ids(_open(masks, projects, is_truth=False), _open(truth, projects, is_truth=True))
        pairs = _pairs(masks, truth, *sides)
        if davis and not (pairs := dict(list(pairs.items())[1:-1])):
            raise InputError(f"{truth}: without the first and the last frame, there is none to score")
        scores: dict[int, dict[int | str, Scores]] = {}
        ours, theirs = set(), set()
        for done, (frame, files) in enumerate(pairs.items(), 1):
            true = sides[1].read(files[1])
            found = sides[0].read(files[0]) if files[0] else np.zeros_like(true)
            if found.shape != true.shape:
                sizes = [f"{each.shape[1]}x{each.shape[0]}" for each in (found, true)]
                raise InputError(f"{files[0]}: the mask is {sizes[0]}, but {files[1]} is {sizes[1]}")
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
        log.warning(f"{masks}: the labels {extra} are not in the truth, so not scored; `merge=True` ignores labels")
    nothing = np.zeros((1, 1), bool)
    agreed = score(nothing, nothing)
    return {label: {frame: scores[label].get(frame, agreed) for frame in pairs} for label in sorted(theirs)}


def _open(path: Path, projects: ExitStack, is_truth: bool) -> _Masks:
    if is_project(path):
        return _of_project(path, projects, is_truth)
    manifest = Manifest.load(path)
    if manifest and manifest.format not in ("davis", "run"):
        raise InputError(f"{path}: an export as {manifest.format}; score the run or the project, or a davis export")
    files = list_masks(davis_layout.only_sequence(path)) if path.is_dir() else [path]
    side = _of_files(files, Legend(files))._replace(frame_names=() if manifest else _frame_names(path))
    if is_truth or not manifest or not manifest.left_out:
        return side
    # Skipping the frames where an object was lost would raise the score.
    log.warning(f"{path}: {len(manifest.left_out)} frames were left out of this export, and are scored as empty")
    empty, gaps = side.read(files[0]) * 0, {files[0].with_stem(f"{frame:05}") for frame in manifest.left_out} - {*files}
    return _Masks(sorted({*files, *gaps}), lambda file: empty if file in gaps else side.read(file), frame_names=())


def _frame_names(path: Path) -> list[str] | None:
    if (run := run_of(path)) is None:
        return None
    return [file.stem for file in source_files(run.source)] if run.source.is_dir() else []


def _of_files(files: list[Path], legend: Legend) -> _Masks:
    return _Masks(files, partial(read_labels, legend=legend), legend)


def _of_project(path: Path, projects: ExitStack, is_truth: bool) -> _Masks:
    """As for an export, stale frames are tracked first. A frame in which an object is lost is no truth."""
    from phitrack.annotation import Project

    project = projects.enter_context(Project.open(path))
    project.track()
    annotations = project.annotations()
    frames = [frame for frame in annotations.frames if not is_truth or annotations.is_known(frame)]
    files = [path / f"{frame:05}.png" for frame in frames]
    return _Masks(files, lambda file: project.labels(int(file.stem)), frame_names=project.source.names)


def _sharing_ids(found: _Masks, true: _Masks) -> tuple[_Masks, _Masks]:
    """Ids too large to be labels are numbered anew. Where both sides have such, they must be numbered alike."""
    if all(side.legend and max(side.legend.table) > VOID for side in (true, found)):
        legend = Legend([*true.files, *found.files])
        return _of_files(found.files, legend), _of_files(true.files, legend)
    return found, true


def _pairs(masks: Path, truth: Path, ours: _Masks, theirs: _Masks) -> dict[int | str, tuple[Path | None, Path]]:
    """By the names of the source's files or of the masks, if those agree, and otherwise by frame number."""
    if ours.files == [masks] and theirs.files == [truth]:
        return {truth.stem: (masks, truth)}
    found: dict[Any, Path] = {path.stem: path for path in ours.files}
    true: dict[Any, Path] = {path.stem: path for path in theirs.files}
    frames = {name: frame for frame, name in enumerate(ours.frame_names or ())}
    if theirs.frame_names is None and true.keys() <= frames.keys():
        found, true = frame_numbers(ours.files), {frames[name]: path for name, path in true.items()}
    elif not found.keys() & true.keys() or all(name.isdecimal() for name in true):
        found, true = frame_numbers(ours.files), frame_numbers(theirs.files)
    if not found.keys() & true.keys():
        raise InputError(f"{masks}: no mask has the name or the frame number of one in {truth}")
    # A run or an export says which frames it covers. Another tool may write no file where it has lost the object.
    partial_clip = ours.frame_names is not None or masks.is_file()
    if missing := [path.name for frame, path in true.items() if frame not in found]:
        fate = "not scored" if partial_clip else "scored as empty"
        log.warning(f"{truth}: {len(missing)} of {len(true)} frames have no mask and are {fate}, from {missing[0]}")
    return {frame: (found.get(frame), path) for frame, path in true.items() if frame in found or not partial_clip}
