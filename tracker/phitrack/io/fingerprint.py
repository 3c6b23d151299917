"""Telling whether an input is still the one that a result was made from."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from phitrack.errors import InputError
from phitrack.io.folders import file_digest, list_frames, masks_folder
from phitrack.io.opening import source_files

SAMPLED = "sample:"
"""Migrations put this before the fingerprints of release 0.1.0, which read only some of the bytes."""
_SAMPLE_BYTES = 2**16


def fingerprint(path: Path, annotations: bool = False) -> str:
    """A digest of every byte of the file `path`, or of a folder's frames with their names.

    With `annotations`, a folder stands for its masks and annotation files.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = [path] if path.is_file() else _annotation_files(masks_folder(path)) if annotations else source_files(path)
    digest = hashlib.sha256()
    for file in files:
        digest.update(f"{file.name if file != path else ''}\0".encode(errors="replace") + file_digest(file))
    return digest.hexdigest()


def comparable(stored: object, current: object, path: Path | None, annotations: bool = False) -> object:
    """The `current` fingerprint of `path` or, if the `stored` one is of a sample, that of the same sample.

    `annotations` is as for `fingerprint`.
    """
    if path and isinstance(stored, str) and stored.startswith(SAMPLED):
        return SAMPLED + _of_sample(path, annotations)
    return current


def is_unchanged(stored: str, path: Path) -> bool:
    """Whether the source `path` still has the `stored` fingerprint."""
    return stored == (SAMPLED + _of_sample(path, False) if stored.startswith(SAMPLED) else fingerprint(path))


def _annotation_files(folder: Path) -> list[Path]:
    if images := list_frames(folder):
        return images + sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in (".json", ".xml"))
    return _all_files(folder)


def _all_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.is_file())


def _of_sample(path: Path, annotations: bool) -> str:
    files = [path]
    if path.is_dir():
        files = (list_frames(path) or _all_files(path)) + (sorted(path.glob("*.json")) if annotations else [])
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
