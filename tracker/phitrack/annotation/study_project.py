"""A project whose frames are a cardiac study."""

from pathlib import Path

import numpy as np

from phitrack.annotation.document import Document
from phitrack.annotation.location import SourceRecord
from phitrack.annotation.project import Project
from phitrack.annotation.study import StudyDocument, StudyPropagator, StudySource, analyse
from phitrack.cardiac import Analysis, Measures, write_results
from phitrack.cardiac.driver import Point
from phitrack.cardiac.structures import Structure
from phitrack.errors import InputError
from phitrack.io import Source


class StudyProject(Project):
    """Frame = slice × phases + phase. Object 1 is the left cavity, 2 its epicardium and 3 the right cavity.

    Any other object is followed round its slice's cycle, and is not measured. The preset `default` stands for `cardiac`
    or `echo`, whichever suits the study.
    """

    phases: int
    _document: StudyDocument
    _propagator_type = StudyPropagator

    def __init__(self, document: Document, record: SourceRecord, source: Source) -> None:
        super().__init__(document, record, source)
        self.study = self._document.study
        self.phases, self.slices = self.study.phases, len(self.study.slices)

    def open_source(self) -> Source:
        """A further reader of the frames."""
        return StudySource(self.study, self.source_path)

    @property
    def structures(self) -> dict[Structure, int]:
        """The id of each structure that the project has."""
        return self._document.structures

    @property
    def finds_heart(self) -> bool:
        """Whether the network follows this study, which is short-axis MR, so that it needs no contour."""
        return self._document.finds_heart

    def find_ventricle(self, frame: int | None = None, point: Point | None = None) -> None:
        """Find the heart, at the (x, y) `point` in `frame` if there is one, and add its structures for `track`."""
        self._document.find_ventricle(frame, point)

    def import_keyframes(self, path: str | Path, id: int | None = None, frame: int | None = None) -> int:
        """As for any project. `path` may also hold contours as `phitrack cardiac` takes them, for `id` in `frame`."""
        counted = self._document.import_contours(Path(path), id, frame)
        return super().import_keyframes(path, id, frame) if counted is None else counted

    def excluded(self) -> np.ndarray:
        """Which slices are left out of the measures, [slice, phase]."""
        return self._document.excluded()

    def exclude_slice(self, slice: int, excluded: bool = True, phase: int | None = None) -> None:
        """Make `slice` `excluded` from the measures, or not, at one `phase` or at all. Its contours are kept."""
        self._document.exclude_slice(slice, excluded, phase)

    def analysis(self) -> Analysis | None:
        """As the contours stand. There is none while the cavity has frames that have never been tracked."""
        return analyse(self._document, self._tracks)

    def measures(self) -> Measures | None:
        """The volumes, ejection fractions and the rest, from the `analysis`."""
        analysis = self.analysis()
        return analysis.measures if analysis and analysis.counted else None

    def write_report(self, out: str | Path, force: bool = False) -> None:
        """Track what is stale, and write what `phitrack cardiac` does into `out`, with `force` over earlier results."""
        self.track()
        if not (analysis := self.analysis()):
            raise InputError(f"{self.path}: there is no cavity to report on")
        write_results(analysis, out, force, [self.source_path, self.path])


Project._study_type = StudyProject
