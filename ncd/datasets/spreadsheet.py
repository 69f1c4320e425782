"""Reading tables the way spreadsheets save them and people type them."""

import csv
import logging
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ncd.core.tables import read_lines
from ncd.datasets.names import did_you_mean
from ncd.errors import NcdError

logger = logging.getLogger(__name__)

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # every column that was asked for, trimmed; "" where the file has nothing


@dataclass(frozen=True)
class Table:
    delimiter: str
    rows: list[Row]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named (lower-case) columns as text. The header is the first line with the required ones."""
    lines = read_lines(path)
    header_line, delimiter, header = _find_header(path, lines, required)
    wanted = [*required, *optional]
    _check_header(f"{path}, line {header_line}", header, wanted)
    positions = {name: header.index(name) for name in wanted if name in header}
    absent = dict.fromkeys(wanted, "")
    unnamed = [position for position, name in enumerate(header) if not name]

    reader = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    line = header_line + 1
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells] + [""] * (len(header) - len(raw_cells))
            if any(cells[len(header) :]) or any(cells[position] for position in unnamed if position):
                raise NcdError(
                    f"{path}, line {line}: a value stands under no column name; "
                    f"name its column, or put quotes around a value that holds {delimiter!r}"
                )
            named = {name: cells[position] for name, position in positions.items()}
            # Tables that were joined end to end repeat their header.
            if any(named.values()) and any(named[name].casefold() != name for name in named):
                rows.append(Row(line, absent | named))
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        raise NcdError(f"{path}, line {line}: a quoted value does not end properly ({error})") from None
    return Table(delimiter, rows)


def _find_header(path: Path, lines: list[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for line, text in enumerate(lines[:_TITLE_LINES], start=1):
        for delimiter in _DELIMITERS:
            try:
                cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            header = [cell.strip().casefold() for cell in cells]
            if set(required) <= set(header):
                return line, delimiter, header
    raise NcdError(f"{path} has no header; add a first line that names the columns, with {', '.join(required)}")


def _check_header(place: str, header: list[str], wanted: list[str]) -> None:
    for name in wanted:
        if header.count(name) > 1:
            raise NcdError(f"{place}: two columns are called {name!r}; rename or remove one")
    absent = [name for name in wanted if name not in header]
    for name in header:
        if name and name not in wanted:
            hint = did_you_mean(name, absent) or f"; the columns read are {', '.join(wanted)}"
            logger.warning("%s: the column %r is not used%s", place, name, hint)


def read_name(written: str) -> str:
    """Names that look the same must be the same, or one class would silently become two."""
    if _CONTROL_CHARACTER.search(written):
        raise NcdError(f"{written!r} holds a line break or another control character; remove it")
    return unicodedata.normalize("NFC", written)


def find_file(written: str, folder: str) -> str:
    """The file's path relative to the folder. Strings, because pathlib is slow on 100,000 rows."""
    if not written:
        raise NcdError("the path is empty; fill it in or remove the row")
    for path in _spellings(written):
        if os.path.isfile(os.path.join(folder, path)):  # noqa: PTH113, PTH118
            # Only the real path says where `..` leads after a symlinked folder.
            if ".." in path.split("/"):
                path = os.path.realpath(Path(folder, path))
            return os.path.relpath(path, folder) if path.startswith("/") else os.path.normpath(path)
    raise NcdError(f"there is no file {written!r}; a path is absolute, or relative to {folder}")


def _spellings(path: str) -> Iterator[str]:
    """The path as written, then as it is after a move from Windows or macOS."""
    yield path
    for form in ("NFC", "NFD"):
        yield unicodedata.normalize(form, path.replace("\\", "/"))
