"""What every source of frames offers, whatever it is stored as."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from phitrack.depth import intensity_window, to_uint8, type_of
from phitrack.errors import InputError

DEFAULT_FPS = 30.0
WINDOW_SAMPLES = 12


class Frame(NamedTuple):
    """One picture of a source, with its number and its time."""

    index: int  # type: ignore[assignment]  # Counted from 0, in the order shown.
    time: float  # Seconds since frame 0.
    image: np.ndarray  # uint8, RGB or grey, upright.


class Source(ABC):
    """Frames of `shape`, by number or in order. `len(source)` is exact.

    `path` is where they are stored, if anywhere, and `fps` their mean rate, by default 30.
    """

    spools = True
    """Whether reading backward may cache frames on disk: quicker in all, but one reading then takes seconds."""

    def __init__(self, path: Path | None, shape: tuple[int, int], fps: float | None) -> None:
        self.path = path
        self.shape = shape
        self.fps = fps or DEFAULT_FPS
        self.names: list[str] = []  # The frames' own file names, without suffix, where they have any.
        self.notes: list[str] = []  # What the user should know: damage, files left out.

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def raw(self, index: int) -> np.ndarray:
        """The pixels of frame `index`, at the depth that they are stored in."""

    def time(self, index: int) -> float:
        """The seconds from frame 0 to frame `index`."""
        return index / self.fps

    @cached_property
    def window(self) -> tuple[float, float]:
        """The stored values that become 0 and 255 when frames are deeper than 8 bits: one pair for the clip."""
        samples = np.unique(np.linspace(0, len(self) - 1, WINDOW_SAMPLES).astype(int))
        return intensity_window(self.raw(int(index)) for index in samples)

    def __getitem__(self, index: int) -> Frame:
        index = range(len(self))[index]
        return self._frame(index, self.time(index), self.raw(index))

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Frames `start` to `stop - 1`, as far as they exist. Several such readers can be open at once."""
        return (self[index] for index in range(len(self))[start:stop])

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def digest(self) -> str:
        """A digest of every frame, which does not depend on the names and tags of the files."""
        digest = hashlib.sha256()
        for piece in self._content():
            digest.update(piece)
        return digest.hexdigest()

    def _content(self) -> Iterator[bytes]:
        return (self.raw(index).tobytes() for index in range(len(self)))

    def close(self) -> None:  # noqa: B027  # Not every source holds a file open.
        """Release the files that the source holds."""
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _frame(self, index: int, time: float, pixels: np.ndarray) -> Frame:
        return Frame(index, time, pixels if pixels.dtype == np.uint8 else to_uint8(pixels, self.window))

    def _note(self, text: str) -> None:
        if (note := f"{self.path}: {text}") not in self.notes:
            self.notes.append(note)
            logging.getLogger("phitrack").warning(note)


class ArraySource(Source):
    """`images` that are already in memory, of any depth, at the rate `fps` or at their `times` in seconds.

    `path` is the file that they came from, if any.
    """

    def __init__(
        self,
        images: Sequence[np.ndarray] | np.ndarray,
        fps: float | None = None,
        times: Sequence[float] | np.ndarray | None = None,
        path: Path | None = None,
    ) -> None:
        if fps is None and times is not None and times[-1] > times[0]:
            fps = (len(times) - 1) / float(times[-1] - times[0])
        super().__init__(path, images[0].shape[:2], fps)
        self._images, self._times = images, times

    def __len__(self) -> int:
        return len(self._images)

    def raw(self, index: int) -> np.ndarray:
        """The stored pixels of frame `index`."""
        if (kind := type_of(self._images[index])) != (first := type_of(self._images[0])):
            raise InputError(f"frame {index} is {kind}, but frame 0 is {first}; give every frame the same type")
        return self._images[index]

    def time(self, index: int) -> float:
        """The seconds from frame 0 to frame `index`."""
        return super().time(index) if self._times is None else float(self._times[index] - self._times[0])
