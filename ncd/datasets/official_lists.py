"""The train and test lists that UCF101 and HMDB51 publish."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ncd.datasets.annotations import TEST, TRAIN, UNUSED
from ncd.datasets.spreadsheet import read_lines
from ncd.errors import NcdError

_FOLDS = 3
_LIST_FOLDER = re.compile(r"traintest|testtrain|split|list|annotation", re.IGNORECASE)
_LIST_FILES = {
    "ucf": re.compile(r"(?P<subset>train|test)list0(?P<fold>[123])\.txt"),
    "hmdb": re.compile(r"[^.].*_test_split(?P<fold>[123])\.txt"),
}
_UCF_STEM = re.compile(r"v_[^/\\]+_g\d\d_c\d\d")
_HMDB_LINE = re.compile(r'\s*"?(?:.*[/\\])?(?P<stem>.+)\.\w+"?[\s,;]+"?(?P<code>[012])[\s,;"]*')
_HMDB_CODES = {"0": UNUSED, "1": TRAIN, "2": TEST}


def read_official_lists(root: Path, dataset: str) -> dict[str, tuple[str, ...]]:
    """Each listed clip's subset in every fold, by its stem in lower case. Empty if there are no lists."""
    subsets: dict[str, list[str]] = defaultdict(lambda: [""] * _FOLDS)
    for path, name in _find_lists(root, dataset):
        fold = int(name["fold"]) - 1
        entries = _read_ucf_list(path, name["subset"]) if dataset == "ucf" else _read_hmdb_list(path)
        for line, stem, subset in entries:
            if subsets[stem][fold] not in ("", subset):
                raise NcdError(
                    f"{path}, line {line}: {stem} is listed as both {subsets[stem][fold]} and {subset}; "
                    "remove one of the two"
                )
            subsets[stem][fold] = subset
    return {stem: tuple(by_fold) for stem, by_fold in subsets.items()}


def _find_lists(root: Path, dataset: str) -> list[tuple[Path, re.Match[str]]]:
    """The lists of the nearest folder that has any: inside the root first, then beside it."""
    if dataset not in _LIST_FILES:
        return []
    for start in dict.fromkeys([root, root.absolute().parent, root.resolve().parent]):
        for folder in _list_folders(start, depth=2):
            names = ((path, _LIST_FILES[dataset].fullmatch(path.name.lower())) for path in folder.glob("*"))
            if lists := {path: name for path, name in names if name}:
                return sorted(lists.items())
    return []


def _list_folders(folder: Path, depth: int) -> Iterator[Path]:
    yield folder
    if depth:
        for child in sorted(path for path in folder.glob("*") if _LIST_FOLDER.search(path.name)):
            yield from _list_folders(child, depth - 1)


def _read_ucf_list(path: Path, subset: str) -> Iterator[tuple[int, str, str]]:
    for line, text in enumerate(read_lines(path), start=1):
        if stem := _UCF_STEM.search(text.lower()):
            yield line, stem[0], subset


def _read_hmdb_list(path: Path) -> Iterator[tuple[int, str, str]]:
    for line, text in enumerate(read_lines(path), start=1):
        if entry := _HMDB_LINE.fullmatch(text.lower()):
            yield line, entry["stem"], _HMDB_CODES[entry["code"]]
        elif ".avi" in text.lower():
            raise NcdError(f"{path}, line {line}: expected a file name, then 0 (unused), 1 (train) or 2 (test)")
