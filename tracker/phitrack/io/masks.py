"""Mask files, read as a person sees them and written in the DAVIS convention."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from phitrack.depth import is_soft
from phitrack.errors import InputError
from phitrack.io import png
from phitrack.io.images import is_deep, open_image, upright
from phitrack.io.paint import BLACK, SAME_COLOUR, WHITE, Colour, split_layer, split_paint, split_two_tone
from phitrack.limits import MAX_OBJECTS

VOID = 255
SMALL_ID = 64  # Greys below this look black, so they are ids and not paint.

# The PASCAL VOC colours that DAVIS uses: an id's bits are dealt out to red, green and blue from the top down.
PALETTE = np.array(
    [[sum((i >> 3 * bit + channel & 1) << 7 - bit for bit in range(3)) for channel in range(3)] for i in range(256)],
    np.uint8,
)
_PALETTE_IDS = {tuple(colour): label for label, colour in enumerate(PALETTE[:SMALL_ID].tolist())}
_DAVIS_START = PALETTE[:3].tobytes()
_VOID_COLOUR = tuple(PALETTE[VOID].tolist())


class _Stored(NamedTuple):
    pixels: np.ndarray  # uint8
    opaque: np.ndarray | None = None  # Unless all are.
    lossy: bool = False
    are_ids: bool = False


class Legend:
    """Which label each colour stands for. The masks of one folder share a legend, so that objects keep their labels."""

    def __init__(self) -> None:
        self._labels: dict[Colour, int] = {}
        self.background: Colour | None = None

    def label(self, colour: Colour, exact: bool) -> int:
        if colour == _VOID_COLOUR:
            return 0
        if colour not in self._labels and not exact:  # JPEG shifts a colour a little in each file.
            near = (
                known for known in (*self._labels, WHITE) if np.abs(np.subtract(known, colour)).max() <= SAME_COLOUR
            )
            colour = next(near, colour)
        if colour not in self._labels:
            grey = colour[0] if colour[0] == colour[1] == colour[2] and exact else 0
            wishes = (1 if colour == WHITE else _PALETTE_IDS.get(colour, grey), *range(1, MAX_OBJECTS + 1))
            taken = {0, *self._labels.values()}
            if (label := next((wish for wish in wishes if wish not in taken), None)) is None:
                raise ValueError(f"it has more than {MAX_OBJECTS} objects, which is the limit")
            self._labels[colour] = label
        return self._labels[colour]


def read_labels(path: str | Path, shape: tuple[int, ...] | None = None, legend: Legend | None = None) -> np.ndarray:
    """A mask as uint8 labels: 0 is the background, and a black-and-white mask is object 1."""
    path = Path(path)
    pixels, opaque, lossy, are_ids = _read(path)
    if shape is not None and pixels.shape[:2] != (size := (shape[0], shape[1])):
        hint = "; was it drawn on a turned copy?" if pixels.shape[:2] == size[::-1] else ""
        raise InputError(
            f"{path}: the mask is {pixels.shape[1]}x{pixels.shape[0]}, but the frames are {size[1]}x{size[0]}{hint}"
        )
    try:
        return without_void(pixels) if are_ids else _labels(_grey_if_so(pixels), opaque, lossy, legend or Legend())
    except ValueError as error:
        raise InputError(f"{path}: not usable as a mask: {error}") from None


def _read(path: Path) -> _Stored:
    if path.is_file() and (ids := png.decode(path, _DAVIS_START)) is not None:
        return _Stored(ids, are_ids=True)
    with open_image(path) as stored:
        image = upright(stored)
        if image.mode == "P" and _holds_ids(image):
            return _Stored(np.array(image), are_ids=True)
        if is_deep(image):
            return _Stored(_shallow(np.nan_to_num(np.asarray(image)).clip(0)))
        opaque = None
        if image.has_transparency_data:
            image = image.convert("RGBA")
            alpha = np.asarray(image.getchannel("A"))
            if alpha.min() < alpha.max() / 2 or not alpha.any():  # Paint may be translucent all over.
                opaque = alpha > alpha.max() // 2
        pixels = np.array(image if image.mode == "L" else image.convert("L" if image.mode == "1" else "RGB"))
        return _Stored(pixels, opaque, lossy=stored.format in ("JPEG", "MPO"))


def _labels(pixels: np.ndarray, opaque: np.ndarray | None, lossy: bool, legend: Legend) -> np.ndarray:
    speckled = False
    if pixels.ndim == 2 and opaque is None:
        if two_tone := split_two_tone(pixels, lossy, legend.background):
            region, background = two_tone
            legend.background = legend.background or background
            label = legend.label(WHITE, not lossy)
            return region if label == 1 else region * np.uint8(label)
        if not (brightest := pixels.max()):
            legend.background = legend.background or BLACK
            return pixels
        if lossy and brightest < 8:
            raise ValueError("JPEG does not keep small ids apart; save it as PNG")
        # The largest value but 255, which wraps round to 0.
        if not lossy and 0 < int((pixels + np.uint8(1)).max()) - 1 < SMALL_ID:
            if not (speckled := _is_speckled(pixels)):
                return without_void(pixels)
            pixels[pixels < VOID] = 0
    exact = not lossy and (speckled or not is_soft(pixels))
    if opaque is None:
        regions, colours, background = split_paint(pixels, exact, legend.background)
        legend.background = legend.background or background
    else:
        regions, colours = split_layer(pixels, opaque)
    labels = np.zeros(256, np.uint8)
    labels[1 : 1 + len(colours)] = [legend.label(colour, exact) for colour in colours]
    return cv2.LUT(regions, labels)


def _grey_if_so(pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 3:
        red, green, blue = cv2.split(pixels)
        if np.array_equal(red, green) and np.array_equal(red, blue):
            return red
    return pixels


def _is_speckled(pixels: np.ndarray) -> bool:
    """Whether the small values beside 255 are stray pixels, as a brush leaves them, and not objects."""
    small = ((pixels > 0) & (pixels < VOID)).view(np.uint8)
    few = 100 * cv2.countNonZero(small) < int(np.count_nonzero(pixels == VOID))
    return few and not cv2.erode(small, np.ones((3, 3))).any()


def _holds_ids(image: Image.Image) -> bool:
    """Whether a palette image's indices are object ids. An optimiser's or a GIF's are in no order."""
    palette = np.reshape(image.getpalette() or [0, 0, 0], (-1, 3))
    if np.array_equal(palette[:3], PALETTE[:3]):
        return True
    used = [index for index, count in enumerate(image.histogram()) if count and index < len(palette)]
    if image.format == "GIF" or tuple(palette[0]) != BLACK or np.ptp(palette[used], axis=1).max(initial=0) == 0:
        return False
    indices = np.asarray(image)
    x, y, width, height = cv2.boundingRect(indices)
    painted = image.crop((x - 2, y - 2, x + width + 2, y + height + 2)).convert("RGB")
    return not is_soft(np.asarray(painted)) and not (indices[[0, -1]].all() and indices[:, [0, -1]].all())


def without_void(ids: np.ndarray) -> np.ndarray:
    if ids.max() == VOID:
        void = ids == VOID
        ids[void] = 0 if ids[~void].any() else 1
    return ids


def _shallow(values: np.ndarray) -> np.ndarray:
    """16-bit and floating-point masks as 8 bits."""
    top = values.max()
    if values.dtype.kind == "f" and top <= 1:
        return np.rint(values * 255).astype(np.uint8)
    if top <= 255:
        return np.rint(values).astype(np.uint8)
    if top >= 2**15:
        return np.rint(values * (255 / top)).astype(np.uint8)
    ids = values.astype(np.uint16)  # Large ids become colours, which the legend numbers.
    return np.dstack([ids >> 8, ids & 255, (ids > 0) * 255]).astype(np.uint8)


def write_labels(path: str | Path, labels: np.ndarray) -> None:
    """Write a palette PNG whose indices are the labels."""
    Path(path).write_bytes(png.encode(labels, PALETTE.tobytes()))
