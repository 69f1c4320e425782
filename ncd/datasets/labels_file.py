"""The labels file, in which a person names clips. It is only ever read."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ncd.core.tables import unguard
from ncd.datasets.columns import TIMES
from ncd.datasets.scan import KEY, span_of
from ncd.datasets.spans import Span, SpanReader
from ncd.datasets.spreadsheet import Row, at_line, choose_table, is_blank, is_saved_as, read_name, read_table
from ncd.errors import NcdError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelRow:
    line: int
    path: str
    label: str  # "" says nothing
    key: str
    span: Span


@dataclass(frozen=True)
class LabelsFile:
    path: Path
    rows: list[LabelRow]

    @classmethod
    def read(cls, path: Path) -> "LabelsFile":
        """An absent or blank file has no rows. It may be saved under another ending, such as `.xlsx`."""
        saved = sorted(file for file in path.parent.glob("*") if is_saved_as(file.name, path.stem) and file.is_file())
        path = path if path.exists() else choose_table(saved, path.name) or path
        for other in saved:
            if not (path.exists() and other.samefile(path)):
                logger.warning("%s is not used; the labels file is %s", other, path.name)
        if not path.exists() or is_blank(path):
            return cls(path, [])
        table = read_table(path, ["path", "label"], ["key", *TIMES])
        spans, rows = SpanReader(table), []
        for row in table.rows:
            with at_line(path, row.line):
                rows.append(_read_row(row, spans.read(row)))
        for warning in table.warnings:
            logger.warning("%s", warning)
        return cls(path, rows)

    def place(self, row: LabelRow) -> str:
        return f"{self.path}, line {row.line}"


def _read_row(row: Row, span: Span) -> LabelRow:
    path, label, key = unguard(row.cells["path"]), read_name(row.cells["label"]), row.cells["key"].lower()
    if label and not (path or key):
        raise NcdError(f"{label!r} has neither a path nor a key; fill one in or remove the row")
    if label and key and not KEY.fullmatch(key):
        raise NcdError(f"{row.cells['key']!r} is not a clip's key; restore it, or empty the cell to go by the path")
    if label and key and any(span) and span != span_of(key):
        raise NcdError("the key and the times mean different spans; empty one or the other")
    return LabelRow(row.line, path, label, key, span_of(key) if label and key else span)
