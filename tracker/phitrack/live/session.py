"""The live loop: take the newest picture, track every object in it, and hand the result on."""

import logging
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar

import cv2

from phitrack.errors import InputError
from phitrack.limits import MAX_OBJECTS
from phitrack.live.backdrops import Backdrop, blurred, composite
from phitrack.live.capture import Capture, LivePicture
from phitrack.live.catch_up import CatchUp
from phitrack.live.collector import TEACHING_S, ShapeCollector
from phitrack.live.feeds import Feed
from phitrack.live.loading import Loader
from phitrack.live.recording import Recording
from phitrack.live.trackers import LiveTrackers
from phitrack.live.update import Update
from phitrack.networks import limit_threads
from phitrack.pipeline.overlap import limit_thread_pools
from phitrack.segmentation import Prompt, Segmenter
from phitrack.settings import Config, Settings, load_settings
from phitrack.shape import ShapeModel
from phitrack.tracking import Tracker

T = TypeVar("T")
POLL_S = 0.1  # while no pictures come, requests are still served this often


class LiveSession:
    """Tracks objects in the pictures of a `feed`, with a shape `model` if one is given, and the settings `config`.

    `boxes` start objects 1, 2, … on the first picture: each is a box (x, y, width, height), a point (x, y) or a
    `Prompt`. With `loop`, a file starts again at its end.
    One thread iterates `updates`; any other may call the rest meanwhile. Whatever is slow (the network, a new model,
    encoding) happens on other threads, so pictures keep coming.
    """

    def __init__(
        self,
        feed: Feed,
        model: ShapeModel | None = None,
        config: Config = "webcam",
        boxes: Sequence[Sequence[float] | Prompt] = (),
        loop: bool = False,
    ) -> None:
        self.capture = Capture(feed, loop)
        self.say: Callable[[str], object] = logging.getLogger("phitrack").warning
        self.backdrop: Backdrop | None = None
        self.collector: ShapeCollector | None = None
        self.recording: Recording | None = None
        self._prompts = {label: _prompt(each) for label, each in enumerate(boxes, 1)}
        self.labels: tuple[int, ...] = tuple(self._prompts)
        self._numbers = count(len(boxes) + 1)
        self._settings = load_settings(config)
        self.loader = Loader(self._settings)
        self.prior, self.kalman = self._settings.prior.enabled, self._settings.motion.kalman
        # The network leaves one core to the frame loop.
        self._helper = ThreadPoolExecutor(2, "phitrack-live", limit_threads, (cv2.getNumberOfCPUs() - 1,))
        self._trackers = LiveTrackers(model, self._settings, self._helper)
        self._taught: dict[int, ShapeModel] = {}
        self._requests: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._starting: dict[int, CatchUp] = {}
        self._recordings: list[Recording] = []  # also those that are still being completed
        self._stopped = threading.Event()

    @property
    def ready(self) -> bool:
        """Whether an object that is added now starts without delay."""
        return self.loader.ready

    def updates(self, attended: bool = False) -> Generator[Update, None, None]:
        """An update for each tracked picture, until `stop` or a file's end.

        A source that never gives a picture, an empty box or a failed recording raises `InputError`. If the session
        is `attended`, by someone who can put it right, they go to `say` instead and the session carries on.
        """
        try:
            with limit_thread_pools():
                loading = self._helper.submit(self.loader.run, self._stopped, clicks=not self._prompts)
                if self._prompts:
                    loading.result()
                    self.capture.hold(True)  # the prompts belong to a file's first frame
                self.capture.start()
                for picture in self._pictures(attended, loading):
                    if attended and self._prompts:  # each apart, so that one that finds nothing is only a message
                        wait([self.redraw(label, self._prompts.pop(label)) for label in list(self._prompts)])
                    yield self._track(picture)
        finally:
            self.stop()
            self.capture.close()
            self.recording = None
            self._helper.shutdown(cancel_futures=True)
            for recording in self._recordings:
                recording.finish(self._taught, self.loader.uses_network)
                recording.wait()
            self._check_recordings()

    def stop(self) -> None:
        """End `updates` after the picture in hand."""
        self._stopped.set()

    def add(self, box: Sequence[float] | Prompt) -> int:
        """Start an object in the newest picture, and return its label. `box` is as one of the session's `boxes`."""
        if (label := next(self._numbers)) > MAX_OBJECTS:
            raise InputError(f"a session can add at most {MAX_OBJECTS} objects; open the source again")
        self.labels += (label,)
        self.redraw(label, box)
        return label

    def redraw(self, label: int, box: Sequence[float] | Prompt) -> Future[None]:
        """Start the object `label` afresh from `box`, as for `add`, in the background. It keeps its shape model."""
        if (picture := self.capture.latest) is None:
            self.remove(label)
            raise InputError("there is no picture to draw on yet")
        model, settings = self.model_of(label), self._trackers.settings

        def start() -> Tracker:
            (outline,) = Segmenter(picture.image, model, settings).outline_each([_prompt(box)])
            tracker = Tracker(model, settings)
            tracker.start(picture.image, outline, picture.time)
            return tracker

        self._starting[label] = catch_up = CatchUp(picture)
        return self._off_thread(lambda: catch_up.run(start), lambda done: self._check_start(label, catch_up, done))

    def remove(self, label: int) -> None:
        """Stop tracking the object `label`."""
        self.labels = tuple(other for other in self.labels if other != label)
        self._requests.put(lambda: self._forget(label))

    def teach(self, label: int, seconds: float = TEACHING_S) -> None:
        """Watch the object `label` for so many `seconds`, then track it with a model of the shapes that it took."""
        self.collector = ShapeCollector(label, seconds)

    def model_of(self, label: int) -> ShapeModel | None:
        """The model that the object `label` was taught, or else the session's."""
        return self._taught.get(label, self._trackers.model)

    def record(self, out: Path, force: bool = False, inputs: Sequence[Path | None] = ()) -> None:
        """From the next picture on, write what `phitrack track` writes into `out`. `force` spares the `inputs`."""
        self.stop_recording()
        self.recording = Recording(
            out, self.capture.feed, self._settings, self._trackers.model, force, lambda text: self.say(text), inputs
        )
        self._recordings.append(self.recording)

    def stop_recording(self) -> None:
        """End the recording, if there is one. It is completed in the background."""
        if recording := self.recording:
            self.recording = None
            self._requests.put(
                lambda: recording.finish(self._taught, self.loader.uses_network)
            )  # after the picture in hand, which it may take

    def _pictures(self, attended: bool, loading: Future[None]) -> Iterator[LivePicture]:
        capture, problem, shape = self.capture, "", None
        while not self._stopped.is_set():
            if loading.done():
                loading.result()
            ended, picture = capture.ended, capture.take(POLL_S)
            try:
                while not self._requests.empty():
                    self._requests.get()()
                self._check_recordings()
            except InputError as error:
                if not attended:
                    raise
                self.say(str(error))
            if not picture and (failure := capture.failure) and (ended or not (capture.latest or attended)):
                raise failure
            if problem != (problem := capture.problem):
                self.say(problem or f"{capture.feed.name}: connected")
            if picture:
                if shape not in (None, picture.native_shape):
                    new, kept = (f"{size[1]}x{size[0]}" for size in (picture.native_shape, picture.image.shape))
                    self.say(f"{capture.feed.name}: the resolution has changed to {new}, and is scaled to {kept}")
                shape = picture.native_shape
                yield picture
            elif ended:
                return

    def _track(self, picture: LivePicture) -> Update:
        for label, catch_up in list(self._starting.items()):
            if tracker := catch_up.offer(picture):
                self._trackers.adopt(label, tracker, catch_up)
                del self._starting[label]
        self._trackers.settings = _switched(self._settings, self.prior, self.kalman)
        prompts, self._prompts = self._prompts, {}
        results = self._trackers.start(picture, prompts) if prompts else self._trackers.step(picture)
        if picture.index == 0:
            self.capture.hold(False)
        if (collector := self.collector) and collector.progress < 1:
            if collector.label in results:
                collector.watch(results[collector.label], picture.time)
            if collector.progress == 1:
                self._off_thread(collector.model, lambda done: self._learn(collector, done))
        image, backdrop, recording = picture.image, self.backdrop, self.recording
        if backdrop:
            backdrop = backdrop if results or recording else blurred  # enough to see where to draw the first box
            image = composite(image, (result.visible for result in results.values()), backdrop)
        if recording:
            recording.add(picture.time, image, results)
        return Update(picture, image, results, self.capture.dropped)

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

    def _check_start(self, label: int, start: CatchUp, done: Future[None]) -> None:
        if done.exception() and self._starting.get(label) is start:
            del self._starting[label]
            if not self._trackers.get(label):
                self.remove(label)
            done.result()

    def _forget(self, label: int) -> None:
        self._trackers.remove(label)
        self._starting.pop(label, None)
        if self.collector and self.collector.label == label:
            self.collector = None

    def _learn(self, collector: ShapeCollector, built: Future[ShapeModel]) -> None:
        if collector is self.collector:
            self.collector = None
            self._taught[collector.label] = model = built.result()
            if tracker := self._trackers.get(collector.label):
                tracker.model = model
            self.say(f"Object {collector.label} is now tracked with its own shape model (modes: {len(model.modes)})")


def _prompt(start: Sequence[float] | Prompt) -> Prompt:
    return start if isinstance(start, Prompt) else Prompt.from_numbers(start)


@cache
def _switched(settings: Settings, prior: bool, kalman: bool) -> Settings:
    """Without a model, the prior is the object's recent shape, so switching the prior off lets go of that too."""
    overrides = [f"prior.enabled={prior}", f"motion.kalman={kalman}"]
    return load_settings(settings, overrides if prior else [*overrides, "prior.recent=0", "prior.leash=0"])
