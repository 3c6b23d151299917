"""A whole study: every structure followed through every slice, and all of it measured."""

from collections.abc import Callable, Collection, Mapping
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
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, STRUCTURES, Outlines, Place, Results, Structure
from phitrack.errors import InputError
from phitrack.geometry import Outline, Window, enclosing_box, redistance
from phitrack.io.medical import Study
from phitrack.settings import Config, Settings, load_settings
from phitrack.tracking import Result

Region = np.ndarray | Outline
Regions = Mapping[Place, Region] | None


@dataclass(frozen=True, eq=False)
class Analysis:
    """Each structure's results by (slice, phase), and what follows from them."""

    study: Study
    results: Results
    excluded: Collection[Place] = ()
    settings: Settings | None = None
    second_view: "Analysis | None" = None  # another long-axis view, for biplane volumes
    given: Outlines = field(default_factory=dict)  # by a reader

    @property
    def cavities(self) -> Mapping[Place, Result]:
        return self.results[CAVITY]

    @property
    def epicardia(self) -> dict[Place, Outline]:
        return self.outlines[EPICARDIUM]

    @cached_property
    def outlines(self) -> dict[Structure, dict[Place, Outline]]:
        """Those that are not empty. An epicardium always holds its cavity, though at the apex it may have none."""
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
        return biplane(self._alone, self.second_view._alone) if self.second_view else self._alone.measures

    @property
    def all_notes(self) -> list[str]:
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
    return {"needs_review": bool(reasons), "review_reasons": " ".join(reasons) or None, **scalars}


def analyse(
    study: Study,
    cavities: Regions = None,
    epicardia: Regions = None,
    excluded: Collection[Place] = (),
    config: Config | None = None,
    overrides: Collection[str] = (),
    progress: Callable[[int, int], None] | None = None,
    *,
    right: Regions = None,
    point: Point | None = None,
) -> Analysis:
    """Short-axis MR needs no contours, and is guided by those it is given. Any other study needs the cavity's.

    Without a `config`, the preset is the one that suits the study.
    """
    given = dict(zip(STRUCTURES, (cavities, epicardia, right), strict=True))
    drawn = {each: {place: Outline.of(region) for place, region in (given[each] or {}).items()} for each in given}
    for level, phase in (*excluded, *(place for each in drawn.values() for place in each)):
        if not (0 <= level < len(study.slices) and 0 <= phase < study.phases):
            size = f"slices 0 to {len(study.slices) - 1} and phases 0 to {study.phases - 1}"
            raise InputError(f"slice {level}, phase {phase}: the study has {size}")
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
    """The left cavity's masks at end-diastole, by (slice, phase). `point` is in the heart, on any slice."""
    check_slice(study, slice)
    analysis = analyse(study, point=point)
    return {place: each.mask for place, each in analysis.counted.items() if place[1] == analysis.measures.ed_phase}


def track_slice(
    study: Study, slice: int, keyframes: Mapping[int, Region], config: Config | None = None
) -> list[Result]:
    """One slice's cavity in every phase, from its masks or outlines at some. An empty one means no ventricle there."""
    analysis = analyse(study, {(slice, phase): region for phase, region in keyframes.items()}, config=config)
    return [analysis.cavities[slice, phase] for phase in range(study.phases)]


def check_slice(study: Study, level: int | None) -> None:
    if level is not None and not 0 <= level < len(study.slices):
        raise InputError(f"--slice {level}: the study has slices 0 to {len(study.slices) - 1}")


def _enclosing(epicardium: Outline, cavity: Outline) -> Outline:
    window = Window.around(enclosing_box((epicardium.box, cavity.box), pad=3), 0, np.inf)
    own, least = epicardium.level_on(window), cavity.level_on(window)
    return epicardium if (own[least > 0] > 0).all() else Outline(window, redistance(np.maximum(own, least)))
