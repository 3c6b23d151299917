"""Data that would not fit in memory, kept in a file until it is needed."""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

_IN_MEMORY_BYTES = 8 << 20
_COUNT = struct.Struct("<Q")


class Spool:
    """Records, each a few strings of bytes, to be read back by position or in order.

    They are in the open binary `file`, after any that it holds. Without one they are in a nameless temporary file.
    """

    def __init__(self, file: IO[bytes] | None = None) -> None:
        self._file = file or SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self.size = self._file.seek(0, os.SEEK_END)

    @classmethod
    def records(cls, path: Path) -> Iterator[list[bytes]]:
        """Every record of the spool at `path`, in order."""
        with path.open("rb") as file:
            while file.peek(1):
                yield _read_record(file)

    def append(self, *fields: bytes | memoryview) -> int:
        """Add a record of `fields`, and give the position to `read` it at."""
        position = self._file.seek(self.size)
        self._file.write(struct.pack(f"<{1 + len(fields)}Q", len(fields), *map(len, fields)))
        for field in fields:
            self._file.write(field)
        self._file.flush()
        self.size = self._file.tell()
        return position

    def read(self, position: int) -> list[bytes]:
        """The fields of the record at `position`."""
        self._file.seek(position)
        return _read_record(self._file)

    def close(self) -> None:
        """Close the file; a temporary one is deleted."""
        with suppress(OSError):  # `append` has already reported a full disk.
            self._file.close()


def _read_record(file: IO[bytes]) -> list[bytes]:
    (count,) = _COUNT.unpack(file.read(_COUNT.size))
    return [file.read(size) for (size,) in _COUNT.iter_unpack(file.read(count * _COUNT.size))]
