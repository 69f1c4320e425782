"""`clips.csv`: a dataset that lists its own clips."""

import logging
import re
from collections import defaultdict
from pathlib import Path

from ncd.datasets.clips import TEST, TRAIN, Listed
from ncd.datasets.names import name_some
from ncd.datasets.spreadsheet import Table, find_file, read_name, read_table
from ncd.errors import NcdError

logger = logging.getLogger(__name__)

_OPTIONAL_COLUMNS = ("label", "group", "view", "performance", "subset", "start", "end")
_TIME = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,4}):)?((?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?0?\d)?)")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def read_clips_csv(path: Path) -> list[Listed]:
    table = read_table(path, ["path"], _OPTIONAL_COLUMNS)
    if not table.rows:
        raise NcdError(f"{path} lists no clips; add a row for each, or remove the file to use the folders")
    folder = str(path.parent.resolve())
    decimal_marks = _decimal_marks(table)
    clips = []
    for row in table.rows:
        try:
            clips.append(_read_clip(row.cells, folder, decimal_marks))
        except NcdError as error:
            raise NcdError(f"{path}, line {row.line}: {error}") from None
    for column in ("label", "group", "view"):
        _warn_of_case_variants(path, column, {getattr(clip, column) or "" for clip in clips})
    return clips


def _read_clip(cells: dict[str, str], folder: str, decimal_marks: set[str]) -> Listed:
    subset = cells["subset"].casefold()
    if subset not in ("", TRAIN, TEST):
        raise NcdError(f"subset must be train, test or empty, not {cells['subset']!r}")
    start, end = (_read_seconds(column, cells[column], decimal_marks) for column in ("start", "end"))
    if end is not None and end <= (start or 0):
        raise NcdError(f"end ({cells['end']}) must come after start ({cells['start'] or 0})")
    return Listed(
        path=find_file(cells["path"], folder),
        label=read_name(cells["label"]) or None,
        group=read_name(cells["group"]),
        view=read_name(cells["view"]),
        performance=read_name(cells["performance"]),
        subsets=(subset,) if subset else (),
        start_seconds=start or None,
        end_seconds=end,
    )


def _decimal_marks(table: Table) -> set[str]:
    """Which marks the file's unambiguous times use. Without any, the delimiter tells the locale."""
    times = {row.cells[column] for row in table.rows for column in ("start", "end")}
    marks = {mark for time in times for mark in ".," if mark in time and not _MAYBE_THOUSANDS.fullmatch(time)}
    return marks or {"," if table.delimiter == ";" else "."}


def _read_seconds(column: str, written: str, decimal_marks: set[str]) -> float | None:
    if not written:
        return None
    time = _TIME.fullmatch(written)
    if not time:
        raise NcdError(f"{column} must be seconds such as 75.5, or a time such as 1:15.5, not {written!r}")
    thousands = _MAYBE_THOUSANDS.fullmatch(written)
    if thousands and thousands[1] not in decimal_marks:
        whole = written.replace(thousands[1], "")
        raise NcdError(f"{column} {written!r} is ambiguous; write {whole}, or {written}0 for the fraction")
    hours, minutes, seconds = time.groups("0")
    return round(3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", ".")), 3)


def _warn_of_case_variants(path: Path, column: str, names: set[str]) -> None:
    spellings = defaultdict(list)
    for name in names:
        spellings[name.casefold()].append(name)
    if variants := [name for same in spellings.values() if len(same) > 1 for name in same]:
        logger.warning("%s: %ss that differ only in case are kept apart: %s", path, column, name_some(variants))
