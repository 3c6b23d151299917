"""Bringing what an earlier release stored up to date. `phitrack.settings.stored` does so for the settings in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from phitrack.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Format(Generic[T]):
    """A kind of stored file. Its first step turns version 1 into version 2, and so on; a new version is a new step."""

    name: str
    steps: Sequence[Callable[[T], T]] = ()

    @property
    def version(self) -> int:
        """The one that is written."""
        return len(self.steps) + 1

    def upgrade(self, content: T, version: object, path: object) -> T:
        """The content of the file `path`, which says that it is of `version`, as today's version would hold it."""
        if not isinstance(version, int) or version < 1:
            raise InputError(f"{path}: not a phitrack {self.name}, or a damaged one")
        if version > self.version:
            raise InputError(f"{path}: a {self.name} of format {version}, which needs a newer phitrack")
        for step in self.steps[version - 1 :]:
            content = step(content)
        return content
