"""All that a stopped run needs to go on as if it had not stopped."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from phitrack.errors import InputError
from phitrack.io.destination import replacing
from phitrack.io.run import CHECKPOINT

FORMAT_VERSION = 3  # Of the spool beside it, too.


@dataclass
class Checkpoint:
    """How far a run's files are written, and the tracker's state there."""

    frames: int = 0  # How many are finished.
    spool_bytes: int = 0
    overlays: list[tuple[str, float]] = field(default_factory=list)  # Each finished piece's name and first time.
    lost: dict[str, int] = field(default_factory=dict)  # For each object, the frames in which it is lost.
    tracker: dict[str, np.ndarray] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        """Write it into `folder`, whole or not at all."""
        progress = {name: value for name, value in vars(self).items() if name != "tracker"}
        contents: dict[str, Any] = {f"tracker/{name}": array for name, array in self.tracker.items()}
        with replacing(folder / CHECKPOINT) as draft, draft.open("wb") as file:
            np.savez(file, format_version=FORMAT_VERSION, progress=json.dumps(progress), **contents)
            file.flush()
            os.fsync(file.fileno())

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint | None":
        """The checkpoint in `folder`, if there is one."""
        if not (path := folder / CHECKPOINT).is_file():
            return None
        try:
            with np.load(path, allow_pickle=False) as file:
                if file["format_version"] != FORMAT_VERSION:
                    raise ValueError("another version")
                tracker = {name.removeprefix("tracker/"): file[name] for name in file if name.startswith("tracker/")}
                return cls(**json.loads(str(file["progress"])), tracker=tracker)
        except Exception:  # zipfile, zlib and numpy each have their own errors for damage.
            raise InputError(f"{path}: damaged, or of another version; start again with `force=True`") from None
