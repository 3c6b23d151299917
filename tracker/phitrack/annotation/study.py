"""A cardiac study as a project. Its slices lie end to end, and each is tracked round its own cycle."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Event

import numpy as np

from phitrack.annotation import configuration
from phitrack.annotation.database import Database
from phitrack.annotation.dependencies import NONE, Dependencies
from phitrack.annotation.facts import digest
from phitrack.annotation.location import SourceRecord
from phitrack.annotation.project import Project
from phitrack.annotation.propagation import Job
from phitrack.annotation.regions import Region
from phitrack.annotation.tracks import Status
from phitrack.cardiac import Analysis, Measures, find_ventricle, read_contours, track_slice, write_results
from phitrack.cardiac.cycle import preset_for
from phitrack.cardiac.epicardium import track_epicardium
from phitrack.errors import InputError
from phitrack.geometry import Outline
from phitrack.io import ArraySource, Source
from phitrack.io.exchange import TrackedObject
from phitrack.io.exchange.documents import is_annotation_file
from phitrack.io.exchange.manifest import Manifest
from phitrack.io.folders import list_images
from phitrack.io.medical import Study, is_medical, read_study
from phitrack.tracking import Result
from phitrack.tracking import Status as ResultStatus

CAVITY, EPICARDIUM = 1, 2
_NAMES = {CAVITY: "cavity", EPICARDIUM: "epicardium"}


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
    """Frame = slice × phases + phase. Object 1 is the cavity and object 2 the epicardium.

    With the `default` preset, each slice takes `cardiac` or `echo`, whichever suits it.
    """

    phases: int

    def __init__(self, database: Database, record: SourceRecord, source: _Stack) -> None:
        super().__init__(database, record, source)
        self.study, self.phases, self.slices = source.study, source.study.phases, len(source.study.slices)

    @staticmethod
    def _read(path: Path, fps: float | None, series: str | None) -> Source:
        return _Stack(read_study(path, series), path)

    def open_source(self) -> Source:
        return _Stack(self.study, self.source_path)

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

    def find_ventricle(self, frame: int, point: tuple[float, float]) -> None:
        """From one (x, y) point in the cavity, keyframes in every slice that has the ventricle."""
        found = find_ventricle(self.study, point, self._frame(frame) // self.phases)
        with self.edit("Find ventricle", CAVITY, frame):
            self._set_keyframes(CAVITY, found)

    def import_keyframes(self, path: str | Path, id: int | None = None, frame: int | None = None) -> int:
        """Also contours as `phitrack cardiac --init` takes them: named after their DICOM files, or in NIfTI."""
        path = Path(path)
        if Manifest.load(path) or is_annotation_file(path) or (path.is_file() and not is_medical(path)):
            return super().import_keyframes(path, id, frame)
        drawn = read_contours(path, self.study, None if frame is None else frame % self.phases)
        with self.edit("Import"):
            self._set_keyframes(EPICARDIUM if id == EPICARDIUM and not drawn.epicardia else CAVITY, drawn.cavities)
            self._set_keyframes(EPICARDIUM, drawn.epicardia)
        return len(drawn.cavities) + len(drawn.epicardia)

    def measures(self) -> Measures | None:
        """As the contours stand. There are none while a slice has a keyframe but has not yet been tracked."""
        analysis = self._analysis()
        return analysis.measures if analysis and analysis.counted else None

    def write_report(self, out: str | Path, force: bool = False) -> None:
        """What `phitrack cardiac` writes. Stale slices are tracked first."""
        self.track()
        if not (analysis := self._analysis()):
            raise InputError(f"{self.path}: there is no cavity to report on")
        write_results(analysis, out, force)

    def _analysis(self) -> Analysis | None:
        with self._database.lock:
            cavity, excluded = self.timeline(CAVITY), self.excluded()
            if (
                CAVITY not in self.objects
                or (cavity.stale & (cavity.status == Status.UNTRACKED) & ~excluded.ravel()).any()
            ):
                return None
            inner, outer = (
                {frame: self.region(id, frame) for frame in np.flatnonzero(self.timeline(id).area > 0).tolist()}
                for id in (CAVITY, EPICARDIUM)
            )
        cavities = {}
        for frame, outline in ((frame, _outline(region)) for frame, region in inner.items()):
            status: ResultStatus = "keyframe" if cavity.status[frame] == Status.KEYFRAME else "tracked"
            result = Result(self.shape, status, outline, outline, outline, float(cavity.confidence[frame]))
            cavities[divmod(frame, self.phases)] = result
        epicardia = {divmod(frame, self.phases): _outline(region) for frame, region in outer.items() if frame in inner}
        return Analysis(
            self.study, cavities, epicardia, {(level, phase) for level, phase in np.argwhere(excluded).tolist()}
        )

    def _set_keyframes(self, id: int, masks: Mapping[tuple[int, int], np.ndarray]) -> None:
        for (level, phase), mask in masks.items():
            self.set_keyframe(id if id in self.objects else self.add_object(id=id), level * self.phases + phase, mask)

    def _plain_object(self, id: int) -> TrackedObject:
        plain = super()._plain_object(id)
        return replace(plain, name=_NAMES[id], category=_NAMES[id]) if id in _NAMES else plain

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
        level = job.before // self.phases
        for id in job.bases:
            with self._database.lock:
                if stop.is_set() or id not in self._still_wanted(job):
                    continue
                frames = set(range(job.before, job.before + self.phases)) & set(self.keyframes(id))
                frames -= set(np.flatnonzero(self._marked_absent(id)).tolist())
                keyframes = {
                    at - job.before: Outline.from_mask(self.keyframe(id, at).patch.on(self.shape))
                    for at in sorted(frames)
                }
            for frame, result in enumerate(self._track_slice(id, level, keyframes), job.before):
                yield frame, {id: result}

    def _track_slice(self, id: int, level: int, keyframes: dict[int, Outline]) -> list[Result]:
        drawn = {(level, phase): outline for phase, outline in keyframes.items() if not outline.is_empty}
        suited = preset_for(self.study, drawn) if self.preset == "default" else self.preset
        settings = configuration.resolved(suited, self.overrides)
        return (track_slice if id == CAVITY else track_epicardium)(self.study, level, keyframes, settings)


@lru_cache(maxsize=1024)  # A correction changes one slice, and the measures need them all again.
def _outline(region: Region) -> Outline:
    return region.outline(64**2)
