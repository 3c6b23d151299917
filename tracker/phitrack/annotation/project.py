"""A source and its annotations, in one file. A project passes each call on to one of its parts."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import count
from pathlib import Path
from threading import Event
from typing import Any, ClassVar, Self

import numpy as np

from phitrack.annotation import files, review, transfer
from phitrack.annotation.configuration import Overrides
from phitrack.annotation.cuts import Cuts
from phitrack.annotation.document import Document
from phitrack.annotation.drawing import Drawing
from phitrack.annotation.identities import Identities
from phitrack.annotation.location import SourceRecord
from phitrack.annotation.propagation import FrameObserver, Propagator
from phitrack.annotation.review import Assessment, Doubt
from phitrack.annotation.series import ShapeSeries, shape_series
from phitrack.annotation.store import Edit
from phitrack.annotation.tracks import Timeline, Tracks
from phitrack.errors import InputError
from phitrack.export import clip_name, export, format_name, replaceable
from phitrack.geometry import CroppedMask
from phitrack.geometry.cropped import paint
from phitrack.io import Source, open_source
from phitrack.io.exchange import Annotations, TrackedObject
from phitrack.io.opening import source_files
from phitrack.io.regions import Region
from phitrack.progress import Progress
from phitrack.segmentation import Click
from phitrack.settings import Config, Settings
from phitrack.shape import ShapeModel


class Project:
    """Make one with `create` or `open`. Every edit is saved as it is made, and any thread may use it.

    `id` is an object's number, which is its label in masks. Frames count from 0, and a range includes `last`.
    """

    phases: int | None = None
    """A cardiac study's frames are its slices end to end, each with this many phases."""
    _propagator_type = Propagator
    _study_type: ClassVar[type["Project"]]
    """`StudyProject`, which imports this module and so has to name itself here."""

    def __init__(self, document: Document, record: SourceRecord, source: Source) -> None:
        self.path, self.count, self.shape = document.database.path, document.count, document.shape
        self.source, self.source_path, self.fps, self.series = source, Path(record.path), source.fps, record.series
        self._document, self._record, self._tracks = document, record, Tracks(document)
        self._propagator = self._propagator_type(document, self._tracks, self.open_source)
        self._drawing = Drawing(document, self._tracks, lambda frame: self.source[frame].image, not record.study)
        self._identities = Identities(document, self._tracks)
        self._cuts = Cuts(document.database, 0 if record.study else self.count, self.open_source)

    @staticmethod
    def create(
        path: str | Path,
        source: str | Path,
        config: Config = "default",
        overrides: Overrides = (),
        model: ShapeModel | str | Path | None = None,
        fps: float | None = None,
    ) -> "Project":
        """A new project in the file `path`. `config`, `overrides`, `model` and `fps` are as for `track`.

        `source` is anything that `track` reads, a cardiac study, or finished results, which bring their settings.
        """
        return Project.open(path, files.create(Path(path), Path(source), config, overrides, model, fps))

    @staticmethod
    def create_study(
        path: str | Path,
        study: str | Path,
        series: str | None = None,
        config: Config = "default",
        overrides: Overrides = (),
    ) -> "Project":
        """A `StudyProject` in `path` of this `series` of `study`, whatever it shows, with `config` and `overrides`."""
        return Project.open(path, files.create_study(Path(path), Path(study), series, config, overrides))

    @staticmethod
    def create_from_results(
        path: str | Path,
        results: str | Path,
        study: str | Path | None = None,
        series: str | None = None,
        config: Config = "default",
        overrides: Overrides = (),
    ) -> "Project":
        """A `StudyProject` in `path` with the `results` of `phitrack cardiac`, and with `config` and `overrides`.

        Results of release 0.1.0 also need their `study`, and its `series` if it has several.
        """
        given = Path(study) if study else None
        return Project.open(
            path, files.create_from_results(Path(path), Path(results), given, series, config, overrides)
        )

    @staticmethod
    def open(path: str | Path, source: str | Path | None = None, changed: bool = False) -> "Project":
        """The project in the file `path`. `source` says where its source is now, if it cannot find that by itself.

        With `changed`, the frames may differ from those annotated. The keyframes stay, and all else is tracked again.
        """
        document, record, frames = files.open_file(Path(path).absolute(), Path(source) if source else None, changed)
        return (Project._study_type if record.study else Project)(document, record, frames)

    def open_source(self) -> Source:
        """A further reader of the frames, which the caller must close."""
        return open_source(self.source_path, self._record.fps)

    def close(self) -> None:
        """Release the file. Tracking on another thread is cancelled first."""
        self._propagator.close()
        self.source.close()
        self._document.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def edit(self, label: str, id: int | None = None, frame: int | None = None) -> AbstractContextManager[None]:
        """Make the changes within it one step of undo, or after an exception none: `label`, about `id` in `frame`."""
        return self._document.edit(label, id, frame)

    def undo(self) -> Edit | None:
        """Take back the last step, and describe it."""
        return self._document.store.swap(redo=False)

    def redo(self) -> Edit | None:
        """Make the last step that was undone again, and describe it."""
        return self._document.store.swap(redo=True)

    @property
    def next_undo(self) -> str | None:
        """The label of the step that `undo` would take back."""
        return step[1].label if (step := self._document.store.next(redo=False)) else None

    @property
    def next_redo(self) -> str | None:
        """The label of the step that `redo` would make."""
        return step[1].label if (step := self._document.store.next(redo=True)) else None

    @property
    def objects(self) -> dict[int, TrackedObject]:
        """By id."""
        return self._document.objects

    def add_object(
        self, name: str | None = None, category: str | None = None, colour: str | None = None, id: int | None = None
    ) -> int:
        """Add an object with a `name`, a `category` and a `colour` like #ff8000. Its id is `id` if that is free."""
        return self._document.add_object(name, category, colour, id)

    def update_object(
        self, id: int, name: str | None = None, category: str | None = None, colour: str | None = None
    ) -> None:
        """Change the `name`, `category` or `colour` of object `id`."""
        self._document.update_object(id, name, category, colour)

    def remove_object(self, id: int) -> None:
        """Remove object `id` from every frame."""
        self._document.remove_object(id)

    @property
    def exclusive(self) -> bool:
        """Whether a pixel belongs to one object at most. It does unless this is a study, or from release 0.1.0."""
        return self._document.exclusive

    def set_exclusive(self, exclusive: bool) -> None:
        """Make objects `exclusive`, or let them overlap."""
        self._document.set_exclusive(exclusive)

    @property
    def order(self) -> list[int] | None:
        """The ids from front to back. With None, the newest drawing and the smaller tracked outline are in front."""
        return self._document.order

    def set_order(self, ids: Sequence[int] | None) -> None:
        """Make all the `ids`, or None, the `order`."""
        self._document.set_order(ids)

    def is_locked(self, id: int) -> bool:
        """Whether object `id` is locked."""
        return self._document.is_locked(id)

    def lock(self, id: int, locked: bool = True) -> None:
        """While object `id` is `locked`, its outlines cannot be edited, and no other object takes its pixels."""
        self._document.set_locked(id, locked)

    def swap(self, id: int, other: int, frame: int) -> None:
        """Exchange the tracks of objects `id` and `other` from `frame` onward."""
        self._identities.swap(id, other, frame)

    def split(self, id: int, frame: int) -> int:
        """Give the track of object `id` from `frame` onward to a new object, and return its id."""
        return self._identities.split(id, frame)

    def merge(self, id: int, other: int) -> None:
        """Add the outlines of object `other` to those of object `id` in every frame, and remove it."""
        self._identities.merge(id, other)

    def click(self, id: int | None, frame: int, point: Sequence[float], inside: bool = True) -> int:
        """Say that the (x, y) `point` in `frame` is `inside` object `id`, or not, and return the id.

        The first click outlines the object, or redraws a tracked outline, and others refine that. A drawn outline
        changes only near the click. An `id` of None adds an object.
        """
        with self._propagator.paused():
            return self._drawing.click(id, frame, point, inside)

    def prepare_click(self, id: int, frame: int) -> None:
        """Do the slow part of a further `click` on object `id` in `frame` now, while the user is still aiming."""
        with self._propagator.paused():
            self._drawing.prepare(id, frame)

    def clicks(self, id: int, frame: int) -> tuple[Click, ...]:
        """Those that gave the keyframe of object `id` in `frame`, if they were made since the project was opened."""
        return self._drawing.clicked(id, frame).prompt.clicks

    def snap_box(self, id: int | None, frame: int, box: Sequence[float]) -> int:
        """As a first `click` for `id` in `frame`, from a loose `box` (x, y, width, height). It replaces the outline."""
        with self._propagator.paused():
            return self._drawing.box(id, frame, box)

    def refit(self, id: int, frame: int, inside: np.ndarray | None = None, outside: np.ndarray | None = None) -> None:
        """Fit object `id` in `frame` again round strokes `inside` and `outside` it, given as masks. The rest stays."""
        self._drawing.refit(id, frame, inside, outside)

    def paint(self, id: int, frame: int, mask: np.ndarray) -> None:
        """Draw `mask` as object `id` in `frame`. It takes pixels from others, unless they are locked or in front."""
        self._drawing.paint(id, frame, mask)

    def remove_specks(self, id: int, first: int, last: int | None = None) -> None:
        """Drop the small parts of object `id` in frame `first`, or up to `last`. It holds after further tracking."""
        self._drawing.tidy("no specks", id, first, first if last is None else last)

    def fill_holes(self, id: int, first: int, last: int | None = None) -> None:
        """Fill the small holes of object `id` in frame `first`, or up to `last`. It holds after further tracking."""
        self._drawing.tidy("no holes", id, first, first if last is None else last)

    def keyframes(self, id: int) -> list[int]:
        """The frames in which object `id` has a keyframe."""
        return self._document.keyframes(id)

    def set_keyframe(self, id: int, frame: int, mask: np.ndarray | CroppedMask | Region) -> None:
        """Store `mask` for object `id` in `frame`, and change no other. An empty one says that it is absent here."""
        self._document.set_keyframe(id, frame, mask)

    def remove_keyframe(self, id: int, frame: int) -> None:
        """Remove the keyframe of object `id` in `frame`."""
        self._document.remove_keyframe(id, frame)

    def import_keyframes(self, path: str | Path, id: int | None = None, frame: int | None = None) -> int:
        """Add DAVIS, COCO, CVAT, LabelMe or NIfTI labels from `path`, or a mask for `id` in `frame`, and count them."""
        return transfer.import_keyframes(self._document, Path(path), self.source, id, frame or 0)

    def absences(self, id: int) -> list[tuple[int, int]]:
        """The first and last frame of each range in which object `id` is marked absent."""
        return self._document.ranges("absences", id)

    def mark_absent(self, id: int, first: int, last: int) -> None:
        """Hide object `id` from `first` to `last`. Its keyframes there are set aside until it is marked present."""
        with self.edit("Mark absent", id, min(first, last)):
            self._document.mark("absences", id, first, last, True)

    def mark_present(self, id: int, first: int, last: int) -> None:
        """End any absence of object `id` from `first` to `last`."""
        with self.edit("Mark present", id, min(first, last)):
            self._document.mark("absences", id, first, last, False)

    @property
    def preset(self) -> str:
        """The name of the preset."""
        return self._document.configuration.preset

    @property
    def overrides(self) -> dict[str, Any]:
        """The settings that differ from the preset's, by dotted key."""
        return dict(self._document.configuration.overrides)

    @property
    def settings(self) -> Settings:
        """The preset with the overrides."""
        return self._document.settings

    def configure(self, preset: Config | None = None, overrides: Overrides | None = None) -> None:
        """Change the `preset`. `overrides` replace the earlier ones; without them, those are kept."""
        self._document.configure(preset, overrides)

    @property
    def prior(self) -> ShapeModel | None:
        """The given shape model."""
        return self._document.prior

    def set_prior(self, model: ShapeModel | str | Path | None) -> None:
        """Make `model`, or its file, the prior of all objects. The project keeps a copy."""
        self._document.set_prior(model)

    @property
    def layout(self) -> dict[str, Any]:
        """What the editor was showing when it was closed."""
        return json.loads(self._document.database.note("layout") or b"{}")

    def set_layout(self, layout: dict[str, Any]) -> None:
        """Keep `layout`, outside the history."""
        self._document.database.set_note("layout", json.dumps(layout).encode())

    def track(
        self,
        objects: Iterable[int] | None = None,
        cancel: Event | None = None,
        on_frame: FrameObserver | None = None,
        near: int | None = None,
    ) -> int:
        """Track the stale frames of these `objects`, or of all, and return how many results that gave.

        `on_frame(id, frame)` is called as each can be read. After `cancel` is set, what is finished is kept. The frames
        `near` a keyframe get provisional outlines first.
        """
        return self._propagator.track(objects, cancel, on_frame, near)

    def timeline(self, id: int) -> Timeline:
        """The status and measures of object `id` in every frame."""
        return self._tracks.timeline(id)

    def regions(self, frame: int) -> dict[int, Region]:
        """The objects that show in `frame`, by id, from front to back."""
        return self._tracks.regions(frame)

    def region(self, id: int, frame: int) -> Region:
        """What shows of object `id` in `frame`."""
        return self._tracks.region(id, frame)

    def contours(self, id: int, frame: int) -> list[np.ndarray]:
        """Sub-pixel (x, y) points of each part and each hole of object `id` in `frame`."""
        return self.region(id, frame).contours

    def mask(self, id: int, frame: int) -> np.ndarray:
        """The pixels of object `id` in `frame`."""
        return self.region(id, frame).mask.on(self.shape)

    def labels(self, frame: int) -> np.ndarray:
        """Each pixel's object in `frame`; where they overlap, the one in front."""
        return paint(((id, region.mask) for id, region in reversed(self.regions(frame).items())), self.shape)

    def shapes(self, id: int, most: int | None = 400) -> ShapeSeries:
        """The model of object `id`, and its pose and λ in at `most` this many frames, evenly spread, or in all."""
        return shape_series(self.timeline(id), lambda frame: self.region(id, frame), self.prior, most)

    def find_cuts(self, cancel: Event | None = None) -> bool:
        """Look for `cuts` in the frames not yet searched, until `cancel` is set. True if none are left."""
        return self._cuts.scan(cancel)

    @property
    def cuts(self) -> list[int]:
        """The frames at which a new shot begins, as far as `find_cuts` has searched."""
        return self._cuts.known

    def assess(self, id: int) -> Assessment:
        """How likely each frame of object `id` is to be wrong, and why."""
        return Assessment.of(self.timeline(id), self._document.flags("absences", id), self.keyframes(id), self.cuts)

    def review(self, id: int | None = None) -> Iterator[Doubt]:
        """The frames of object `id`, or of all, that need a look: the worst first, each with its reason."""
        return review.doubts({each: self.assess(each) for each in (self.objects if id is None else [id])})

    def suggest(self, id: int | None = None) -> tuple[int, int] | None:
        """The object and the frame that come first in the `review` of object `id`, or of all."""
        return next(((doubt.id, doubt.frame) for doubt in self.review(id)), None)

    def export(
        self,
        format: str,
        out: str | Path,
        force: bool = False,
        images: bool = True,
        frames: slice = np.s_[:],
        progress: Progress | None = None,
        keep_lost: bool = False,
        objects: Collection[int | str] | None = None,
    ) -> Path:
        """Track what is stale, and write `format` into the folder `out`.

        `force`, `images`, `frames`, `progress`, `keep_lost` and `objects` are as for `export_saved`.
        """
        format = format_name(format)
        replaceable(Path(out), force, source_files(self.source_path))
        if not any(map(self.keyframes, self.objects)):
            raise InputError(f"{self.path}: there is nothing to export: no object has a keyframe")
        self.annotations().part(frames, objects)  # A wrong range or object is refused before the wait.
        stale, done = sum(int(self._tracks.stale(id).sum()) for id in self.objects), count(1)
        self.track(on_frame=lambda id, frame: progress and progress(next(done), stale + self.count))
        with self.open_source() as source:
            report = progress and (lambda done, total: progress(stale + done, stale + total))
            return export(self.annotations(source).part(frames, objects), format, out, force, images, report, keep_lost)

    def annotations(self, source: Source | None = None) -> Annotations:
        """The project as it stands, with the pictures of `source`, for the exports."""
        name, frames, tracks = clip_name(self.source_path), range(self.count), self._tracks
        found = name, self.shape, frames, self.count, self.objects, tracks.instances, source, tracks.missing()
        return Annotations(*found, settings=self.settings, prior=self.prior, fps=self.fps)
