"""Telling whether an input is still the one that a result was made from."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from phitrack.errors import InputError
from phitrack.io.folders import list_images

_SAMPLE_BYTES = 2**16


def fingerprint(path: Path, annotations: bool = False) -> str:
    """A digest of a file or a folder that is quick at any size: every file's size, and an even sample of the bytes.

    `annotations` are edited a few pixels at a time, so all of their bytes count.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = [path]
    if path.is_dir():
        files = list_images(path) or sorted(file for file in path.rglob("[!.]*") if file.is_file())
        files += sorted(path.glob("*.json")) if annotations else []  # LabelMe keeps its files beside the frames.
    digest = hashlib.sha256()
    for file in files:
        digest.update(f"{file.name if file != path else ''}\0{file.stat().st_size}\0".encode(errors="replace"))
    for file in files if annotations else files[:: len(files) // 16 + 1]:
        for block in _blocks(file, 2**30 if annotations else 16 if len(files) == 1 else 2):
            digest.update(block)
    return digest.hexdigest()[:32]


def _blocks(path: Path, count: int) -> Iterable[bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        for offset in range(0, size, max(size // count, _SAMPLE_BYTES)):
            file.seek(offset)
            yield file.read(_SAMPLE_BYTES)
