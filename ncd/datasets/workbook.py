"""The cells of an Excel workbook as text, as Excel shows them but with no digit rounded away."""

import io
import re
import warnings
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl

from ncd.errors import NcdError

_HOURS_AND_MINUTES = re.compile(r"\[?h+\]?:mm(?!:s)", re.IGNORECASE)


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet, from its first."""
    content = io.BytesIO(path.read_bytes())
    try:
        # It warns of styles and extensions that it would lose on saving.
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(content, data_only=True)
    except Exception:  # a damaged file raises errors of many kinds
        raise NcdError(f"{path} is damaged, or is no Excel workbook; save it as .xlsx or CSV") from None
    return {sheet.title: _rows(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"}


def _rows(sheet: Any) -> list[list[str]]:
    rows = [[_text(cell.value, cell.number_format) for cell in row] for row in sheet.iter_rows()]
    # A value that is merged down several rows holds for each of them.
    for merged in sheet.merged_cells.ranges:
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    return rows


def _text(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            padded = value == int(value) and set(number_format) == {"0"}
            return f"{int(value):0{len(number_format)}d}" if padded else f"{value:.15g}"
        case datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case time():
            return _clock(datetime.combine(datetime.min, value) - datetime.min, number_format)
        case timedelta():
            return _clock(value, number_format)
    return str(value)


def _clock(elapsed: timedelta, number_format: str) -> str:
    minutes, seconds = divmod(round(elapsed.total_seconds(), 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    # Excel takes a typed 1:15 for hours and minutes. It shows, and saves in a CSV, what was typed.
    if _HOURS_AND_MINUTES.search(number_format) and not seconds:
        return f"{hours}:{minutes:02}"
    return f"{hours}:{minutes:02}:{seconds:06.3f}".removesuffix(".000")
