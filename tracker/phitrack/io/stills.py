"""Sources made of still images: a folder of frames, or an animated image."""

import threading
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from phitrack.errors import InputError
from phitrack.io.folders import some_names, split_sequence
from phitrack.io.images import open_image, read_pixels, visible_pixels
from phitrack.io.source import Source


class ImageSequence(Source):
    """Image files as frames. They must be of one size and depth; grey and colour files may be mixed."""

    def __init__(self, path: Path, images: list[Path], fps: float | None = None) -> None:
        self._files, strays = split_sequence(images)
        self._first = read_pixels(self._files[0])
        super().__init__(path, self._first.shape[:2], fps)
        self.names = [file.stem for file in self._files]
        if strays:
            self._note(f"left out {some_names(strays)}: not named like the frames ({self._files[0].name})")
        if len(self._files) > 1:
            try:
                read_pixels(self._files[-1])
            except InputError:  # A recording or a copy that was cut short ends in half a file.
                self._note(f"the frames break off at {self._files.pop().name}, which cannot be read")

    def __len__(self) -> int:
        return len(self._files)

    def raw(self, index: int) -> np.ndarray:
        pixels, first = read_pixels(self._files[index]), self._first
        if _describe(pixels) != _describe(first):
            raise InputError(
                f"{self._files[index]}: this frame is {_describe(pixels)}, "
                f"but {self._files[0].name} is {_describe(first)}"
            )
        if pixels.ndim != first.ndim:
            return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB if pixels.ndim == 2 else cv2.COLOR_RGB2GRAY)
        return pixels


class Animation(Source):
    """An animated WebP or AVIF image."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        with open_image(path) as image:
            durations = []
            for index in range(getattr(image, "n_frames", 1)):
                image.seek(index)
                image.load()
                durations.append((image.info.get("duration") or 100) / 1000)  # Browsers show 0 as 100 ms.
            super().__init__(path, (image.height, image.width), fps or len(durations) / sum(durations))
        self._times = np.arange(len(durations)) / fps if fps else np.cumsum([0, *durations[:-1]])
        self._image, self._lock = Image.open(path), threading.Lock()

    def __len__(self) -> int:
        return len(self._times)

    def time(self, index: int) -> float:
        return float(self._times[index])

    def raw(self, index: int) -> np.ndarray:
        with self._lock:
            self._image.seek(index)
            return visible_pixels(self._image.convert("RGBA"))

    def close(self) -> None:
        self._image.close()


def _describe(pixels: np.ndarray) -> str:
    return f"{pixels.shape[1]}x{pixels.shape[0]} at {8 * pixels.itemsize} bits"
