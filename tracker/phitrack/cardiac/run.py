"""`phitrack cardiac` as one function: read, start, track, measure, write."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.cardiac.analysis import Analysis, analyse, check_slice
from phitrack.cardiac.driver import NoHeart
from phitrack.cardiac.outputs import destination_of, write_results
from phitrack.cardiac.starts import Drawn, parse_exclusions, read_contours, read_epicardia
from phitrack.errors import InputError
from phitrack.io.medical import Study, read_study
from phitrack.io.medical.study import Plane
from phitrack.settings import Config

Paths = Path | str | Sequence[Path | str] | None


def run_study(study: Path | str, out: Path | str, **options: Any) -> dict[str, Any]:
    """Write a study's results and return its row of measures. The options are those of `process_study`."""
    return process_study(Path(study), Path(out), **options).row()


def process_study(
    path: Path,
    out: Path,
    *,
    init: Paths = None,
    point: tuple[float, ...] | None = None,
    slice: int | None = None,
    phase: int | None = None,
    epi: Paths = None,
    series: str | None = None,
    exclude: Collection[str] = (),
    view: Plane | None = None,
    fps: float | None = None,
    height_cm: float | None = None,
    weight_kg: float | None = None,
    biplane: Path | None = None,
    biplane_init: Paths = None,
    biplane_series: str | None = None,
    weights: Path | str | None = None,
    config: Config | None = None,
    overrides: Collection[str] = (),
    force: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Analysis:
    """Each option is the command's, of the same name. Earlier results are replaced only once the new ones are ready."""
    inner, outer, second = _listed(init), _listed(epi), _listed(biplane_init)
    if (slice is not None and point is None) or (phase is not None and not inner and not outer):
        raise InputError(f"{path}: --slice goes with --point, and --phase with --init")
    if bool(biplane) != bool(second):
        raise InputError(f"{path}: --biplane and --biplane-init go together")
    inputs = [path, *inner, *outer, *second, *_listed(biplane), *_listed(weights)]
    overrides = [*(overrides or ()), *(f"heart.weights={each}" for each in _listed(weights))]

    study = _completed(read_study(path, series), view, fps, height_cm, weight_kg)
    other = _completed(read_study(biplane, biplane_series), view, fps, height_cm, weight_kg) if biplane else None
    destination_of(out, study, other, force, inputs).check()
    check_slice(study, slice)
    excluded = parse_exclusions(exclude, study)
    drawn = read_contours(inner, study, phase) if inner else Drawn({})
    epicardia = drawn.epicardia | (read_epicardia(outer, study, phase) if outer else {})
    try:
        analysis = analyse(
            study, drawn.cavities, epicardia, excluded, config, overrides, progress, right=drawn.right, point=point
        )
    except NoHeart as error:
        raise InputError(f"{path}: {error}") from None
    if other:
        drawn = read_contours(second, other)
        analysis = replace(analysis, second_view=analyse(other, drawn.cavities, drawn.epicardia, (), config, overrides))
    write_results(analysis, out, force, inputs)
    return analysis


def _listed(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths or ()]


def _completed(
    study: Study, view: Plane | None, fps: float | None, height_cm: float | None, weight_kg: float | None
) -> Study:
    """The study, with what the user knows in place of what its files say."""
    ranges = {"--fps": (fps, 1, 1000), "--height-cm": (height_cm, 30, 260), "--weight-kg": (weight_kg, 1, 400)}
    for option, (value, low, high) in ranges.items():
        if value is not None and not low <= value <= high:
            raise InputError(f"{option} {value:g}: expected {low} to {high}")
    if view == "long-axis" and len(study.slices) > 1:
        raise InputError(f"--view {view}: this is a stack of {len(study.slices)} slices; choose one loop with --series")
    if fps:
        study = replace(
            study, slices=tuple(replace(loop, times=np.arange(study.phases) / fps) for loop in study.slices)
        )
    height_m = height_cm / 100 if height_cm else study.height_m
    return replace(study, plane=view or study.plane, height_m=height_m, weight_kg=weight_kg or study.weight_kg)
