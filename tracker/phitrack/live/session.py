"""The live loop: take the newest picture, track every object in it, and hand the result on."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

from phitrack.errors import InputError
from phitrack.geometry import Box
from phitrack.limits import MAX_OBJECTS
from phitrack.live.backdrops import Backdrop, blurred, composite
from phitrack.live.capture import Capture, Shot
from phitrack.live.feeds import Feed
from phitrack.live.lesson import LESSON_S, Lesson
from phitrack.live.recording import Recording
from phitrack.live.start import Start
from phitrack.live.update import Update
from phitrack.settings import Config, Settings, load_settings
from phitrack.shape import ShapeModel
from phitrack.tracking import MultiTracker, warm_up

T = TypeVar("T")
POLL_S = 0.1  # while no pictures come, requests are still served this often


class LiveSession:
    """One thread iterates `updates`; any other may call the rest meanwhile.

    Whatever is slow (a box's first contour, a new model, encoding) happens on other threads, so pictures keep coming.
    """

    def __init__(
        self,
        feed: Feed,
        model: ShapeModel | None = None,
        config: Config = "webcam",
        boxes: Sequence[Box] = (),
        loop: bool = False,
    ) -> None:
        """`boxes` start objects 1, 2, … on the first picture. With `loop`, a file starts again at its end."""
        self.capture = Capture(feed, loop)
        self.say: Callable[[str], object] = logging.getLogger("phitrack").warning
        self.backdrop: Backdrop | None = None
        self.ready = False  # every kernel is compiled
        self.lesson: Lesson | None = None
        self.recording: Recording | None = None
        self._boxes = dict(enumerate(boxes, 1))
        self.labels: tuple[int, ...] = tuple(self._boxes)
        self._numbers = count(len(boxes) + 1)
        self._settings = load_settings(config)
        self.prior, self.kalman = self._settings.prior.enabled, self._settings.motion.kalman
        self._multi = MultiTracker(model, self._settings)
        self._taught: dict[int, ShapeModel] = {}
        self._requests: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._helper = ThreadPoolExecutor(max_workers=2)
        self._starting: dict[int, Start] = {}
        self._recordings: list[Recording] = []  # also those that are still being completed
        self._stopped = False

    def updates(self, attended: bool = False) -> Generator[Update, None, None]:
        """Until `stop`, or a file's end.

        A source that never gives a picture, an empty box or a failed recording raises `InputError`. If the session
        is `attended`, by someone who can put it right, they go to `say` instead and the session carries on.
        """
        try:
            if self._boxes:
                self._warm_up()
                self.capture.hold(True)  # the boxes belong to a file's first frame
            else:
                self._off_thread(self._warm_up, lambda done: done.result())
            self.capture.start()
            for shot in self._shots(attended):
                if attended and self._boxes:  # each apart, so that a box that finds nothing is only a message
                    wait([self.redraw(label, self._boxes.pop(label)) for label in list(self._boxes)])
                yield self._track(shot)
        finally:
            self.capture.close()
            self.recording = None
            self._helper.shutdown(cancel_futures=True)
            for recording in self._recordings:
                recording.finish(self._taught)
                recording.wait()
            self._check_recordings()

    def stop(self) -> None:
        self._stopped = True

    def add(self, box: Box) -> int:
        """Start tracking what is in the box (x, y, width, height) of the newest picture, and return its label."""
        if (label := next(self._numbers)) > MAX_OBJECTS:
            raise InputError(f"a session can add at most {MAX_OBJECTS} objects; open the source again")
        self.labels += (label,)
        self.redraw(label, box)
        return label

    def redraw(self, label: int, box: Box) -> Future[None]:
        """Start an object afresh from a box, in the background. It keeps its label and its shape model."""
        if (shot := self.capture.latest) is None:
            self.remove(label)
            raise InputError("there is no picture to draw on yet")
        start = Start(self.model_of(label), self._multi.settings, shot, box)
        self._starting[label] = start
        return self._off_thread(start.run, lambda done: self._check_start(label, start, done))

    def remove(self, label: int) -> None:
        self.labels = tuple(other for other in self.labels if other != label)
        self._requests.put(lambda: self._forget(label))

    def teach(self, label: int, seconds: float = LESSON_S) -> None:
        """Watch an object for a while, then track it with a model of the shapes that it took."""
        self.lesson = Lesson(label, seconds)

    def model_of(self, label: int) -> ShapeModel | None:
        """The model that the object was taught, or else the session's."""
        return self._taught.get(label, self._multi.model)

    def record(self, out: Path, force: bool = False, inputs: Sequence[Path | None] = ()) -> None:
        """From the next picture on, write what `phitrack track` writes into `out`. `force` spares the `inputs`."""
        self.stop_recording()
        self.recording = Recording(
            out, self.capture.feed, self._settings, self._multi.model, force, lambda text: self.say(text), inputs
        )
        self._recordings.append(self.recording)

    def stop_recording(self) -> None:
        if recording := self.recording:
            self.recording = None
            self._requests.put(lambda: recording.finish(self._taught))  # after the picture in hand, which it may take

    def _shots(self, attended: bool) -> Iterator[Shot]:
        capture, problem, shape = self.capture, "", None
        while not self._stopped:
            ended, shot = capture.ended, capture.take(POLL_S)
            try:
                while not self._requests.empty():
                    self._requests.get()()
                self._check_recordings()
            except InputError as error:
                if not attended:
                    raise
                self.say(str(error))
            if not shot and (failure := capture.failure) and (ended or not (capture.latest or attended)):
                raise failure
            if problem != (problem := capture.problem):
                self.say(problem or f"{capture.feed.name}: connected")
            if shot:
                if shape not in (None, shot.native_shape):
                    new, kept = (f"{size[1]}x{size[0]}" for size in (shot.native_shape, shot.image.shape))
                    self.say(f"{capture.feed.name}: the resolution has changed to {new}, and is scaled to {kept}")
                shape = shot.native_shape
                yield shot
            elif ended:
                return

    def _track(self, shot: Shot) -> Update:
        for label, start in list(self._starting.items()):
            if tracker := start.offer(shot):
                self._multi.adopt(label, tracker)
                del self._starting[label]
        self._multi.settings = _switched(self._settings, self.prior, self.kalman)
        for running in self._multi.trackers.values():
            running.settings = self._multi.settings
        results = self._multi.step(shot.image, shot.time, self._boxes)
        self._boxes = {}
        if shot.index == 0:
            self.capture.hold(False)
        if (lesson := self.lesson) and lesson.progress < 1:
            if lesson.label in results:
                lesson.watch(results[lesson.label], shot.time)
            if lesson.progress == 1:
                self._off_thread(lesson.model, lambda done: self._learn(lesson, done))
        image, backdrop, recording = shot.image, self.backdrop, self.recording
        if backdrop:
            backdrop = backdrop if results or recording else blurred  # enough to see where to draw the first box
            image = composite(image, (result.visible for result in results.values()), backdrop)
        if recording:
            recording.add(shot.time, image, results)
        return Update(shot, image, results, self.capture.dropped)

    def _check_recordings(self) -> None:
        for recording in self._recordings:
            if recording.failure:
                self._recordings.remove(recording)
                if recording is self.recording:
                    self.stop_recording()
                raise recording.failure

    def _off_thread(self, work: Callable[[], T], then: Callable[[Future[T]], object]) -> Future[T]:
        future = self._helper.submit(work)
        future.add_done_callback(lambda done: self._requests.put(lambda: then(done)))
        return future

    def _warm_up(self) -> None:
        warm_up()
        self.ready = True

    def _check_start(self, label: int, start: Start, done: Future[None]) -> None:
        if done.exception() and self._starting.get(label) is start:
            del self._starting[label]
            if label not in self._multi.trackers:
                self.remove(label)
            done.result()

    def _forget(self, label: int) -> None:
        self._multi.remove(label)
        self._starting.pop(label, None)
        if self.lesson and self.lesson.label == label:
            self.lesson = None

    def _learn(self, lesson: Lesson, built: Future[ShapeModel]) -> None:
        if lesson is self.lesson:
            self.lesson = None
            self._taught[lesson.label] = self._multi.trackers[lesson.label].model = model = built.result()
            self.say(f"Object {lesson.label} is now tracked with its own shape model (modes: {len(model.modes)})")


@cache
def _switched(settings: Settings, prior: bool, kalman: bool) -> Settings:
    """Without a model, the prior is the object's recent shape, so switching the prior off lets go of that too."""
    overrides = [f"prior.enabled={prior}", f"motion.kalman={kalman}"]
    return load_settings(settings, overrides if prior else [*overrides, "prior.recent=0", "prior.leash=0"])
