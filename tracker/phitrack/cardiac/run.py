"""`phitrack cardiac` as one function: read, start, track, measure, write."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.cardiac.analysis import analyse, check_slice
from phitrack.cardiac.driver import NoHeart
from phitrack.cardiac.outputs import destination_of, write_results
from phitrack.cardiac.starts import Drawn, parse_exclusions, read_contours, read_epicardia
from phitrack.errors import InputError
from phitrack.io.medical import Study, read_study
from phitrack.io.medical.study import Plane
from phitrack.progress import Progress
from phitrack.settings import Config

ContourPaths = Path | str | Sequence[Path | str] | None


def run_study(
    study: Path | str,
    out: Path | str,
    *,
    init: ContourPaths = None,
    point: tuple[float, ...] | None = None,
    slice: int | None = None,
    phase: int | None = None,
    epi: ContourPaths = None,
    series: str | None = None,
    exclude: Collection[str] = (),
    view: Plane | None = None,
    fps: float | None = None,
    height_cm: float | None = None,
    weight_kg: float | None = None,
    biplane: Path | str | None = None,
    biplane_init: ContourPaths = None,
    biplane_series: str | None = None,
    weights: Path | str | None = None,
    config: Config | None = None,
    overrides: Collection[str] = (),
    force: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Analyse the DICOM or NIfTI at `study`, write the results in `out`, and return the row of measures.

    `init` and `epi` are a reader's contours of the cavity (or of all structures) and of the epicardium; `phase` places
    a file that names none. `point` is an (x, y) in the heart, on any `slice`. `series` chooses among DICOM series, and
    each of `exclude` is SLICE or SLICE:PHASES. `view`, `fps`, `height_cm` and `weight_kg` stand in for what the files
    say. `biplane`, `biplane_init` and `biplane_series` give a second long-axis view. `weights` are a tuned network's.
    `config` is by default the preset that suits the study, and `overrides` are its key=value changes. With `force`,
    earlier results are replaced, once the new ones are ready. `progress` is called with the slices done and their
    total.
    """
    path, out = Path(study), Path(out)
    inner, outer, second = _listed(init), _listed(epi), _listed(biplane_init)
    if (slice is not None and point is None) or (phase is not None and not inner and not outer):
        raise InputError(f"{path}: `slice` goes with `point`, and `phase` with `init`")
    if bool(biplane) != bool(second):
        raise InputError(f"{path}: `biplane` and `biplane_init` go together")
    inputs = [path, *inner, *outer, *second, *_listed(biplane), *_listed(weights)]
    overrides = [*(overrides or ()), *(f"heart.weights={each}" for each in _listed(weights))]

    first = _completed(read_study(path, series), view, fps, height_cm, weight_kg)
    other = _completed(read_study(biplane, biplane_series), view, fps, height_cm, weight_kg) if biplane else None
    destination_of(out, first, other, force, inputs).check()
    check_slice(first, slice)
    excluded = parse_exclusions(exclude, first)
    drawn = read_contours(inner, first, phase) if inner else Drawn({})
    epicardia = drawn.epicardia | (read_epicardia(outer, first, phase) if outer else {})
    try:
        analysis = analyse(
            first, drawn.cavities, epicardia, excluded, config, overrides, progress, right=drawn.right, point=point
        )
    except NoHeart as error:
        raise InputError(f"{path}: {error}") from None
    if other:
        drawn = read_contours(second, other)
        analysis = replace(analysis, second_view=analyse(other, drawn.cavities, drawn.epicardia, (), config, overrides))
    write_results(analysis, out, force, inputs)
    return analysis.row()


def _listed(paths: ContourPaths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths or ()]


def _completed(
    study: Study, view: Plane | None, fps: float | None, height_cm: float | None, weight_kg: float | None
) -> Study:
    """The study, with what the user knows in place of what its files say."""
    ranges = {"`fps`": (fps, 1, 1000), "`height_cm`": (height_cm, 30, 260), "`weight_kg`": (weight_kg, 1, 400)}
    for option, (value, low, high) in ranges.items():
        if value is not None and not low <= value <= high:
            raise InputError(f"{option} {value:g}: expected {low} to {high}")
    if view == "long-axis" and len(study.slices) > 1:
        raise InputError(f"`view` {view}: this is a stack of {len(study.slices)} slices; choose one loop with `series`")
    if fps:
        study = replace(
            study, slices=tuple(replace(loop, times=np.arange(study.phases) / fps) for loop in study.slices)
        )
    height_m = height_cm / 100 if height_cm else study.height_m
    return replace(study, plane=view or study.plane, height_m=height_m, weight_kg=weight_kg or study.weight_kg)
