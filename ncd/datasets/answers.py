"""Applying the labels file to the clips that the open-world loop sees without a label."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ncd.datasets.annotations import Annotation
from ncd.datasets.cells import find_file
from ncd.datasets.class_names import ClassNames
from ncd.datasets.content_hashes import content_hashes
from ncd.datasets.labels_file import LabelRow, LabelsFile
from ncd.datasets.params import SplitParams
from ncd.datasets.split import assign_roles
from ncd.errors import NcdError

logger = logging.getLogger(__name__)

_WARNINGS_SHOWN = 10


def labels_by_key(
    file: LabelsFile, root: Path, clips: list[Annotation], split: SplitParams, hash_cache: Path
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
    keys = _keys(rows, root, clips, hash_cache)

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


def _keys(rows: list[LabelRow], root: Path, clips: list[Annotation], hash_cache: Path) -> dict[LabelRow, list[str]]:
    """The dataset's clips that each row means. A path is matched by content, so any copy or link will do."""
    files, folder = {}, str(root.resolve())
    for row in rows:
        if not row.key:
            with suppress(NcdError):
                files[row] = find_file(row.path, folder)
    hashes = content_hashes(root, files.values(), hash_cache)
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
