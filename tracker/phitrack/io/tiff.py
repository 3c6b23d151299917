"""TIFF files: one image, or a stack as microscopes and ImageJ write it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from phitrack.errors import InputError
from phitrack.io.source import Source
from phitrack.limits import check_frame_size

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # Damage is reported here, in one line.

_SECONDS = {"ms": 1e-3, "msec": 1e-3, "min": 60.0, "h": 3600.0, "hr": 3600.0}


class TiffSource(Source):
    """The pages of the stack `path` as frames, at its own interval or at `fps`.

    Channels stored as pages become magenta and green, or red, green and blue.
    """

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path = path
        self._lock = threading.Lock()
        with self._reading():
            self._file = tifffile.TiffFile(path)
        try:
            with self._reading():
                self._key = self._file.pages.first
                check_frame_size(path, self._key.imagelength, self._key.imagewidth)
                self._lay_out()
                super().__init__(path, self.raw(0).shape[:2], fps or self._stated_fps())
        except InputError:
            self.close()
            raise
        if self._broken:
            self._note(f"the file breaks off after frame {len(self) - 1}")

    def __len__(self) -> int:
        return len(self._pages) // self._channels

    def raw(self, index: int) -> np.ndarray:
        """The stored pixels of frame `index`."""
        with self._lock, self._reading():
            planes = [self._plane(index * self._channels + channel) for channel in range(self._channels)]
        if len(planes) == 1:
            return planes[0]
        return np.dstack([*planes, planes[0]][:3])

    def close(self) -> None:
        """Close the file."""
        self._file.close()

    def _lay_out(self) -> None:
        series = self._file.series[0]
        sizes = {axis: size for axis, size in zip(series.axes, series.shape, strict=True) if axis not in "YXS"}
        self._channels = sizes.pop("C") if len(sizes) > 1 and list(sizes)[-1] == "C" else 1
        if self._channels > 3 or sum(size > 1 for size in sizes.values()) > 1:
            raise InputError(
                f"{self.path}: the stack has the axes {series.axes} of sizes {series.shape}; "
                "save one slice over time, with at most three channels"
            )
        pages, size = self._file.pages, self._file.filehandle.size
        promised = (self._file.imagej_metadata or {}).get("images", 0)
        # Often all pixels follow the first page's. ImageJ puts the other pages' headers last, and past 4 GB nowhere.
        if packed := len(self._file.series) == 1 and series.dataoffset is not None:
            promised = max(promised, series.size // self._key.size)
        packed = (packed or promised > len(pages)) and self._key.is_final
        self._packed = self._key.dataoffsets[0] if packed else None
        if self._packed is not None:
            self._pages = list(range(min(promised, (size - self._packed) // self._key.nbytes)))
            self._broken = len(self._pages) < promised or (promised == 1 and self._links_past_its_end())
            return
        ends = {index: _end_of(page) for index, page in enumerate(pages) if self._is_frame(page, index)}
        self._pages = [index for index, end in ends.items() if end <= size]
        self._broken = len(self._pages) < len(ends) or self._links_past_its_end()

    def _is_frame(self, page: tifffile.TiffPage | tifffile.TiffFrame, index: int) -> bool:
        """Pages of another size are thumbnails."""
        if (page.keyframe or self._key).shaped[2:4] != self._key.shaped[2:4]:
            return False
        kind, first = (f"{each.dtype} of shape {each.shape}" for each in (page, self._key))
        if kind != first:
            raise InputError(f"{self.path}: page {index} is {kind}, but the first is {first}")
        return True

    def _links_past_its_end(self) -> bool:
        file, form = self._file.filehandle, self._file.tiff
        file.seek(self._file.pages.next_page_offset or 0)
        return any(file.read(form.offsetsize))

    def _plane(self, number: int) -> np.ndarray:
        key = self._key
        if self._packed is None:
            pixels = self._file.pages[self._pages[number]].asarray()
        else:
            stored = np.dtype(self._file.byteorder + np.dtype(key.dtype).char)
            pixels = self._file.filehandle.read_array(stored, key.size, self._packed + number * key.nbytes)
            pixels = pixels.reshape(key.shape)
        return _as_shown(pixels, key)

    def _stated_fps(self) -> float | None:
        stated = self._file.imagej_metadata or {}
        interval = stated.get("finterval", 0) * _SECONDS.get(stated.get("tunit", "sec"), 1.0)
        return 1 / interval if interval > 0 else stated.get("fps")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # tifffile and each of its codecs raise their own kinds.
            raise InputError(f"{self.path}: the TIFF file cannot be read: {error}") from None


def _end_of(page: tifffile.TiffPage | tifffile.TiffFrame) -> int:
    return max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)), default=0)


def _as_shown(pixels: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    """A page's pixels as RGB or grey, upright."""
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8) * 255
    if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
    elif page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
        pixels = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)[pixels]
    elif page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
        pixels = np.array(Image.frombytes("CMYK", pixels.shape[1::-1], pixels[..., :4].tobytes()).convert("RGB"))
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
    orientation = int(page.tags.valueof("Orientation", 1))
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    rows, columns = (-1 if orientation in flipped else 1 for flipped in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(pixels[::rows, ::columns])
