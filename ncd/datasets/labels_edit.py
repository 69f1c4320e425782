"""Changing some rows of the labels file, and leaving all else in it as its owner saved it."""

import codecs
import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ncd.core.tables import csv_text, read_lines
from ncd.datasets.columns import TIMES, find_columns
from ncd.datasets.labels_file import OPTIONAL_COLUMNS, REQUIRED_COLUMNS, LabelRow
from ncd.datasets.spreadsheet import is_blank, read_all_rows, read_table
from ncd.errors import NcdError

WRITTEN_COLUMNS = ["path", "label", "key", "applies_to"]
# openpyxl would drop these parts of a workbook.
_FRAGILE_PART = re.compile(r"xl/(drawings/drawing|charts/|media/|pivot|vba|threadedComments/)")

# The cells of some lines. None deletes a line.
Lines = dict[int, list[str] | None]


def edited(path: Path, edit: Sequence[LabelRow]) -> bytes:
    """What the file holds once each row has given its line a new label and scope. Rows with no line are added.

    An empty label removes the line, unless that has notes in other columns.
    """
    added = [_cells(row) for row in edit if not row.line]
    if not path.exists() or is_blank(path):
        # The mark tells Excel the encoding.
        return _encoded(csv_text(WRITTEN_COLUMNS, []) + "".join(_line(list(c.values())) for c in added), "utf-8-sig")
    table = read_table(path, REQUIRED_COLUMNS, OPTIONAL_COLUMNS)

    def is_header(cells: list[str]) -> bool:
        return set(table.headings.values()) <= set(cells)

    sheets = read_all_rows(path, is_header)
    sheet = next(at for at, rows in enumerate(sheets) if any(is_header(cells) for _, cells in rows))
    records = dict(sheets[sheet])
    header = next(cells for cells in records.values() if is_header(cells))
    missing = [name for name in WRITTEN_COLUMNS if name not in table.headings]
    columns, width = find_columns(header + missing, [*WRITTEN_COLUMNS, *TIMES]), len(header + missing)

    def filled(cells: list[str], values: dict[str, str]) -> list[str]:
        by_place = {columns[name]: value for name, value in values.items()}
        return [by_place.get(at, cell) for at, cell in enumerate(cells + [""] * (width - len(cells)))]

    # Tables that were joined end to end repeat their header.
    lines: Lines = {line: header + missing for line, cells in records.items() if missing and cells == header}
    for row in (row for row in edit if row.line):
        has_notes = any(cell for at, cell in enumerate(records[row.line]) if at not in columns.values())
        values = {name: _cells(row)[name] for name in ("label", "applies_to")}
        lines[row.line] = filled(records[row.line], values) if row.label or has_notes else None
    new = [filled([], values) for values in added]
    if table.delimiter:
        return _edited_text(path, table.delimiter, list(records), lines, new)
    return _edited_workbook(path, sheet, records, lines, new)


def _cells(row: LabelRow) -> dict[str, str]:
    guarded = next(csv.reader(io.StringIO(csv_text([row.path, row.label, row.key, row.scope], []), newline="")))
    return dict(zip(WRITTEN_COLUMNS, guarded, strict=True))


def _line(cells: list[str], delimiter: str = ",", ending: str = "\r\n") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerow(cells)
    return text.getvalue().removesuffix("\r\n") + ending


def _encoded(text: str, encoding: str) -> bytes:
    # A file's name need not be valid text. Its row's key still finds it.
    return text.encode(encoding, "backslashreplace")


def _edited_text(path: Path, delimiter: str, starts: list[int], lines: Lines, new: list[list[str]]) -> bytes:
    content, old = path.read_bytes(), read_lines(path)
    ending = old[0][len(old[0].rstrip("\r\n")) :] or "\r\n"
    old[-1] += "" if old[-1].endswith(("\r", "\n")) else ending

    def parts() -> Iterator[str]:
        # A quoted note may run over several lines.
        for start, stop in zip(starts, [*starts[1:], len(old) + 1], strict=True):
            if start not in lines:
                yield from old[start - 1 : stop - 1]
            elif cells := lines[start]:
                yield _line(cells, delimiter, ending)
        yield from (_line(cells, delimiter, ending) for cells in new)

    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _encoded("".join(parts()), "utf-16")
    # Windows-1252 cannot hold every name, so it becomes UTF-8 as Excel writes that.
    is_unmarked = content.decode(errors="ignore").encode() == content and not content.startswith(codecs.BOM_UTF8)
    return _encoded("".join(parts()), "utf-8" if is_unmarked else "utf-8-sig")


def _edited_workbook(
    path: Path, number: int, records: dict[int, list[str]], lines: Lines, new: list[list[str]]
) -> bytes:
    import openpyxl

    workbook = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), rich_text=True)
    sheet = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"][number]
    with zipfile.ZipFile(path) as archive:
        is_fragile = any(map(_FRAGILE_PART.match, archive.namelist()))
    has_formula = any(cell.data_type == "f" for each in workbook.worksheets for row in each.rows for cell in row)
    if is_fragile or has_formula or any(merged.max_row > merged.min_row for merged in sheet.merged_cells.ranges):
        raise NcdError(f"{path} has formulas, merged rows, pictures or macros that saving would damage; save it as CSV")
    last = max(line for line, cells in records.items() if any(cells))
    for line, cells in (lines | dict(enumerate(new, last + 1))).items():
        before = dict(enumerate(records.get(line, [])))
        for at, text in enumerate(cells or [""] * len(before)):
            if text != before.get(at, ""):
                sheet.cell(line, at + 1).value = _encoded(text, "utf-8").decode() or None
    workbook.save(saved := io.BytesIO())
    return saved.getvalue()
