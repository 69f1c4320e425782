"""Reading tables the way spreadsheets save them and people type them."""

import csv
import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ncd.datasets.spelling import did_you_mean
from ncd.errors import NcdError

logger = logging.getLogger(__name__)

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # every column that was asked for, trimmed; "" where the file has nothing


@dataclass(frozen=True)
class Table:
    delimiter: str
    rows: list[Row]


def read_lines(path: Path) -> list[str]:
    """The lines of a UTF-8 file, with their endings."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise NcdError(
            f'{path}, line {line}: the text is not UTF-8; save it as UTF-8 (in Excel, "CSV UTF-8")'
        ) from None
    return list(io.StringIO(text, newline=""))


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
