"""A cardiac study as a project. Its slices lie end to end, and the driver of `phitrack cardiac` follows them."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from phitrack.annotation import configuration
from phitrack.annotation.dependencies import NONE, Dependencies
from phitrack.annotation.facts import digest
from phitrack.annotation.location import SourceRecord
from phitrack.annotation.project import Project
from phitrack.annotation.propagation import Job
from phitrack.annotation.tracks import Status, Timeline
from phitrack.cardiac import Analysis, Measures, read_contours, write_results
from phitrack.cardiac.cycle import follow_by_flow
from phitrack.cardiac.driver import Driver, Point
from phitrack.cardiac.starts import with_ends_closed
from phitrack.cardiac.stored import Stored, is_results
from phitrack.cardiac.structures import CAVITY, EPICARDIUM, RIGHT, STRUCTURES, Outlines, Place, Structure
from phitrack.errors import InputError
from phitrack.geometry import CroppedMask, Outline
from phitrack.io import ArraySource, Source
from phitrack.io.database import Database
from phitrack.io.exchange import TrackedObject
from phitrack.io.exchange.documents import is_annotation_file
from phitrack.io.exchange.manifest import Manifest
from phitrack.io.folders import list_images
from phitrack.io.medical import Study, archive, is_medical, read_study
from phitrack.io.regions import Region
from phitrack.settings import Settings
from phitrack.tracking import Result
from phitrack.tracking import Status as ResultStatus

_STATUSES: dict[int, ResultStatus] = {Status.KEYFRAME: "keyframe", Status.TRACKED: "tracked", Status.LOST: "lost"}


def is_study(path: str | Path) -> bool:
    """Whether this is DICOM or NIfTI of several slices, of one heart cycle, or of ultrasound."""
    if not is_medical(path):
        return False
    study, pictures = read_study(path), len(list_images(Path(path))) if Path(path).is_dir() else 0
    if pictures >= len(study.slices) * study.phases:  # A folder of frames, with a stray DICOM file in it.
        return False
    return len(study.slices) > 1 or study.cyclic or study.modality == "US"


class _Stack(ArraySource):
    def __init__(self, study: Study, path: Path) -> None:
        super().__init__([image for loop in study.slices for image in loop.images], study.slices[0].fps, path=path)
        self.study = study


class StudyProject(Project):
    """Frame = slice × phases + phase. Object 1 is the left cavity, 2 its epicardium and 3 the right cavity.

    Any other object is followed round its slice's cycle, and is not measured. The preset `default` stands for `cardiac`
    or `echo`, whichever suits the study.
    """

    phases: int

    def __init__(self, database: Database, record: SourceRecord, source: _Stack) -> None:
        super().__init__(database, record, source)
        self.study, self.phases, self.slices = source.study, source.study.phases, len(source.study.slices)
        self._driver = Driver(self.study)

    @staticmethod
    def _read(path: Path, fps: float | None, series: str | None) -> Source:
        return _Stack(read_study(path / archive.NAME if is_results(path) else path, series), path)

    def open_source(self) -> Source:
        return _Stack(self.study, self.source_path)

    @property
    def structures(self) -> dict[Structure, int]:
        """The id of each structure that the project has."""
        ids = {CAVITY: CAVITY.label, EPICARDIUM: EPICARDIUM.label, RIGHT: self._heart.get("right", NONE)}
        return {structure: id for structure, id in ids.items() if id in self.objects}

    @property
    def finds_heart(self) -> bool:
        """Whether the network follows this study, which is short-axis MR, so that it needs no contour."""
        return self._driver.uses_network(self._suited)

    def excluded(self) -> np.ndarray:
        """Which slices are left out of the measures, [slice, phase]."""
        frames = np.zeros(self.count, bool)
        frames[json.loads(self._facts.get("excluded") or b"[]")] = True
        return frames.reshape(self.slices, self.phases)

    def exclude_slice(self, slice: int, excluded: bool = True, phase: int | None = None) -> None:
        """At one phase or at all. Its contours are kept."""
        if slice not in range(self.slices) or (phase or 0) not in range(self.phases):
            raise InputError(f"the study has slices 0 to {self.slices - 1} and phases 0 to {self.phases - 1}")
        with self.edit("Exclude slice" if excluded else "Include slice", frame=slice * self.phases + (phase or 0)):
            places = self.excluded()
            places[slice, ... if phase is None else phase] = excluded
            self._facts.put(
                "excluded", 0, 0, json.dumps(np.flatnonzero(places).tolist()).encode() if places.any() else None
            )

    def find_ventricle(self, frame: int | None = None, point: Point | None = None) -> None:
        """Find the heart, at the (x, y) point if there is one, and add its structures. `track` then follows them."""
        self._driver.locate(self._drawn, self._suited, point)
        with self.edit("Find the heart", CAVITY.label, None if frame is None else self._frame(frame)):
            self._add_structures(point)

    def add_object(
        self, name: str | None = None, category: str | None = None, colour: str | None = None, id: int | None = None
    ) -> int:
        """In a project that lacks the right cavity, a new object 3 is that."""
        with self.edit("Add object"):
            id = super().add_object(name, category, colour, id)
            if id == RIGHT.label and RIGHT not in self.structures:
                self._note(right=id)
                self.update_object(id, name or RIGHT.name, category or RIGHT.name)
        return id

    def set_keyframe(self, id: int, frame: int, mask: np.ndarray | CroppedMask) -> None:
        """In short-axis MR, the first contour of a structure also brings in the others, and every other slice."""
        with self.edit("Set keyframe", id, frame):
            super().set_keyframe(id, frame, mask)
            if "point" not in self._heart and id in self.structures.values() and self.keyframe(id, frame):
                self._start_from_contours()

    def import_keyframes(self, path: str | Path, id: int | None = None, frame: int | None = None) -> int:
        """Also contours as `phitrack cardiac --init` takes them: named after their DICOM files, or in NIfTI."""
        path = Path(path)
        if Manifest.load(path) or is_annotation_file(path) or (path.is_file() and not is_medical(path)):
            return super().import_keyframes(path, id, frame)
        found = read_contours(path, self.study, None if frame is None else frame % self.phases)
        masks = found.by_structure
        if not found.epicardia:  # Plain masks are of the structure in hand.
            masks = {next((each for each, own in self.structures.items() if own == id), CAVITY): found.cavities}
        drawn = {each: {place: Outline.from_mask(mask) for place, mask in masks[each].items()} for each in masks}
        with self.edit("Import"):
            for structure, outlines in with_ends_closed(drawn, self.study).items():
                self._set_keyframes(structure, outlines)
            self._start_from_contours()
        return sum(map(len, masks.values()))

    def timeline(self, id: int) -> Timeline:
        timeline = super().timeline(id)
        if self._is_found(id):  # The driver loses nothing: it decides that a slice is beyond the ventricle.
            timeline.status[timeline.status == Status.LOST] = Status.ABSENT
        return timeline

    def analysis(self) -> Analysis | None:
        """As the contours stand. There is none while the cavity has frames that have never been tracked."""
        with self._database.lock:
            ids, excluded, settings, drawn = self.structures, self.excluded(), self._suited, self._drawn
            if CAVITY not in ids:
                return None
            timelines = {structure: self.timeline(id) for structure, id in ids.items()}
            if (timelines[CAVITY].stale & (timelines[CAVITY].status == Status.UNTRACKED) & ~excluded.ravel()).any():
                return None
            regions = {each: [self.region(id, frame) for frame in range(self.count)] for each, id in ids.items()}
        results: dict[Structure, dict[Place, Result]] = {structure: {} for structure in ids}
        for structure, timeline in timelines.items():
            for frame, confidence in enumerate(np.nan_to_num(timeline.confidence, nan=1).tolist()):
                place, status = divmod(frame, self.phases), _STATUSES.get(timeline.status[frame], "absent")
                outline = drawn[structure].get(place) or _traced(regions[structure][frame])
                results[structure][place] = Result(self.shape, status, outline, outline, outline, confidence)
        left_out = {(level, phase) for level, phase in np.argwhere(excluded).tolist()}
        return Analysis(self.study, results, left_out, settings, given=drawn)

    def measures(self) -> Measures | None:
        analysis = self.analysis()
        return analysis.measures if analysis and analysis.counted else None

    def write_report(self, out: str | Path, force: bool = False) -> None:
        """What `phitrack cardiac` writes. Stale slices are tracked first."""
        self.track()
        if not (analysis := self.analysis()):
            raise InputError(f"{self.path}: there is no cavity to report on")
        write_results(analysis, out, force, [self.source_path, self.path])

    def _adopt_results(self, stored: Stored) -> None:
        """The reader's contours become keyframes, and the others results that are up to date."""
        for structure, outlines in stored.given.items():
            self._set_keyframes(structure, outlines)
        for structure in (each for each, own in stored.results.items() if any(r.area for r in own.values())):
            self._id_of(structure)
        if self.finds_heart:
            self._add_structures(None)
        for level, phase in stored.excluded:
            self.exclude_slice(level, phase=phase)
        for structure, id in self.structures.items():
            for frame, basis in enumerate(self._dependencies(id).basis.tolist()):
                result = stored.results[structure].get(divmod(frame, self.phases)) or Result(self.shape, "absent")
                if basis:
                    self._results.add(
                        id, frame, basis, Region.of_outline(result.outline, self.shape), result.confidence, 0
                    )
        self._results.save()

    @property
    def _heart(self) -> dict[str, Any]:
        """The id of the `right` cavity and, once the heart is found, the `point` that it was found from, or None."""
        return self._current("heart", lambda: json.loads(self._facts.get("heart") or b"{}"))

    def _note(self, **facts: Any) -> None:
        self._facts.put("heart", 0, 0, json.dumps(self._heart | facts, sort_keys=True).encode())
        self._derived.clear()

    def _start_from_contours(self) -> None:
        if "point" not in self._heart and self.finds_heart:
            self._add_structures(None)

    def _add_structures(self, point: Point | None) -> None:
        for structure in STRUCTURES:
            self._id_of(structure)
        self._note(point=point and [float(each) for each in point])

    def _id_of(self, structure: Structure) -> int:
        """The structure's object, which is added if need be."""
        if structure not in self.structures:
            id = super().add_object(structure.name, structure.name, id=structure.label)
            if structure == RIGHT:
                self._note(right=id)
        return self.structures[structure]

    def _set_keyframes(self, structure: Structure, outlines: Mapping[Place, Outline]) -> None:
        for (level, phase), outline in outlines.items():
            super().set_keyframe(self._id_of(structure), level * self.phases + phase, outline.mask(self.shape))

    def _plain_object(self, id: int) -> TrackedObject:
        plain, names = super()._plain_object(id), {each.label: each.name for each in (CAVITY, EPICARDIUM)}
        return replace(plain, name=names[id], category=names[id]) if id in names else plain

    def _outlines(self, id: int) -> dict[Place, Outline]:
        """An object's keyframes. Where it is marked absent, they are empty."""
        regions = {frame: self.keyframe(id, frame) for frame in self.keyframes(id)}
        regions |= dict.fromkeys(np.flatnonzero(self._marked_absent(id)).tolist(), Region())
        return {divmod(frame, self.phases): _as_drawn(region, self.shape) for frame, region in regions.items()}

    @property
    def _drawn(self) -> Outlines:
        return self._current("drawn", lambda: {each: self._outlines(id) for each, id in self.structures.items()})

    @property
    def _suited(self) -> Settings:
        def resolve() -> Settings:
            preset = self._driver.preset(self._drawn) if self.preset == "default" else self.preset
            return configuration.resolved(preset, self.overrides)

        return self._current("suited", resolve)

    def _is_found(self, id: int) -> bool:
        return "point" in self._heart and id in self.structures.values() and self.finds_heart

    def _dependencies(self, id: int) -> Dependencies:
        """Base and apex are decided from the whole stack, so a found structure depends on all the keyframes."""
        plain = super()._dependencies(id)
        if not self._is_found(id):
            return plain

        def derive() -> Dependencies:
            own = [
                self._facts.digests(kind, each)
                for each in self.structures.values()
                for kind in ("keyframe", "absences")
            ]
            facts = [*own, *map(self._facts.digests, ("settings", "heart"))]
            basis = (digest(repr([sorted(each.items()) for each in facts]).encode()) | 1) * ~(
                plain.keyframe | plain.absent
            )
            return replace(plain, before=np.full(self.count, NONE), basis=basis)

        return self._current(("whole stack", id), derive)

    def _depend(self, keyframes: Mapping[int, int], marked_absent: np.ndarray, settings: int) -> Dependencies:
        """A slice's frames depend on all of its keyframes, and on no others. `before` is its first frame."""
        plain = Dependencies.of(keyframes, marked_absent, settings)
        keyed, bases = np.isin(np.arange(self.count), list(keyframes)), np.zeros(self.slices, np.int64)
        for level in set(np.flatnonzero(plain.keyframe) // self.phases):
            own = sorted(
                item for item in keyframes.items() if item[0] // self.phases == level and not marked_absent[item[0]]
            )
            bases[level] = digest(repr((settings, own)).encode()) | 1
        absent, starts = marked_absent | (keyed & ~plain.keyframe), np.arange(self.count) // self.phases * self.phases
        basis = bases.repeat(self.phases) * ~(keyed | absent)
        return Dependencies(plain.keyframe, absent, starts, np.full(self.count, NONE), basis)

    def _follow(self, job: Job, source: Source, stop: Event) -> Iterator[tuple[int, dict[int, Result]]]:
        with self._database.lock:
            if self._still_wanted(job) != list(job.bases):
                return
            structures = {id: structure for structure, id in self.structures.items() if id in job.bases}
            drawn, settings, point = self._drawn, self._suited, self._heart.get("point")
            own = {id: self._outlines(id) for id in job.bases}
        if job.before != NONE:
            level = job.before // self.phases
            for id, outlines in own.items():
                keyframes = {phase: outline for (at, phase), outline in outlines.items() if at == level}
                results = (
                    [] if stop.is_set() else follow_by_flow(self.study, level, structures.get(id), keyframes, settings)
                )
                yield from ((frame, {id: result}) for frame, result in enumerate(results, job.before))
            return
        for level, found in self._driver.follow(drawn, settings, point and tuple(point)):
            for phase in range(self.phases):
                yield level * self.phases + phase, {id: found[each][phase] for id, each in structures.items()}
            if stop.is_set():
                return


@lru_cache(maxsize=4096)  # The driver knows an unchanged keyframe by its identity.
def _as_drawn(region: Region, shape: tuple[int, int]) -> Outline:
    return Outline.from_mask(region.mask.on(shape))


@lru_cache(maxsize=4096)  # A correction changes one slice, and the measures need them all again.
def _traced(region: Region) -> Outline:
    return region.outline(64**2)
