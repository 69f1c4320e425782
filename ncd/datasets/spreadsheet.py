"""Reading tables the way spreadsheets save them and people type them."""

import csv
import os
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ncd.core.machine import project_folder
from ncd.core.tables import read_lines, unguard
from ncd.datasets.columns import find_columns, meaning, unused_column
from ncd.errors import NcdError

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")
_FORMULA_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)")
# Windows hides extensions, so people end up with two.
_ENDINGS = r"(\.(csv|tsv|txt|xlsx|xlsm|xls|ods|numbers)){1,2}"
_UNREADABLE_FORMATS = (".xls", ".ods", ".numbers")

# The cells of each row, after the number of the line that it starts on.
Records = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # every column that was asked for, trimmed; "" where the file has nothing


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str  # "" in a workbook
    headings: dict[str, str]  # of the columns that were found, as written
    rows: list[Row]
    warnings: list[str]


@contextmanager
def at_line(path: Path, line: int) -> Iterator[None]:
    """Say where an error arose."""
    try:
        yield
    except NcdError as error:
        raise NcdError(f"{path}, line {line}: {error}") from None


def is_saved_as(file_name: str, stem: str) -> bool:
    """Whether this is `stem.csv`, or that table under another ending, such as `.xlsx` or `.csv.txt`."""
    return bool(re.fullmatch(re.escape(stem) + _ENDINGS, file_name, re.IGNORECASE))


def choose_table(files: Sequence[Path], name: str) -> Path | None:
    """Of the files that a table is saved as, the one to read."""
    if exact := [file for file in files if file.name.casefold() == name.casefold()]:
        return max(exact)
    tables = [file for file in files if not _is_other_text(file)]
    readable = [file for file in tables if file.suffix.lower() not in _UNREADABLE_FORMATS]
    if len(readable) > 1:
        raise NcdError(f"{readable[0]} and {readable[1].name} could both be the table; keep one, or save it as {name}")
    if tables and not readable:
        raise NcdError(f"{tables[0]} is in a format that cannot be read; save it as .xlsx or as {name}")
    return readable[0] if readable else None


def _is_other_text(file: Path) -> bool:
    """A `.txt` is what Excel calls "Unicode text", but only if it has a header."""
    if [suffix.lower() for suffix in file.suffixes] != [".txt"]:
        return False
    return _find_delimiter(read_lines(file), ["path"]) is None


def is_blank(path: Path) -> bool:
    return not zipfile.is_zipfile(path) and not "".join(read_lines(path)).strip()


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named columns of a workbook or a text file as text. The header is the first row with those required."""
    delimiter, records = _records(path, required)
    header_line, header = next(records)
    wanted = [*required, *optional]
    with at_line(path, header_line):
        positions = find_columns(header, wanted)
    absent = dict.fromkeys(wanted, "")
    unnamed = [position for position, heading in enumerate(header) if position and not heading]
    unused: dict[int, list[str]] = {at: [] for at, name in enumerate(header) if name and at not in positions.values()}

    rows = []
    for line, cells in records:
        cells += [""] * (len(header) - len(cells))
        if any(cells[len(header) :]) or any(cells[position] for position in unnamed):
            quotes = f", or put quotes around a value that holds {delimiter!r}" if delimiter else ""
            raise NcdError(f"{path}, line {line}: a value stands under no column name; name its column{quotes}")
        named = {name: cells[position] for name, position in positions.items()}
        # Tables that were joined end to end repeat their header.
        if any(named.values()) and any(cells[at].casefold() != header[at].casefold() for at in positions.values()):
            rows.append(Row(line, absent | named))
            for position, column in unused.items():
                column.append(cells[position])
    with at_line(path, header_line):
        remarks = [unused_column(header[at], column, wanted, positions) for at, column in unused.items()]
    warnings = [f"{path}, line {header_line}: {remark}" for remark in remarks if remark]
    return Table(path, delimiter, {name: header[at] for name, at in positions.items()}, rows, warnings)


def read_all_rows(path: Path, is_header: Callable[[list[str]], bool]) -> list[list[tuple[int, list[str]]]]:
    """Every row of each sheet, after its line's number. A text file is one sheet, or none without such a header."""
    if zipfile.is_zipfile(path):
        from ncd.datasets.workbook import read_sheets

        return [list(enumerate(map(_trimmed, rows), 1)) for rows in read_sheets(path).values()]
    lines = read_lines(path)
    found = (delimiter for text in lines for delimiter in _DELIMITERS if is_header(_split(text, delimiter)))
    return [list(_text_records(path, lines, 1, delimiter)) for delimiter in islice(found, 1)]


def _records(path: Path, required: Sequence[str]) -> tuple[str, Records]:
    """The delimiter, and the rows from the header on."""
    if zipfile.is_zipfile(path):
        from ncd.datasets.workbook import read_sheets

        sheets = read_sheets(path)
        starts = {title: line for title, rows in sheets.items() if (line := _header_line(rows, required))}
        if len(starts) > 1:
            raise NcdError(f"{path}: the sheets {' and '.join(map(repr, starts))} each hold a table; keep or show one")
        for title, start in starts.items():
            return "", ((line, _trimmed(row)) for line, row in enumerate(sheets[title][start - 1 :], start))
    elif found := _find_delimiter(lines := read_lines(path), required):
        return found[1], _text_records(path, lines, *found)
    raise NcdError(f"{path} has no header that names {' and '.join(required)}; name the columns so in a first line")


def _header_line(rows: Iterable[list[str]], required: Sequence[str]) -> int | None:
    """A title such as `Video` can pass for a heading, so the row that names the most columns is taken."""
    named = {line: set(map(meaning, _trimmed(row))) - {None} for line, row in enumerate(islice(rows, _TITLE_LINES), 1)}
    candidates = [line for line, columns in named.items() if columns >= set(required)]
    return max(candidates, key=lambda line: len(named[line]), default=None)


def _find_delimiter(lines: list[str], required: Sequence[str]) -> tuple[int, str] | None:
    """The header's line, and the delimiter that parts it into the most columns."""
    widths = {}
    for delimiter in _DELIMITERS:
        rows = [_split(text, delimiter) for text in lines[:_TITLE_LINES]]
        if line := _header_line(rows, required):
            widths[line, delimiter] = len(rows[line - 1])
    return max(widths, key=lambda found: widths[found], default=None)


def _split(text: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _text_records(path: Path, lines: list[str], start: int, delimiter: str) -> Records:
    reader = csv.reader(lines[start - 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start
    try:
        for cells in reader:
            yield line, _trimmed(cells)
            line = start + reader.line_num
    except csv.Error as error:
        raise NcdError(f"{path}, line {line}: a quoted value does not end properly ({error})") from None


def _trimmed(cells: list[str]) -> list[str]:
    # Tables that were joined end to end keep their byte order marks.
    return [cell.strip().lstrip("\ufeff") for cell in cells]


def read_name(written: str) -> str:
    """Names that look the same must be the same, or one class would silently become two."""
    if _CONTROL_CHARACTER.search(written):
        raise NcdError(f"{written!r} holds a line break or another control character; remove it")
    if _FORMULA_ERROR.fullmatch(written):
        raise NcdError(f"{written!r} is the error of a formula, not a name; mend it or empty the cell")
    return unicodedata.normalize("NFC", unguard(written))


def find_file(written: str, folder: str, as_typed: bool = False) -> str:
    """The file's path relative to the folder. Strings, because pathlib is slow on 100,000 rows.

    A path `as_typed` on a command line may start from the project's folder and lead anywhere.
    """
    if not written:
        raise NcdError("the path is empty; fill it in or remove the row")
    for path in _places(written, folder, as_typed):
        if os.path.isfile(os.path.join(folder, path)):  # noqa: PTH113, PTH118
            # Only the real path says where `..` leads after a symlinked folder.
            if ".." in path.split("/"):
                path = os.path.realpath(Path(folder, path))
            path = os.path.relpath(path, folder) if os.path.isabs(path) else os.path.normpath(path)  # noqa: PTH117
            return path.replace(os.sep, "/")
    raise NcdError(f"there is no file {written!r}; a path is absolute, or relative to {folder}")


def _places(written: str, folder: str, as_typed: bool) -> Iterator[str]:
    """The path as written, then after a move from Windows or macOS, then as typed for `ncd predict` elsewhere."""
    yield written
    spellings = [unicodedata.normalize(form, unguard(written).replace("\\", "/")) for form in ("NFC", "NFD")]
    yield from spellings
    for path in spellings:
        typed = project_folder() / path
        yield from (typed.relative_to(above).as_posix() for above in typed.parents if os.path.realpath(above) == folder)
        # Wherever it was typed, a path that leads through the folder goes on from there.
        if inside := f"/{path}".partition(f"/{Path(folder).name}/")[2]:
            yield inside
        if as_typed:
            yield typed.as_posix()
