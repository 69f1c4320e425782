"""The start and end that a row of a table gives."""

import re
from typing import NamedTuple

from ncd.datasets.columns import TIMES, in_milliseconds
from ncd.datasets.spreadsheet import Row, Table
from ncd.errors import NcdError

_TIME = re.compile(
    r"(?:(?:(\d{1,3}):)?(\d{1,4}):)?((?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?0?\d)?)(?P<unit> ?s(?:ec)?)?"
)
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,\s'])\d{3}((?P=mark)\d{3})*(?P<fraction>(?!(?P=mark))[.,]\d+)?")
_DAY_SECONDS = 24 * 3600
# Durations are often rounded to whole seconds.
_ROUNDING_SECONDS = 1.0


class Span(NamedTuple):
    """In seconds. None is the file's start or end."""

    start: float | None = None
    end: float | None = None


def _without_grouping(number: str) -> str:
    """`1,234.5` and `1 234` can be read in only one way, unlike `1,234`."""
    grouped = _GROUPED.fullmatch(number)
    return number.replace(grouped["mark"], "") if grouped and not _MAYBE_THOUSANDS.fullmatch(number) else number


class SpanReader:
    def __init__(self, table: Table) -> None:
        self._headings = {column: table.headings[column] for column in TIMES if column in table.headings}
        self._in_milliseconds = {column for column, heading in self._headings.items() if in_milliseconds(heading)}
        # Which marks the file's unambiguous times use. Without any, the delimiter tells the locale.
        times = {_without_grouping(row.cells[column]) for row in table.rows for column in self._headings}
        marks = {mark for time in times for mark in ".," if mark in time and not _MAYBE_THOUSANDS.fullmatch(time)}
        self._decimal_marks = marks or {"," if table.delimiter == ";" else "."}

    def read(self, row: Row) -> Span:
        start, end, duration = (self._seconds(column, row.cells[column]) for column in TIMES)
        if duration is not None:
            implied_end = round((start or 0) + duration, 3)
            if end is None:
                end = implied_end
            elif abs(end - implied_end) > _ROUNDING_SECONDS:
                heading = self._headings["duration"]
                raise NcdError(
                    f"{heading} ({row.cells['duration']}) is not the time from start to end; "
                    f"mend it, or call the column {'#' + heading!r} to have it ignored"
                )
        if end is not None and end <= (start or 0):
            raise NcdError(f"end ({row.cells['end'] or end}) must come after start ({row.cells['start'] or 0})")
        return Span(start or None, end)

    def _seconds(self, column: str, written: str) -> float | None:
        # R writes NA for an empty cell.
        if written in ("", "NA"):
            return None
        heading, time = self._headings[column], _TIME.fullmatch(_without_grouping(written))
        if not time:
            raise NcdError(f"{heading} must be seconds such as 75.5, or a time such as 1:15.5, not {written!r}")
        is_milliseconds = column in self._in_milliseconds and not (time[2] or time["unit"])
        thousands = _MAYBE_THOUSANDS.fullmatch(written)
        if thousands and (is_milliseconds or thousands[1] not in self._decimal_marks):
            whole = written.replace(thousands[1], "")
            raise NcdError(f"{heading} {written!r} is ambiguous; write {whole}, or {written}0 for the fraction")
        hours, minutes, seconds, _ = time.groups("0")
        total = 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))
        if time[1] and total >= _DAY_SECONDS and not float(seconds.replace(",", ".")):
            raise NcdError(
                f"{heading} {written!r} is a day or more, as Excel makes of minutes and seconds from 24:00 up; "
                f"write 0:{hours}:{minutes}, or seconds"
            )
        return round(total / 1000 if is_milliseconds else total, 3)
