"""The labels file: the names that a person gave to clips. It is only ever read."""

from dataclasses import dataclass
from pathlib import Path

from ncd.datasets.cells import read_name
from ncd.datasets.scan import KEY
from ncd.datasets.spreadsheet import Row, read_lines, read_table
from ncd.errors import NcdError
from ncd.pipeline.csv_files import unguard


@dataclass(frozen=True)
class LabelRow:
    line: int
    path: str
    label: str  # "" says nothing
    key: str


@dataclass(frozen=True)
class LabelsFile:
    path: Path
    rows: list[LabelRow]

    @classmethod
    def read(cls, path: Path) -> "LabelsFile":
        """An absent or blank file has no rows."""
        if not path.exists() or not "".join(read_lines(path)).strip():
            return cls(path, [])
        rows = []
        for row in read_table(path, ["path", "label"], ["key"]).rows:
            try:
                rows.append(_read_row(row))
            except NcdError as error:
                raise NcdError(f"{path}, line {row.line}: {error}") from None
        return cls(path, rows)

    def place(self, row: LabelRow) -> str:
        return f"{self.path}, line {row.line}"

    def plain_rows(self) -> list[dict[str, str]]:
        """Every row, whether it applies or not, so that the report can save the file again and lose none."""
        return [{"path": row.path, "label": row.label, "key": row.key} for row in self.rows]


def _read_row(row: Row) -> LabelRow:
    path, label, key = unguard(row.cells["path"]), read_name(unguard(row.cells["label"])), row.cells["key"].lower()
    if label and not (path or key):
        raise NcdError(f"{label!r} has neither a path nor a key; fill one in or remove the row")
    if label and key and not KEY.fullmatch(key):
        raise NcdError(f"{row.cells['key']!r} is not a clip's key; restore it, or empty the cell to go by the path")
    return LabelRow(row.line, path, label, key)
