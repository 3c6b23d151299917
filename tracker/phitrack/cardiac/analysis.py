"""A whole study: every structure followed through every slice, and all of it measured."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from phitrack.cardiac import review
from phitrack.cardiac.biplane import MeasuredView, biplane
from phitrack.cardiac.driver import Driver, Point
from phitrack.cardiac.measures import measure
from phitrack.cardiac.record import Measures
from phitrack.cardiac.starts import with_ends_closed
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, STRUCTURES, Outlines, Place, Structure, StructureResults
from phitrack.errors import InputError
from phitrack.geometry import Outline, Window, enclosing_box, redistance
from phitrack.io.medical import Study
from phitrack.progress import Progress
from phitrack.settings import Config, Settings, load_settings
from phitrack.tracking import Result

DrawnContours = Mapping[Place, np.ndarray | Outline] | None


@dataclass(frozen=True, eq=False)
class Analysis:
    """A `study` with each structure's `results` by (slice, phase), and what follows from them.

    The `excluded` places are not measured. `given` are a reader's own contours, and `second_view` is another long-axis
    view, for biplane volumes.
    """

    study: Study
    results: StructureResults
    excluded: Collection[Place] = ()
    settings: Settings | None = None
    second_view: "Analysis | None" = None
    given: Outlines = field(default_factory=dict)

    @property
    def cavities(self) -> Mapping[Place, Result]:
        """The left cavity's result in every image."""
        return self.results[CAVITY]

    @property
    def epicardia(self) -> dict[Place, Outline]:
        """The left epicardium in every image that has one."""
        return self.outlines[EPICARDIUM]

    @cached_property
    def outlines(self) -> dict[Structure, dict[Place, Outline]]:
        """Each structure's outlines that are not empty. An epicardium always holds its cavity, if the slice has one."""
        found = {
            structure: {place: each.outline for place, each in self.results.get(structure, {}).items() if each.area}
            for structure in STRUCTURES
        }
        for place in found[EPICARDIUM].keys() & found[CAVITY].keys():
            found[EPICARDIUM][place] = _enclosing(found[EPICARDIUM][place], found[CAVITY][place])
        return found

    @cached_property
    def counted(self) -> dict[Place, Result]:
        """The cavities that are measured."""
        return {
            place: each for place, each in sorted(self.cavities.items()) if each.area and place not in self.excluded
        }

    @cached_property
    def measures(self) -> Measures:
        """The volumes, mass, strain and the rest."""
        return biplane(self._alone, self.second_view._alone) if self.second_view else self._alone.measures

    @property
    def all_notes(self) -> list[str]:
        """What was noticed in reading the study and in measuring it."""
        return [*self.study.notes, *self.measures.notes]

    @cached_property
    def doubts(self) -> dict[int, list[str]]:
        """The slices of low confidence, with the reasons."""
        return review.doubts(self.results, self.excluded, self._alone.measures)

    @cached_property
    def review_reasons(self) -> list[str]:
        """Why the study needs a reader's eye before its numbers are used. None, for most."""
        own = review.review_reasons(self.study, self.counted, self._alone.measures, self.doubts)
        return own + [f"Second view: {each}" for each in (self.second_view.review_reasons if self.second_view else ())]

    def row(self) -> dict[str, Any]:
        """The study as one row of a table."""
        return as_row(self.measures.scalars(), self.review_reasons)

    @cached_property
    def _alone(self) -> MeasuredView:
        cavities, epicardia, right = (self.outlines[each] for each in STRUCTURES)
        drawn = {phase for (_, phase), result in self.counted.items() if result.status == "keyframe"}
        measures = measure(self.study, cavities, self.excluded, epicardia, drawn, right)
        return MeasuredView(self.study, {place: cavities[place] for place in self.counted}, measures)


def as_row(scalars: Mapping[str, Any], reasons: list[str]) -> dict[str, Any]:
    """A table's row of the measures in `scalars`, after the verdict that the `reasons` for review give."""
    return {"needs_review": bool(reasons), "review_reasons": " ".join(reasons) or None, **scalars}


def analyse(
    study: Study,
    cavities: DrawnContours = None,
    epicardia: DrawnContours = None,
    excluded: Collection[Place] = (),
    config: Config | None = None,
    overrides: Collection[str] = (),
    progress: Progress | None = None,
    *,
    right: DrawnContours = None,
    point: Point | None = None,
) -> Analysis:
    """Follow every structure of `study` through every slice and phase.

    `cavities`, `epicardia` and `right` are a reader's masks or outlines by (slice, phase); an empty one says that the
    structure is not there. Short-axis MR needs none, and an (x, y) `point` in the heart may guide its search. Any other
    study needs a cavity. The `excluded` places are left out of the measures. `config` is by default the preset that
    suits the study, and `overrides` are its key=value changes. `progress` is called with the slices done and their
    total.
    """
    drawn = {
        each: _outlines(study, given) for each, given in zip(STRUCTURES, (cavities, epicardia, right), strict=True)
    }
    _check_places(study, excluded)
    driver = Driver(study)
    settings = load_settings(config or driver.preset(drawn), overrides)
    results: dict[Structure, dict[Place, Result]] = {each: {} for each in STRUCTURES}
    closed = with_ends_closed(drawn, study)
    for level, found in driver.follow(closed, settings, point):
        for structure, own in found.items():
            results[structure] |= {(level, phase): each for phase, each in enumerate(own)}
        if progress:
            progress(level + 1, len(study.slices))
    return Analysis(study, results, frozenset(excluded), settings, given=closed)


def find_ventricle(study: Study, point: Point | None = None, slice: int | None = None) -> dict[Place, np.ndarray]:
    """The left cavity's masks at end-diastole in `study`, by place. `point` is in the heart, on any `slice`."""
    check_slice(study, slice)
    analysis = analyse(study, point=point)
    return {place: each.mask for place, each in analysis.counted.items() if place[1] == analysis.measures.ed_phase}


def track_slice(
    study: Study, slice: int, keyframes: Mapping[int, np.ndarray | Outline], config: Config | None = None
) -> list[Result]:
    """The cavity in every phase of one `slice` of `study`.

    `keyframes` are its masks or outlines by phase; an empty one means no ventricle there. `config` is by default the
    preset that suits the study.
    """
    check_slice(study, slice)
    driver, drawn = Driver(study), {CAVITY: _outlines(study, {(slice, at): each for at, each in keyframes.items()})}
    [(_, found)] = driver.follow(drawn, load_settings(config or driver.preset(drawn)), only=slice)
    return found[CAVITY]


def check_slice(study: Study, level: int | None) -> None:
    """Refuse a slice number, `level`, that `study` does not have."""
    if level is not None and not 0 <= level < len(study.slices):
        raise InputError(f"`slice` {level}: the study has slices 0 to {len(study.slices) - 1}")


def _outlines(study: Study, given: DrawnContours) -> dict[Place, Outline]:
    _check_places(study, given or ())
    return {place: Outline.of(each) for place, each in (given or {}).items()}


def _check_places(study: Study, places: Collection[Place]) -> None:
    for level, phase in places:
        if not (0 <= level < len(study.slices) and 0 <= phase < study.phases):
            size = f"slices 0 to {len(study.slices) - 1} and phases 0 to {study.phases - 1}"
            raise InputError(f"slice {level}, phase {phase}: the study has {size}")


def _enclosing(epicardium: Outline, cavity: Outline) -> Outline:
    window = Window.around(enclosing_box((epicardium.box, cavity.box), pad=3), 0, np.inf)
    own, least = epicardium.level_on(window), cavity.level_on(window)
    return epicardium if (own[least > 0] > 0).all() else Outline(window, redistance(np.maximum(own, least)))
