"""Masks as PNGs of unfiltered palette indices: what a run writes for every frame, and what scoring and exports read.

Packed and unpacked in one piece, they take a fifth and a twentieth of the time of an image library, which goes by rows.
"""

import struct
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from phitrack.limits import check_frame_size

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEADER = struct.Struct(">II5s")  # Width, height and the kind.
_INDEXED = bytes((8, 3, 0, 0, 0))  # 8 bits of colour type 3, not interlaced.
_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND"}


def encode(indices: np.ndarray, palette: bytes) -> bytes:
    from imagecodecs import zlibng_encode

    height, width = indices.shape
    rows = np.zeros((height, 1 + width), np.uint8)  # Each starts with its filter: none.
    rows[:, 1:] = indices
    header, packed = _HEADER.pack(width, height, _INDEXED), bytes(zlibng_encode(rows.tobytes(), level=2))
    chunks = b"IHDR" + header, b"PLTE" + palette, b"IDAT" + packed, b"IEND"
    return _SIGNATURE + b"".join((len(each) - 4).to_bytes(4) + each + zlib.crc32(each).to_bytes(4) for each in chunks)


def decode(path: Path, palette_start: bytes) -> np.ndarray | None:
    """The indices of such a file whose palette starts so. None for any other file, or a damaged one."""
    from imagecodecs import DeflateError, deflate_decode

    chunks = _chunks(path)
    if chunks.keys() != _CHUNKS or chunks[b"IHDR"][8:] != _INDEXED or not chunks[b"PLTE"].startswith(palette_start):
        return None
    width, height, _ = _HEADER.unpack(chunks[b"IHDR"])
    check_frame_size(path, height, width)
    rows = np.empty((height, 1 + width), np.uint8)
    try:
        whole = width * height and len(deflate_decode(chunks[b"IDAT"], out=rows.ravel().data)) == rows.size
    except DeflateError:
        return None
    return rows[:, 1:].copy() if whole and not rows[:, 0].any() else None


def _chunks(path: Path) -> dict[bytes, bytearray]:
    """Each kind's data, up to the first kind that `encode` does not write."""
    chunks = defaultdict[bytes, bytearray](bytearray)
    with path.open("rb") as file:
        is_png, size = file.read(8) == _SIGNATURE, path.stat().st_size
        while is_png and chunks.keys() < _CHUNKS and len(head := file.read(8)) == 8:
            chunks[head[4:]] += file.read(min(int.from_bytes(head[:4]), size) + 4)[:-4]
    return chunks
