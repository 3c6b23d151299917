"""Mask files, read as a person sees them and written in the DAVIS convention."""

import logging
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

from phitrack.depth import binary, is_soft
from phitrack.errors import InputError
from phitrack.io.ids import SMALL_ID, VOID, are_counted, is_patchwork, label_table, relabelled, renumbering
from phitrack.io.images import is_deep, open_image
from phitrack.io.keyframes import labels_in
from phitrack.io.paint import BLACK, SAME_COLOUR, WHITE, Colour, background_of, split_layer, split_paint, split_two_tone
from phitrack.limits import MAX_OBJECTS

# The PASCAL VOC colours that DAVIS uses: an id's bits are dealt out to red, green and blue from the top down.
PALETTE = np.array(
    [[sum((i >> 3 * bit + channel & 1) << 7 - bit for bit in range(3)) for channel in range(3)] for i in range(256)],
    np.uint8,
)
_PALETTE_IDS = {tuple(colour): label for label, colour in enumerate(PALETTE[:VOID].tolist())}
_VOID_COLOUR = tuple(PALETTE[VOID].tolist())


class _Stored(NamedTuple):
    pixels: np.ndarray  # uint8, unless they are ids.
    opaque: np.ndarray | None = None  # Unless all are.
    lossy: bool = False
    ids: Collection[int] | None = None  # Those that it holds, if its values are ids.


class Legend:
    """Which label each colour and id stands for. The `files` of one job share a legend, so objects keep theirs."""

    def __init__(self, files: Sequence[Path] = ()) -> None:
        self._files = files
        self._labels: dict[Colour, int] = {}
        self.background: Colour | None = None

    @cached_property
    def table(self) -> dict[int, int]:
        """The label of each id in all the files. Only a mask with an id of 255 or more needs it."""
        return self._table([_ids_or_white(_read(path)) for path in self._files], self._files[0].parent)

    def labels_of(self, path: Path, ids: Collection[int]) -> dict[int, int]:
        """The label of each of the `ids` in the file `path`."""
        return self.table if len(self._files) > 1 else self._table([ids], path)

    def _table(self, held: list[Collection[int]], name: Path) -> dict[int, int]:
        try:
            table = label_table(held)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from None
        if len(table) > 1 and (note := renumbering(table)):
            logging.getLogger("phitrack").warning(f"{name}: {note}")
        return table

    def label(self, colour: Colour, exact: bool) -> int:
        """The label of `colour`. Unless it is `exact`, a known colour close to it counts as the same."""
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
    """The mask at `path` as uint8 labels: 0 is the background, and a black-and-white mask is object 1.

    If a frame's `shape` is given, the mask must have it. Masks read with one `legend` agree on each object's label.
    """
    path, legend = Path(path), legend or Legend()
    pixels, opaque, lossy, ids = _read(path)
    if shape is not None and pixels.shape[:2] != (size := (shape[0], shape[1])):
        hint = "; was it drawn on a turned copy?" if pixels.shape[:2] == size[::-1] else ""
        raise InputError(
            f"{path}: the mask is {pixels.shape[1]}x{pixels.shape[0]}, but the frames are {size[1]}x{size[0]}{hint}"
        )
    if ids is not None and max(ids, default=0) >= VOID:
        return relabelled(pixels, legend.labels_of(path, ids))
    if ids is not None:
        return pixels.astype(np.uint8, copy=False)
    try:
        return _painted_labels(pixels, opaque, lossy, legend, path)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: not usable as a mask: {error}") from None


def _read(path: Path) -> _Stored:
    with open_image(path) as image:
        lossy = image.format in ("JPEG", "MPO")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "P" and _holds_ids(image):
            return _Stored(indices := np.array(image), ids=labels_in(indices))
        if is_deep(image):
            return _of_numbers(np.nan_to_num(np.asarray(image)))
        opaque = None
        if image.has_transparency_data:
            image = image.convert("RGBA")
            alpha = np.asarray(image.getchannel("A"))
            if alpha.min() < alpha.max() / 2 or not alpha.any():  # Paint may be translucent all over.
                opaque = alpha > alpha.max() // 2
        pixels = np.array(image if image.mode == "L" else image.convert("L" if image.mode == "1" else "RGB"))
        grey = _grey_if_so(pixels)
        if grey.ndim == 3 or opaque is not None or lossy:
            return _Stored(grey, opaque, lossy)
        # In a colour file, this grey by itself is DAVIS's colour of object 7.
        return _Stored(grey) if pixels.ndim == 3 and labels_in(grey) == [128] else _of_greys(grey)


def _ids_or_white(stored: _Stored) -> Collection[int]:
    if stored.ids is None:
        return [VOID] if stored.pixels.ndim == 2 and stored.pixels.max() == VOID else []
    return stored.ids


def _of_greys(pixels: np.ndarray) -> _Stored:
    """Each grey is an id, unless the picture has soft edges, or is painted on another ground than black."""
    values = labels_in(pixels)
    if not (greys := [value for value in values if value != VOID]):
        return _Stored(pixels)
    if max(greys) < SMALL_ID:
        if VOID in values and _is_speckled(pixels):
            return _Stored(np.where(pixels == VOID, pixels, 0))
    elif is_soft(pixels) and not is_patchwork(pixels):
        return _Stored(pixels)
    elif not are_counted(greys):
        colours: list[Colour] = [(value,) * 3 for value in (*values, *[0] * (not pixels.all()))]
        if background_of(pixels, colours, 0, None) != BLACK:
            return _Stored(pixels)
    return _Stored(pixels, ids=values)


def _of_numbers(values: np.ndarray) -> _Stored:
    """A mask of 16 or 32 bits, or of floating point."""
    whole = np.rint(values)
    logits = np.count_nonzero(values < 0) > np.count_nonzero(values == 0) and len(np.unique(values)) == 2
    if logits or np.abs(values - whole).max() > 1e-3:
        return _Stored(binary(values) * np.uint8(255))
    ids = whole.clip(0).astype(np.int64)
    if ids.max() >= 2**15 and is_soft(ids.astype(np.float32)) and not is_patchwork(ids):
        return _Stored(np.rint(ids * (255 / ids.max())).astype(np.uint8))
    if VOID not in ids:
        ids[ids == 2**16 - 1] = VOID  # White, at this depth.
    return _of_greys(ids.astype(np.uint8)) if ids.max() <= VOID else _Stored(ids, ids=labels_in(ids))


def _painted_labels(
    pixels: np.ndarray, opaque: np.ndarray | None, lossy: bool, legend: Legend, path: Path
) -> np.ndarray:
    if pixels.ndim == 2 and opaque is None:
        if two_tone := split_two_tone(pixels, lossy, legend.background):
            region, background = two_tone
            legend.background = legend.background or background
            label = legend.label(WHITE, not lossy)
            label = legend.labels_of(path, [VOID]).get(VOID, label) if label == 1 else label
            if not label:
                logging.getLogger("phitrack").warning(f"{path}: no object: its white is the void of the other masks")
            return region if label == 1 else region * np.uint8(label)
        if not (brightest := pixels.max()):
            legend.background = legend.background or BLACK
            return pixels
        if lossy and brightest < 8:
            raise ValueError("JPEG does not keep small ids apart; save it as PNG")
    exact = not lossy and not is_soft(pixels)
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
    hard = not is_soft(np.asarray(painted)) or is_patchwork(indices)
    return hard and not (indices[[0, -1]].all() and indices[:, [0, -1]].all())


def write_labels(path: str | Path, labels: np.ndarray) -> None:
    """Write a palette PNG at `path`, whose indices are `labels`."""
    image = Image.fromarray(labels.astype(np.uint8, copy=False))
    image.putpalette(PALETTE.tobytes())
    image.save(path, "PNG", compress_level=2)
