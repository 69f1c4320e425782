"""Reading text files, and writing CSV that a spreadsheet can open safely: text never becomes a formula."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from numbers import Number
from pathlib import Path

from ncd.core.files import write_atomically
from ncd.errors import NcdError, printable

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# What Excel saves as "CSV UTF-8", "Unicode text" and "CSV".
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, with their endings."""
    from charset_normalizer import from_bytes

    # Its scores of what looks like language mislead on short tables, so every reading is kept and the order decides.
    readings = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    reading = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if reading is None or "\0" in str(reading):
        raise NcdError(
            f'{path} is not text in a known encoding, or holds a null byte; save it as UTF-8 (in Excel, "CSV UTF-8")'
        )
    return list(io.StringIO(str(reading).removeprefix("\ufeff"), newline=""))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_atomically(path, csv_text(header, rows).encode("utf-8", "backslashreplace"))


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Numbers stay numbers, negative ones too, and None is an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows([_guard(cell) for cell in row] for row in (header, *rows))
    return text.getvalue()


def unguard(cell: str) -> str:
    """The text that `write_csv` was given for this cell."""
    return cell.removeprefix("'") if _needs_guard(cell) else cell


def _guard(cell: object) -> object:
    if cell is None or isinstance(cell, Number):
        return cell
    return f"'{cell}" if _needs_guard(str(cell)) else cell


def _needs_guard(text: str) -> bool:
    # Text that already looks guarded gets one more apostrophe, so that `unguard` is an exact inverse.
    return text.lstrip("'").startswith(FORMULA_STARTS)


def aligned(rows: Sequence[Sequence[object]], alignments: str = "<") -> list[str]:
    """The lines of a table for a terminal. `alignments` has < or > for each column; further ones go to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    template = "  ".join(
        f"{{:{side}{width}}}" for side, width in zip(alignments.ljust(len(widths), ">"), widths, strict=False)
    )
    return [template.format(*row).rstrip() for row in cells]
