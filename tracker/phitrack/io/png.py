"""Plain 8-bit PNGs, as nearly all frames and masks are saved.

An image library spends most of its time in zlib. libdeflate unpacks a photograph in two thirds of that time, and a
mask in a thirtieth.
"""

import struct
from collections import defaultdict
from pathlib import Path

import numpy as np

from phitrack.limits import check_frame_size

SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB, _INDEXED = 0, 2, 3
_HEADER = struct.Struct(">IIBBBBB")  # Width, height, bits, colour type, and three methods, of which 0 is the plain.


def decode(path: Path, data: bytes) -> tuple[np.ndarray, bytes] | None:
    """The pixels, and the palette if they are indices. None for any other kind of file, or a damaged one."""
    from imagecodecs import DeflateError, deflate_decode

    chunks = _chunks(data) if data.startswith(SIGNATURE) else {}
    if len(header := b"".join(chunks.get(b"IHDR", ()))) != _HEADER.size:
        return None
    width, height, bits, kind, *methods = _HEADER.unpack(header)
    check_frame_size(path, height, width)
    if bits != 8 or kind not in (_GREY, _RGB, _INDEXED) or any(methods) or not width * height or _says_more(chunks):
        return None
    shape = (height, width, 3) if kind == _RGB else (height, width)
    rows = np.empty((height, 1 + width * (3 if kind == _RGB else 1)), np.uint8)  # Each starts with its filter.
    try:
        unpacked = deflate_decode(b"".join(chunks[b"IDAT"]), out=rows.ravel().data)
    except DeflateError:
        return None
    if len(unpacked) != rows.size or (filters := rows[:, 0].max()) > 4:
        return None
    pixels = _unfiltered(rows, width, _RGB if kind == _RGB else _GREY) if filters else rows[:, 1:].reshape(shape)
    return np.ascontiguousarray(pixels), b"".join(chunks[b"PLTE"]) if kind == _INDEXED else b""


def encode(indices: np.ndarray, palette: bytes) -> bytes:
    """zlib-ng packs unfiltered labels several times as fast as an image library writes them."""
    height, width = indices.shape
    rows = np.zeros((height, 1 + width), np.uint8)
    rows[:, 1:] = indices
    return _file(rows, width, _INDEXED, level=2, palette=palette)


def _chunks(data: bytes) -> dict[bytes, list[memoryview]]:
    chunks, view, at = defaultdict(list), memoryview(data), len(SIGNATURE)
    while at + 8 <= len(data) and b"IEND" not in chunks:
        size, kind = struct.unpack_from(">I4s", data, at)
        chunks[kind].append(view[at + 8 : at + 8 + size])
        at += size + 12
    return chunks


def _says_more(chunks: dict[bytes, list[memoryview]]) -> bool:
    """Whether there may be transparency or an orientation, which some programs put among the texts."""
    keywords = b"".join(text[:80] for kind in (b"tEXt", b"zTXt", b"iTXt") for text in chunks[kind])
    return b"tRNS" in chunks or b"eXIf" in chunks or b"exif" in keywords or b"xmp" in keywords


def _unfiltered(rows: np.ndarray, width: int, kind: int) -> np.ndarray:
    """FFmpeg undoes the filters quickest. It is given the rows as a file that needs no unpacking."""
    import av

    decoder = av.CodecContext.create("png", "r")
    decoder.thread_count = 1
    return decoder.decode(av.Packet(_file(rows, width, kind, level=0)))[0].to_ndarray()


def _file(rows: np.ndarray, width: int, kind: int, level: int, palette: bytes = b"") -> bytes:
    from imagecodecs import zlibng_crc32, zlibng_encode

    chunks = {
        b"IHDR": _HEADER.pack(width, len(rows), 8, kind, 0, 0, 0),
        **({b"PLTE": palette} if palette else {}),
        b"IDAT": zlibng_encode(rows.ravel(), level=level),  # type: ignore[arg-type]
        b"IEND": b"",
    }
    parts: list[bytes | bytearray] = [SIGNATURE]
    for name, data in chunks.items():
        parts += len(data).to_bytes(4), name, data, zlibng_crc32(data, zlibng_crc32(name)).to_bytes(4)
    return b"".join(parts)
