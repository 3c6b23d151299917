"""CSV files, as spreadsheets save and open them."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

from phitrack.errors import InputError
from phitrack.io.destination import replacing
from phitrack.limits import MAX_TABLE_BYTES

SURPLUS = ""  # A row with more cells than there are columns has the delimiter under this name.


def read_table(path: Path, key_columns: Collection[str]) -> dict[int, dict[str, str]]:
    """The filled cells of the table at `path`, by line number and column, with column names in lower_case.

    The header is the first row that has one of `key_columns`, and its delimiter is the table's.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{path}: past the limit of {MAX_TABLE_BYTES >> 20} MB for a table")
    try:
        lines = io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
        for top, line in enumerate(lines):
            for delimiter in ",;\t|":
                header = [_column_name(cell) for cell in next(csv.reader([line], delimiter=delimiter), [])]
                if any(name in key_columns for name in header):
                    return _read_rows(path, lines, top, header, delimiter)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; in a spreadsheet, save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV table: {error}") from None
    raise InputError(f"{path}: no header row with a column named {' or '.join(key_columns)}")


def _read_rows(path: Path, lines: list[str], top: int, header: list[str], delimiter: str) -> dict[int, dict[str, str]]:
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise InputError(f"{path}: line {top + 1}: two columns are named {twice}")
    reader, rows = csv.reader(lines[top + 1 :], delimiter=delimiter, skipinitialspace=True), {}
    for row in reader:
        line, cells = top + 1 + reader.line_num, [cell.strip() for cell in row]
        if any(cells) and not cells[0].startswith("# ") and [_column_name(cell) for cell in cells] != header:
            rows[line] = {name: cell for name, cell in zip(header, cells, strict=False) if name and cell}
            if any(cell for name, cell in zip_longest(header, cells) if name is None):
                rows[line][SURPLUS] = delimiter
    return rows


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip(' \t"\u00a0').lstrip("-").casefold())


def as_text(cell: object) -> object:
    """`cell`, such that a spreadsheet will not run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write `header` and `rows` to `path`. Pass numbers as numbers: a string is kept from being read as a formula."""
    with replacing(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, header))
        writer.writerows(map(as_text, row) for row in rows)
