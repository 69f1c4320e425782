"""The public datasets: what their file names say, and the train and test lists that they publish."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from ncd.core.tables import read_lines
from ncd.datasets.clips import TEST, TRAIN, UNUSED
from ncd.errors import NcdError

_UCF101 = re.compile(r"v_(?P<label>.+)_g(?P<group>\d\d)_c\d\d")  # UCF50 too
# Cameras name their files much as UCF11 and IXMAS do, so these two are held to their own classes.
_UCF11 = re.compile(
    r"v_(?P<label>biking|diving|golf|juggle|jumping|riding|shooting|spiking|swing|tennis|walk_dog)"
    r"_(?P<group>\d\d)_\d\d"
)
_IXMAS = re.compile(
    r"(?P<action>(?P<subject>[A-Za-z]+)\d_\d\d?_(?P<label>nothing|check.watch|cross.arms|scratch.head|sit.down|get.up"
    r"|turn.around|walk|wave|punch|kick|point|pick.up|throw[a-z_-]*))_(?P<view>cam[0-4])(?P<frames>_frames_\d+_\d+)?"
)
# Only underscores part the source video's title from the class, so classes of two words are spelt out.
_HMDB51 = re.compile(
    r"(?P<source>.+?)_(?P<label>brush_hair|climb_stairs|draw_sword|fall_floor|flic_flac|kick_ball|ride_bike"
    r"|ride_horse|shake_hands|shoot_ball|shoot_bow|shoot_gun|swing_baseball|sword_exercise|[a-z]+)"
    r"_[fhul]_[cn]m_np\d+_[a-z]{2}_[a-z]{3}_\d+"
)
TITLES = {"ucf": "UCF101, UCF50 or UCF11", "ixmas": "IXMAS", "hmdb": "HMDB51"}
# So many names of one dataset are a copy of it, however much else lies beside them.
_CLIPS_OF_A_COPY = 20
_FOLDS = 3
_LIST_FOLDER = re.compile(r"traintest|testtrain|split|list|annotation", re.IGNORECASE)
_LIST_FILES = {
    "ucf": re.compile(r"(?P<subset>train|test)list0(?P<fold>[123])\.txt"),
    "hmdb": re.compile(r"[^.].*_test_split(?P<fold>[123])\.txt"),
}
_UCF_STEM = re.compile(r"v_[^/\\]+_g\d\d_c\d\d")
_HMDB_LINE = re.compile(r'\s*"?(?:.*[/\\])?(?P<stem>.+)\.\w+"?[\s,;]+"?(?P<code>[012])[\s,;"]*')
_HMDB_CODES = {"0": UNUSED, "1": TRAIN, "2": TEST}


@dataclass(frozen=True)
class FileName:
    dataset: str = ""
    label: str | None = None
    group: str = ""
    view: str = ""
    performance: str = ""


_PLAIN = FileName()


def parse_stem(stem: str) -> FileName:
    """All fields are empty for a name that follows none of the conventions."""
    if name := _UCF101.fullmatch(stem) or _UCF11.fullmatch(stem):
        return FileName("ucf", name["label"], f"g{name['group']}")
    if name := _IXMAS.fullmatch(stem):
        performance = name["action"] + (name["frames"] or "")
        return FileName("ixmas", name["label"], name["subject"], name["view"], performance)
    if "m_np" in stem and (name := _HMDB51.fullmatch(stem)):
        return FileName("hmdb", name["label"], name["source"])
    return _PLAIN


def public_names(paths: Collection[str], unlabelled: Collection[str]) -> dict[str, FileName]:
    """What the names say, by path, of the files that make up a public dataset. A stray name says nothing."""
    names = {path: name for path in paths if (name := parse_stem(file_stem(path))).dataset}
    counts = Counter(name.dataset for name in names.values())
    labelled = Counter(name.dataset for path, name in names.items() if path not in unlabelled)
    present = {
        dataset
        for dataset, count in counts.items()
        if count >= _CLIPS_OF_A_COPY or 2 * count > len(paths) or 2 * labelled[dataset] > len(paths) - len(unlabelled)
    }
    return {path: name for path, name in names.items() if name.dataset in present}


def file_stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]


def is_official_list(path: str) -> bool:
    return any(pattern.fullmatch(path.rpartition("/")[2].lower()) for pattern in _LIST_FILES.values())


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
