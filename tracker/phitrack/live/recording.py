"""Recording a live session as a run, on a thread of its own, so that a slow disk never delays the picture."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from queue import SimpleQueue

import av
import numpy as np

from phitrack.errors import InputError
from phitrack.io import Frame
from phitrack.io.destination import check_replacement, locked, replacing
from phitrack.io.fingerprint import fingerprint
from phitrack.io.opening import source_files
from phitrack.io.run import Run
from phitrack.io.video_writer import VideoWriter, join_videos
from phitrack.live.feeds import Feed, FileFeed
from phitrack.pipeline import RunWriter
from phitrack.pipeline.writer import check_run_folder
from phitrack.settings import Settings
from phitrack.shape import ShapeModel
from phitrack.tracking import Result

VIDEO = "recorded.mp4"  # the pictures without outlines: the run's source, so that the editor can open it
NOMINAL_FPS = 30.0  # every frame also carries its own time
BACKLOG_BYTES = 200 << 20

Entry = tuple[Frame, Mapping[int, Result]]


class Recording:
    """Writes a `feed`'s tracked pictures into the folder `out`, and tells `say` when that is complete.

    Frames are numbered from 0 without gaps, and keep the times at which they were captured. `settings` and `model` are
    the session's. `force` replaces an earlier run, but never one of the `inputs`.
    """

    def __init__(
        self,
        out: Path,
        feed: Feed,
        settings: Settings,
        model: ShapeModel | None,
        force: bool,
        say: Callable[[str], object],
        inputs: Iterable[Path | None] = (),
    ) -> None:
        self.out, self._feed, self._force, self._say = out, feed, force, say
        self._settings, self._model = settings, model
        inputs = [*inputs, *(source_files(feed.path) if isinstance(feed, FileFeed) else ())]
        recorded = check_run_folder(out, settings, force, inputs, None, None) and "live_source" in Run(out).record
        check_replacement(out, [out / VIDEO] if recorded else [], [out / VIDEO], force, inputs)
        self.frames, self.skipped, self.seconds = 0, 0, 0.0
        self.failure: Exception | None = None
        self._began, self._used_network = 0.0, False
        self._seen: set[int] = set()
        self._models: Mapping[int, ShapeModel] = {}
        self._entries: SimpleQueue[Entry | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="recording")

    def add(self, time: float, image: np.ndarray, results: Mapping[int, Result]) -> None:
        """Queue an `image` with its `time` and `results`, unless the disk is too far behind."""
        if self._entries.qsize() * image.nbytes > BACKLOG_BYTES:
            self.skipped += 1
            return
        if not self.frames:
            self._began = time
            self._thread.start()
        self.seconds = time - self._began
        self._entries.put((Frame(self.frames, self.seconds, image), self._as_run(results, image.shape)))
        self.frames += 1

    def finish(self, models: Mapping[int, ShapeModel], used_network: bool) -> None:
        """Complete the run in the background, noting whether it `used_network`.

        The rows of an object in `models` are given in that model's basis.
        """
        self._models = {label: model for label, model in models.items() if label in self._seen}
        self._used_network = used_network
        self._entries.put(None)

    def wait(self) -> None:
        """Until the run is complete on disk."""
        if self._thread.is_alive():
            self._thread.join()

    def _as_run(self, results: Mapping[int, Result], shape: tuple[int, ...]) -> dict[int, Result]:
        """In a run an object begins with a keyframe, which its first outline here stands for, and ends as absent."""
        entering = {
            label: replace(result, status="keyframe")
            for label, result in results.items()
            if label not in self._seen and not result.outline.is_empty
        }
        self._seen.update(entering)
        known = {label: results.get(label) or Result.empty(shape, "absent") for label in self._seen}
        return known | entering

    def _run(self) -> None:
        try:
            with locked(self.out):
                self._write(iter(self._entries.get, None))
        except (OSError, av.FFmpegError) as error:
            self.failure = InputError(f"{self.out}: the recording has stopped: {error.strerror}")
        except Exception as error:  # raised again by the session, so that it never seems to be recording
            self.failure = error
        else:
            skipped = f"; {self.skipped:,} more came too fast to be written" if self.skipped else ""
            self._say(f"Recorded {self.frames:,} frames in {self.out}{skipped}")

    def _write(self, entries: Iterator[Entry]) -> None:
        first, path = next(entries), self.out / VIDEO
        shape, details = first[0].image.shape, {"live_source": self._feed.name}
        with RunWriter(
            self.out,
            shape,
            NOMINAL_FPS,
            self._settings,
            source=path,
            model=self._model,
            force=self._force,
            details=details,
        ) as run:
            path.unlink(missing_ok=True)  # Writing into it would also change any other link to it.
            with VideoWriter(path, shape, NOMINAL_FPS, crf=20) as video:
                for frame, results in chain([first], entries):
                    video.write(frame.image, frame.time)
                    run.write(frame, results)
            run.models |= self._models
            with replacing(path) as draft:
                join_videos([(path, 0.0)], draft)
            run.record |= {"job": {"source": fingerprint(path)}, "network": self._used_network}
