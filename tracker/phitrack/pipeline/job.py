"""What one run of `track` is asked to do."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from phitrack.errors import InputError
from phitrack.io.fingerprint import fingerprint
from phitrack.io.opening import source_files
from phitrack.limits import MAX_OBJECTS
from phitrack.settings import Settings


@dataclass(frozen=True)
class TrackJob:
    """The arguments of `track`, checked against each other."""

    source: Path
    out: Path
    init: Path | None = None  # A mask for frame `start`, or a folder of keyframe masks.
    prompts: tuple[tuple[float, ...], ...] = ()  # Objects 1, 2, ... in frame `start`: a box or a point each.
    model: Path | None = None
    settings: Settings = field(default_factory=Settings)
    start: int = 0
    end: int | None = None  # The last frame that is tracked.
    fps: float | None = None

    def __post_init__(self) -> None:
        if (self.init is None) == (not self.prompts):
            raise InputError("say where the object is, with either `init`, or `box` or `point`")
        if len(self.prompts) > MAX_OBJECTS:
            raise InputError(f"{len(self.prompts)} objects are past the limit of {MAX_OBJECTS}")
        if self.start < 0:
            raise InputError(f"`start` {self.start}: frames are counted from 0")
        if self.end is not None and self.end < self.start:
            raise InputError(f"`end` {self.end}: this is before the first frame to track, {self.start}")

    @property
    def files(self) -> dict[str, Path | None]:
        """The paths that it is given, by the name of their argument."""
        return {"source": self.source, "init": self.init, "model": self.model}

    def identity(self) -> dict[str, Any]:
        """What decides the results, beside the settings. Files count by their content, so they may be moved."""
        options = {
            "prompts": [list(each) for each in self.prompts],
            "start": self.start,
            "end": self.end,
            "fps": self.fps,
        }
        return {name: path and fingerprint(path, name == "init") for name, path in self.files.items()} | options

    def inputs(self) -> list[Path | None]:
        """All that the job reads."""
        return [*source_files(self.source), self.init, self.model]
