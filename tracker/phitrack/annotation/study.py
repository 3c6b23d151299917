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
from phitrack.annotation.document import Document
from phitrack.annotation.propagation import Propagator, Stretch
from phitrack.annotation.results import Finding
from phitrack.annotation.store import digest
from phitrack.annotation.tracks import Status, Tracks
from phitrack.cardiac import Analysis, read_contours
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
from phitrack.tracking import Result, ResultStatus
from phitrack.tracking.schedule import Schedule

_STATUSES: dict[int, ResultStatus] = {Status.KEYFRAME: "keyframe", Status.TRACKED: "tracked", Status.LOST: "lost"}


def is_study(path: str | Path) -> bool:
    """Whether `path` is DICOM or NIfTI of several slices, of one heart cycle, or of ultrasound."""
    if not is_medical(path):
        return False
    study, pictures = read_study(path), len(list_images(Path(path))) if Path(path).is_dir() else 0
    if pictures >= len(study.slices) * study.phases:  # A folder of frames, with a stray DICOM file in it.
        return False
    return len(study.slices) > 1 or study.cyclic or study.modality == "US"


class StudySource(ArraySource):
    """The slices of a `study`, which was read from `path`, end to end."""

    def __init__(self, study: Study, path: Path) -> None:
        super().__init__([image for loop in study.slices for image in loop.images], study.slices[0].fps, path=path)
        self.study = study

    @classmethod
    def read(cls, path: Path, series: str | None) -> "StudySource":
        """This `series` of the study, or of the results, at `path`."""
        return cls(read_study(path / archive.NAME if is_results(path) else path, series), path)


class StudyDocument(Document):
    """The edits in a `database` of this `study`. `StudyProject` documents the calls that it passes on."""

    def __init__(self, database: Database, study: Study) -> None:
        self.study, self.phases, self.slices, self.driver = study, study.phases, len(study.slices), Driver(study)
        super().__init__(database, self.slices * self.phases, study.slices[0].images[0].shape[:2])

    @property
    def structures(self) -> dict[Structure, int]:
        """The id of each structure that the project has."""
        ids = {CAVITY: CAVITY.label, EPICARDIUM: EPICARDIUM.label, RIGHT: self.heart.get("right", NONE)}
        return {structure: id for structure, id in ids.items() if id in self.objects}

    @property
    def finds_heart(self) -> bool:
        """Whether the network follows this study, which is short-axis MR, so that it needs no contour."""
        return self.driver.uses_network(self.suited)

    def excluded(self) -> np.ndarray:
        """Which slices are left out of the measures, [slice, phase]."""
        frames = np.zeros(self.count, bool)
        frames[json.loads(self.store.get("excluded") or b"[]")] = True
        return frames.reshape(self.slices, self.phases)

    def exclude_slice(self, slice: int, excluded: bool = True, phase: int | None = None) -> None:
        """Make `slice` `excluded`, or not, at one `phase` or at all."""
        if slice not in range(self.slices) or (phase or 0) not in range(self.phases):
            raise InputError(f"the study has slices 0 to {self.slices - 1} and phases 0 to {self.phases - 1}")
        with self.edit("Exclude slice" if excluded else "Include slice", frame=slice * self.phases + (phase or 0)):
            places = self.excluded()
            places[slice, ... if phase is None else phase] = excluded
            self.store.put(
                "excluded", 0, 0, json.dumps(np.flatnonzero(places).tolist()).encode() if places.any() else None
            )

    def find_ventricle(self, frame: int | None = None, point: Point | None = None) -> None:
        """Find the heart, at the (x, y) `point` in `frame` if there is one, and add its structures."""
        self.driver.locate(self.drawn, self.suited, point)
        with self.edit("Find the heart", CAVITY.label, None if frame is None else self.frame(frame)):
            self._add_structures(point)

    def add_object(
        self, name: str | None = None, category: str | None = None, colour: str | None = None, id: int | None = None
    ) -> int:
        """Add `id` with this `name`, `category` and `colour`. If the right cavity is lacking, object 3 is that."""
        with self.edit("Add object"):
            id = super().add_object(name, category, colour, id)
            if id == RIGHT.label and RIGHT not in self.structures:
                self._note("right", id)
                self.update_object(id, name or RIGHT.name, category or RIGHT.name)
        return id

    def set_keyframe(self, id: int, frame: int, mask: np.ndarray | CroppedMask | Region) -> None:
        """In short-axis MR, a first `mask` of a structure `id` in any `frame` brings in all structures and slices."""
        with self.edit("Set keyframe", id, frame):
            super().set_keyframe(id, frame, mask)
            if "point" not in self.heart and id in self.structures.values() and self.keyframe(id, frame):
                self._start_from_contours()

    def import_contours(self, path: Path, id: int | None, frame: int | None) -> int | None:
        """Add the contours at `path`, for `id` at the phase of `frame`, and count them. None for other annotations."""
        if Manifest.load(path) or is_annotation_file(path) or (path.is_file() and not is_medical(path)):
            return None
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

    def adopt(self, stored: Stored) -> None:
        """The reader's contours in `stored` become keyframes, and the others results that are up to date."""
        for structure, outlines in stored.given.items():
            self._set_keyframes(structure, outlines)
        for structure in (each for each, own in stored.results.items() if any(r.area for r in own.values())):
            self._id_of(structure)
        if self.finds_heart:
            self._add_structures(None)
        for level, phase in stored.excluded:
            self.exclude_slice(level, phase=phase)
        for structure, id in self.structures.items():
            for frame, basis in enumerate(self.dependencies(id).basis.tolist()):
                result = stored.results[structure].get(divmod(frame, self.phases)) or Result(self.shape, "absent")
                if basis:
                    self.results.add(id, frame, basis, Finding.of(result))
        self.results.save()

    @property
    def heart(self) -> dict[str, Any]:
        """The id of the `right` cavity and, once the heart is found, the `point` that it was found from, or None."""
        return self.store.cached("heart", lambda: json.loads(self.store.get("heart") or b"{}"))

    def _note(self, name: str, value: object) -> None:
        self.store.put("heart", 0, 0, json.dumps(self.heart | {name: value}, sort_keys=True).encode())

    def _start_from_contours(self) -> None:
        if "point" not in self.heart and self.finds_heart:
            self._add_structures(None)

    def _add_structures(self, point: Point | None) -> None:
        for structure in STRUCTURES:
            self._id_of(structure)
        self._note("point", point and [float(each) for each in point])

    def _id_of(self, structure: Structure) -> int:
        """The structure's object, which is added if need be."""
        if structure not in self.structures:
            id = super().add_object(structure.name, structure.name, id=structure.label)
            if structure == RIGHT:
                self._note("right", id)
        return self.structures[structure]

    def _set_keyframes(self, structure: Structure, outlines: Mapping[Place, Outline]) -> None:
        for (level, phase), outline in outlines.items():
            super().set_keyframe(self._id_of(structure), level * self.phases + phase, outline.mask(self.shape))

    def _plain_object(self, id: int) -> TrackedObject:
        plain, names = super()._plain_object(id), {each.label: each.name for each in (CAVITY, EPICARDIUM)}
        return replace(plain, name=names[id], category=names[id]) if id in names else plain

    def outlines(self, id: int) -> dict[Place, Outline]:
        """The keyframes of object `id`. Where it is marked absent, they are empty."""
        regions = {frame: self.keyframe(id, frame) for frame in self.keyframes(id)}
        regions |= dict.fromkeys(np.flatnonzero(self.flags("absences", id)).tolist(), Region())
        return {divmod(frame, self.phases): _as_drawn(region, self.shape) for frame, region in regions.items()}

    @property
    def drawn(self) -> Outlines:
        """The keyframes of each structure."""
        return self.store.cached("drawn", lambda: {each: self.outlines(id) for each, id in self.structures.items()})

    @property
    def suited(self) -> Settings:
        """The settings, with `default` replaced by the preset that suits the study."""

        def resolve() -> Settings:
            preset, overrides, _ = self.configuration
            return configuration.resolved(self.driver.preset(self.drawn) if preset == "default" else preset, overrides)

        return self.store.cached("suited", resolve)

    def _is_found(self, id: int) -> bool:
        return "point" in self.heart and id in self.structures.values() and self.finds_heart

    def _plan(self, id: int, seed: int) -> Dependencies:
        """A slice's frames depend on all of its keyframes, and on no others. `before` is its first frame."""
        plain, nowhere = super()._plan(id, seed), np.full(self.count, NONE)
        absent = self.flags("absences", id) | ((plain.digests != 0) & ~plain.keyframe)
        plain = replace(plain, schedule=Schedule({}, 0, None), absent=absent, after=nowhere)
        if self._is_found(id):
            # Base and apex are decided from the whole stack. The driver loses nothing: a slice is beyond the ventricle.
            own = [(kind, each) for each in self.structures.values() for kind in ("keyframe", "absences")]
            facts = [sorted(self.store.digests(*key).items()) for key in (*own, ("settings", 0), ("heart", 0))]
            basis = (digest(repr(facts).encode()) ^ self.store.digests("identity", id).get(0, 0) | 1) * ~(
                plain.keyframe | absent
            )
            return replace(plain, before=nowhere, basis=basis, can_be_lost=False)
        bases, starts = np.zeros(self.slices, np.int64), np.arange(self.count) // self.phases * self.phases
        for level in set(np.flatnonzero(plain.keyframe) // self.phases):
            frames = np.flatnonzero((plain.digests != 0) & (starts == level * self.phases)).tolist()
            bases[level] = digest(repr((seed, [(at, int(plain.digests[at])) for at in frames])).encode()) | 1
        return replace(plain, before=starts, basis=bases.repeat(self.phases) * ~(plain.keyframe | absent))


class StudyPropagator(Propagator):
    """Follows a study with the driver of `phitrack cardiac`."""

    _document: StudyDocument

    def _follow(self, stretch: Stretch, source: Source, stop: Event) -> Iterator[tuple[int, dict[int, Result]]]:
        document = self._document
        with document.lock:
            if self._still_wanted(stretch) != list(stretch.bases):
                return
            structures = {id: structure for structure, id in document.structures.items() if id in stretch.bases}
            drawn, settings, point = document.drawn, document.suited, document.heart.get("point")
            own = {id: document.outlines(id) for id in stretch.bases}
        if stretch.before != NONE:
            level = stretch.before // document.phases
            for id, outlines in own.items():
                keyframes = {phase: outline for (at, phase), outline in outlines.items() if at == level}
                results = (
                    []
                    if stop.is_set()
                    else follow_by_flow(document.study, level, structures.get(id), keyframes, settings)
                )
                yield from ((frame, {id: result}) for frame, result in enumerate(results, stretch.before))
            return
        for level, found in document.driver.follow(drawn, settings, point and tuple(point)):
            for phase in range(document.phases):
                yield level * document.phases + phase, {id: found[each][phase] for id, each in structures.items()}
            if stop.is_set():
                return


def analyse(document: StudyDocument, tracks: Tracks) -> Analysis | None:
    """Of `document`, as `tracks` reads its contours. None while the cavity has frames never tracked."""
    with document.lock:
        ids, excluded, settings, drawn = document.structures, document.excluded(), document.suited, document.drawn
        if CAVITY not in ids:
            return None
        timelines = {structure: tracks.timeline(id) for structure, id in ids.items()}
        if (timelines[CAVITY].stale & (timelines[CAVITY].status == Status.UNTRACKED) & ~excluded.ravel()).any():
            return None
        regions = {each: [tracks.region(id, frame) for frame in range(document.count)] for each, id in ids.items()}
    results: dict[Structure, dict[Place, Result]] = {structure: {} for structure in ids}
    for structure, timeline in timelines.items():
        for frame, confidence in enumerate(np.nan_to_num(timeline.confidence, nan=1).tolist()):
            place, status = divmod(frame, document.phases), _STATUSES.get(timeline.status[frame], "absent")
            outline = drawn[structure].get(place) or _traced(regions[structure][frame])
            results[structure][place] = Result(document.shape, status, outline, outline, outline, confidence)
    left_out = {(level, phase) for level, phase in np.argwhere(excluded).tolist()}
    return Analysis(document.study, results, left_out, settings, given=drawn)


@lru_cache(maxsize=4096)  # The driver knows an unchanged keyframe by its identity.
def _as_drawn(region: Region, shape: tuple[int, int]) -> Outline:
    return Outline.from_mask(region.mask.on(shape))


@lru_cache(maxsize=4096)  # A correction changes one slice, and the measures need them all again.
def _traced(region: Region) -> Outline:
    return region.outline(64**2)
