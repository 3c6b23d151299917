"""The hidden folder in which an export is written until it is whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from phitrack.errors import InputError
from phitrack.io.destination import locked

_PREFIX, _DRAFT = ".exporting-", "draft"


@contextmanager
def draft_for(out: Path) -> Iterator[Path]:
    """An empty folder on the disk of `out`. It is locked while in use, so those that kills left can be removed."""
    out.parent.mkdir(parents=True, exist_ok=True)
    for left in (*out.parent.glob(f"{_PREFIX}*/{_DRAFT}"), *out.glob(f"{_PREFIX}*/{_DRAFT}")):
        with suppress(InputError, OSError):
            with locked(left.parent):
                shutil.rmtree(left)
            left.parent.rmdir()
    with TemporaryDirectory(prefix=_PREFIX, dir=out if out.is_dir() else out.parent) as scratch, locked(Path(scratch)):
        (draft := Path(scratch, _DRAFT)).mkdir()
        yield draft
