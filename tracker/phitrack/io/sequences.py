"""Sources made of still images: a folder of frames, or an animated image."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from phitrack.errors import InputError
from phitrack.io.folders import file_digest, some_names, split_sequence
from phitrack.io.frame_spool import FrameSpool
from phitrack.io.images import open_image, read_pixels, visible_pixels
from phitrack.io.source import WINDOW_SAMPLES, Source

_SIGNS = {"i": ", signed", "f": ", floating point"}


class ImageSequence(Source):
    """The files `images` of the source `path` as frames, `fps` to a second.

    They must be of one size and depth; grey and colour files may be mixed.
    """

    def __init__(self, path: Path, images: list[Path], fps: float | None = None) -> None:
        self._files, strays = split_sequence(images)
        first = read_pixels(self._files[0])
        super().__init__(path, first.shape[:2], fps)
        self._kind = _describe(first)
        self.names = [file.stem for file in self._files]
        if strays:
            self._note(f"left out {some_names(strays)}: not named like the frames ({self._files[0].name})")
        if len(self._files) > 1:
            try:
                read_pixels(self._files[-1])
            except InputError:  # A recording or a copy that was cut short ends in half a file.
                self._note(f"the frames break off at {self._files.pop().name}, which cannot be read")
                self.names.pop()
        # An optimiser saves a frame without colour, such as the black of a fade, as a grey file.
        samples = self._files[:: len(self._files) // WINDOW_SAMPLES + 1]
        self._axes = 3 if first.ndim == 3 or any(map(_is_in_colour, samples[1:])) else 2

    def __len__(self) -> int:
        return len(self._files)

    def raw(self, index: int) -> np.ndarray:
        """The stored pixels of frame `index`."""
        pixels = read_pixels(self._files[index])
        if (kind := _describe(pixels)) != self._kind:
            raise InputError(f"{self._files[index]}: this frame is {kind}, but {self._files[0].name} is {self._kind}")
        if pixels.ndim != self._axes:
            return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB if pixels.ndim == 2 else cv2.COLOR_RGB2GRAY)
        return pixels

    def _content(self) -> Iterator[bytes]:
        return map(file_digest, self._files)


class Animation(Source):
    """The animated WebP or AVIF image `path`, at its own timing or at `fps`.

    Pillow tells a frame's duration only by decoding it, so the frames are cached in a temporary file.
    """

    def __init__(self, path: Path, fps: float | None = None) -> None:
        with open_image(path) as image:
            durations, self._spool = [], FrameSpool((image.height, image.width, 3))
            for index in range(getattr(image, "n_frames", 1)):
                image.seek(index)
                self._spool.put(index, _in_colour(image))
                durations.append((image.info.get("duration") or 100) / 1000)  # Browsers show 0 as 100 ms.
            super().__init__(path, (image.height, image.width), fps or len(durations) / sum(durations))
        self._times = np.arange(len(durations)) / fps if fps else np.cumsum([0, *durations[:-1]])
        self._image, self._lock = Image.open(path), threading.Lock()

    def __len__(self) -> int:
        return len(self._times)

    def time(self, index: int) -> float:
        """The seconds from frame 0 to frame `index`."""
        return float(self._times[index])

    def raw(self, index: int) -> np.ndarray:
        """The stored pixels of frame `index`."""
        if (pixels := self._spool.get(index)) is not None:
            return pixels
        with self._lock:
            self._image.seek(index)
            return _in_colour(self._image)

    def close(self) -> None:
        """Close the image and delete the cached frames."""
        self._image.close()
        self._spool.close()


def _is_in_colour(path: Path) -> bool:
    """By its header. A file that cannot be read is reported when its turn comes."""
    with suppress(InputError), open_image(path) as image:
        return Image.getmodebase(image.mode) != "L"
    return False


def _in_colour(image: Image.Image) -> np.ndarray:
    return visible_pixels(image if image.mode in ("RGB", "RGBA") else image.convert("RGBA"))


def _describe(pixels: np.ndarray) -> str:
    return f"{pixels.shape[1]}x{pixels.shape[0]} at {8 * pixels.itemsize} bits{_SIGNS.get(pixels.dtype.kind, '')}"
