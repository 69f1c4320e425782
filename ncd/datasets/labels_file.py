"""Reading the labels file, in which a person names clips. Format 2 adds the column `applies_to` to format 1."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ncd.core.tables import unguard
from ncd.datasets.columns import TIMES
from ncd.datasets.names import IGNORED, means_no_class
from ncd.datasets.scan import KEY, span_of
from ncd.datasets.spans import Span, SpanReader
from ncd.datasets.spreadsheet import Row, at_line, choose_table, is_blank, is_saved_as, read_name, read_table
from ncd.errors import NcdError

logger = logging.getLogger(__name__)

REQUIRED_COLUMNS, OPTIONAL_COLUMNS = ["path", "label"], ["key", "applies_to", *TIMES]
# What a row applies to. With none it means what it did in format 1.
UNSTATED, CLIP, CLUSTER, CLASS = SCOPES = "", "clip", "cluster", "class"


@dataclass(frozen=True)
class LabelRow:
    line: int  # 0 for a row that is not in the file yet
    path: str  # in a row that applies to a class, the dataset's name for it
    label: str  # "" says nothing
    key: str
    span: Span
    scope: str = UNSTATED


@dataclass(frozen=True)
class LabelsFile:
    path: Path
    rows: list[LabelRow]

    @classmethod
    def read(cls, path: Path) -> "LabelsFile":
        """An absent or blank file has no rows."""
        path = saved_as(path)
        for other in _namesakes(path):
            if not (path.exists() and other.samefile(path)):
                logger.warning("%s is not used; the labels file is %s", other, path.name)
        if not path.exists() or is_blank(path):
            return cls(path, [])
        table = read_table(path, REQUIRED_COLUMNS, OPTIONAL_COLUMNS)
        spans, rows = SpanReader(table), []
        for row in table.rows:
            with at_line(path, row.line):
                rows.append(_read_row(row, spans.read(row)))
        for warning in table.warnings:
            logger.warning("%s", warning)
        return cls(path, rows)

    def place(self, row: LabelRow) -> str:
        return f"{self.path}, line {row.line}"

    def renames(self) -> dict[str, str]:
        """The new name of each of the dataset's classes that has one."""
        first: dict[str, LabelRow] = {}
        for row in self.rows:
            if row.scope == CLASS and row.label and first.setdefault(row.path, row).label != row.label:
                raise NcdError(f"{self.place(row)}: {row.path!r} is renamed on line {first[row.path].line} too")
        return {name: row.label for name, row in first.items()}


def saved_as(path: Path) -> Path:
    """The file itself, or in its absence the same table under another ending, such as `.xlsx`."""
    return path if path.exists() else choose_table(_namesakes(path), path.name) or path


def _namesakes(path: Path) -> list[Path]:
    return sorted(file for file in path.parent.glob("*") if is_saved_as(file.name, path.stem) and file.is_file())


def _read_row(row: Row, span: Span) -> LabelRow:
    path, label, key = unguard(row.cells["path"]), read_name(row.cells["label"]), row.cells["key"].lower()
    if (scope := row.cells["applies_to"].lower()) not in SCOPES:
        raise NcdError(f"applies_to is {scope!r}; write {CLIP}, {CLUSTER}, {CLASS} or nothing, or upgrade ncd")
    if scope == CLASS and (label == IGNORED or means_no_class(label)):
        raise NcdError(f"{label!r} cannot name a class; write a name or remove the row")
    if label and not (path or key):
        raise NcdError(f"{label!r} has neither a path nor a key; fill one in or remove the row")
    if label and key and not KEY.fullmatch(key):
        raise NcdError(f"{row.cells['key']!r} is not a clip's key; restore it, or empty the cell to go by the path")
    if label and key and any(span) and span != span_of(key):
        raise NcdError("the key and the times mean different spans; empty one or the other")
    return LabelRow(row.line, path, label, key, span_of(key) if label and key else span, scope)
