"""The labels file: the names that a person gave to clips, and the clips that they apply to. It is only ever read."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ncd.core.hashes import content_hashes
from ncd.core.tables import read_lines, unguard
from ncd.datasets.clips import Annotation
from ncd.datasets.names import ClassNames
from ncd.datasets.scan import KEY
from ncd.datasets.settings import SplitParams
from ncd.datasets.split import assign_roles
from ncd.datasets.spreadsheet import Row, find_file, read_name, read_table
from ncd.errors import NcdError

logger = logging.getLogger(__name__)

_WARNINGS_SHOWN = 10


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


def labels_by_key(
    file: LabelsFile, root: Path, clips: list[Annotation], split: SplitParams, store: Path
) -> dict[str, str]:
    """The name of each clip that a row applies to. Other rows get a warning, and contradictory ones an error."""
    rows = [row for row in file.rows if row.label]
    if not rows:
        return {}
    roles = assign_roles(clips, split)
    # In a benchmark the report shows hidden classes and the mixed pool as unlabelled, so they may be named too.
    pooled = {clip.key for clip in roles.mixed_pool(split.mixed_pool_share)}
    labelled = {clip.key: clip.label for clip in roles.labelled if clip.label and clip.key not in pooled}
    unlabelled = {clip.key for clip in roles.training} - labelled.keys()
    names = _names(file, rows, ClassNames(labelled.values()))
    keys = _keys(rows, root, clips, store)

    warnings = {row: f"{row.label!r} is taken as {name!r}" for row, name in names.items() if name != row.label}
    chosen: dict[str, LabelRow] = {}
    # Rows with a key come first, because they make exceptions to a row for the whole file.
    for row in sorted(rows, key=lambda row: not row.key):
        for key in unlabelled.intersection(keys[row]):
            first = chosen.setdefault(key, row)
            if names[first] != names[row] and bool(first.key) == bool(row.key):
                raise NcdError(
                    f"{file.place(row)}: {row.path or row.key!r} is called {row.label!r} here and "
                    f"{first.label!r} on line {first.line}; keep one of the two"
                )
    answers = {key: names[chosen[key]] for key in sorted(chosen)}
    for row in rows:
        if reason := _why_unused(names[row], keys[row], labelled, answers):
            warnings[row] = f"{row.path or row.key!r} {reason}, so this row is not used"
    _warn(file, warnings)
    return answers


def _names(file: LabelsFile, rows: list[LabelRow], classes: ClassNames) -> dict[LabelRow, str]:
    names = {}
    for row in rows:
        try:
            names[row] = classes.meaning(row.label)
        except NcdError as error:
            raise NcdError(f"{file.place(row)}: {error}") from None
    return names


def _keys(rows: list[LabelRow], root: Path, clips: list[Annotation], store: Path) -> dict[LabelRow, list[str]]:
    """The dataset's clips that each row means. A path is matched by content, so any copy or link will do."""
    files, folder = {}, str(root.resolve())
    for row in rows:
        if not row.key:
            with suppress(NcdError):
                files[row] = find_file(row.path, folder)
    hashes = content_hashes(root, files.values(), store)
    by_recording = defaultdict(list)
    for clip in clips:
        by_recording[clip.recording].append(clip.key)
    present = {clip.key for clip in clips}
    keys = {row: [row.key] if row.key in present else [] for row in rows}
    return keys | {row: by_recording[hashes[path]] for row, path in files.items()}


def _why_unused(name: str, keys: list[str], labelled: Mapping[str, str], answers: Mapping[str, str]) -> str:
    """Empty if the row applies, or only repeats what is known."""
    if not keys:
        return "is not among the dataset's clips"
    if any(name in (answers.get(key), labelled.get(key)) for key in keys):
        return ""
    if answered := [answers[key] for key in keys if key in answers]:
        return f"is called {answered[0]!r} by a row with its key"
    if classes := [labelled[key] for key in keys if key in labelled]:
        return f"has the label {classes[0]!r} in the dataset"
    return "is held out of training"


def _warn(file: LabelsFile, warnings: Mapping[LabelRow, str]) -> None:
    for row in sorted(warnings, key=lambda row: row.line)[:_WARNINGS_SHOWN]:
        logger.warning("%s: %s", file.place(row), warnings[row])
    if len(warnings) > _WARNINGS_SHOWN:
        logger.warning("%s: %d more rows have such warnings", file.path, len(warnings) - _WARNINGS_SHOWN)
