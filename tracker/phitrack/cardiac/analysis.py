"""A whole study: every slice tracked, its epicardium added, and all of it measured."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from phitrack.cardiac.biplane import MeasuredView, biplane
from phitrack.cardiac.cycle import Region, preset_for, track_slice
from phitrack.cardiac.epicardium import enclosing, track_epicardium
from phitrack.cardiac.finding import pixel_mm
from phitrack.cardiac.gauges import Place
from phitrack.cardiac.measures import measure
from phitrack.cardiac.quality import doubts
from phitrack.cardiac.rays import find_epicardium
from phitrack.cardiac.record import Measures
from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.io.medical import Study
from phitrack.settings import Config, Settings, load_settings
from phitrack.tracking import Result


@dataclass(frozen=True, eq=False)
class Analysis:
    """Contours by (slice, phase), and what follows from them."""

    study: Study
    cavities: Mapping[Place, Result]
    epicardia: Mapping[Place, Outline] = field(default_factory=dict)
    excluded: Collection[Place] = ()
    settings: Settings | None = None
    notes: tuple[str, ...] = ()
    second_view: "Analysis | None" = None  # another long-axis view, for biplane volumes

    def __post_init__(self) -> None:
        """An epicardium is always outside its cavity. At the apex it may have none."""
        cavities = {place: each.outline for place, each in self.cavities.items() if not each.outline.is_empty}
        walls = {
            place: enclosing(wall, cavities[place]) if place in cavities else wall
            for place, wall in self.epicardia.items()
            if not wall.is_empty
        }
        object.__setattr__(self, "epicardia", walls)

    @cached_property
    def counted(self) -> dict[Place, Result]:
        """The cavities that are measured."""
        return {
            place: result
            for place, result in sorted(self.cavities.items())
            if place not in self.excluded and not result.outline.is_empty
        }

    @cached_property
    def measures(self) -> Measures:
        return biplane(self._alone, self.second_view._alone) if self.second_view else self._alone.measures

    @property
    def all_notes(self) -> list[str]:
        return [*self.study.notes, *self.measures.notes, *self.notes]

    @cached_property
    def _alone(self) -> MeasuredView:
        outlines = {place: result.outline for place, result in self.cavities.items()}
        drawn = {phase for (_, phase), result in self.counted.items() if result.status == "keyframe"}
        counted = {place: outlines[place] for place in self.counted}
        return MeasuredView(self.study, counted, measure(self.study, outlines, self.excluded, self.epicardia, drawn))

    @cached_property
    def doubts(self) -> dict[int, list[str]]:
        """The slices of low confidence, with the reasons."""
        return doubts(
            {place: each for place, each in self.cavities.items() if place not in self.excluded}, self.measures
        )


def analyse(
    study: Study,
    cavities: Mapping[Place, Region],
    epicardia: Mapping[Place, Region] | None = None,
    excluded: Collection[Place] = (),
    config: Config | None = None,
    overrides: Collection[str] = (),
    progress: Callable[[int, int], None] | None = None,
) -> Analysis:
    """Track each slice that has a keyframe. Without a `config`, the preset is the one that suits the study."""
    inner, outer = ({place: Outline.of(each) for place, each in given.items()} for given in (cavities, epicardia or {}))
    for level, phase in (*inner, *outer, *excluded):
        if not (0 <= level < len(study.slices) and 0 <= phase < study.phases):
            size = f"slices 0 to {len(study.slices) - 1} and phases 0 to {study.phases - 1}"
            raise InputError(f"slice {level}, phase {phase}: the study has {size}")
    drawn = {place: outline for place, outline in inner.items() if not outline.is_empty}
    if not drawn:
        raise InputError("there is no cavity in the contours")
    preset = preset_for(study, drawn)
    settings = load_settings(config or preset, overrides)
    levels = sorted({level for level, _ in (*drawn, *outer)})
    results: dict[Place, Result] = {}
    walls: dict[Place, Outline] = {}
    found = False
    for done, level in enumerate(levels, 1):
        images, keyframes = study.slices[level].images, _of_slice(inner, level)
        tracked = track_slice(study, level, keyframes, settings)
        results |= {(level, phase): result for phase, result in enumerate(tracked)}
        given = {phase: outline for phase, outline in _of_slice(outer, level).items() if not outline.is_empty}
        if not given and any(at == level for at, _ in drawn) and preset == "cardiac":
            phase = max(keyframes, key=lambda phase: keyframes[phase].area)
            given, found = {phase: find_epicardium(images[phase], keyframes[phase], pixel_mm(study))}, True
        walls |= {(level, at): each.outline for at, each in enumerate(track_epicardium(study, level, given, settings))}
        if progress:
            progress(done, len(levels))
    notes = ("The epicardium was found automatically: check it before relying on mass.",) if found else ()
    return Analysis(study, results, walls, frozenset(excluded), settings, notes)


def _of_slice(outlines: Mapping[Place, Outline], level: int) -> dict[int, Outline]:
    return {phase: outline for (at, phase), outline in outlines.items() if at == level}
