"""What one run of `track` is asked to do."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phitrack.errors import InputError
from phitrack.io.folders import list_images
from phitrack.settings import Settings

_SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class TrackJob:
    source: Path
    out: Path
    init: Path | None = None  # A mask for frame `start`, or a folder of keyframe masks.
    box: tuple[float, ...] | None = None  # x, y, width and height in frame `start`.
    model: Path | None = None
    settings: Settings = field(default_factory=Settings)
    start: int = 0
    end: int | None = None  # The last frame that is tracked.
    fps: float | None = None

    def __post_init__(self) -> None:
        if (self.init is None) == (self.box is None):
            raise InputError("say where the object is, with either --init MASK_OR_FOLDER or --box X,Y,W,H")
        if self.start < 0:
            raise InputError(f"--start {self.start}: frames are counted from 0")
        if self.end is not None and self.end < self.start:
            raise InputError(f"--end {self.end}: this is before the first frame to track, {self.start}")

    def identity(self) -> dict[str, Any]:
        """What decides the results, beside the settings. Files count by their content, so they may be moved."""
        files = {"source": self.source, "init": self.init, "model": self.model}
        options = {"box": self.box and list(self.box), "start": self.start, "end": self.end, "fps": self.fps}
        return {name: path and fingerprint(path) for name, path in files.items()} | options


def fingerprint(path: Path) -> str:
    """A digest of a file or a folder that is quick at any size: every file's size, and an even sample of the bytes."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    files = [path]
    if path.is_dir():
        files = list_images(path) or sorted(file for file in path.rglob("*") if file.is_file())
    digest = hashlib.sha256()
    for file in files:
        digest.update(f"{file.name if file != path else ''}\0{file.stat().st_size}\0".encode(errors="replace"))
    small = [file for file in files if file.stat().st_size <= _SAMPLE_BYTES]  # Such as masks, which are edited singly.
    for file in dict.fromkeys([*small, *files[:: len(files) // 16 + 1]]):
        for block in _blocks(file, 16 if len(files) == 1 else 2):
            digest.update(block)
    return digest.hexdigest()[:32]


def _blocks(path: Path, count: int) -> Iterable[bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        for offset in range(0, size, max(size // count, _SAMPLE_BYTES)):
            file.seek(offset)
            yield file.read(_SAMPLE_BYTES)
