"""Recognising a dataset's layout and listing its clips. No video is read."""

import logging
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from ncd.datasets.clips import TEST, TRAIN, Listed
from ncd.datasets.clips_csv import read_clips_csv
from ncd.datasets.names import name_some
from ncd.datasets.public import parse_stem, read_official_lists
from ncd.errors import NcdError
from ncd.video.files import find_videos

logger = logging.getLogger(__name__)

_UNLABELLED = {"unlabeled", "unlabelled"}
_TRAIN_FOLDERS = {"train", "training"}
_TEST_FOLDERS = {"test", "testing"}
_VALIDATION_FOLDERS = {"val", "valid", "validation"}
# Never classes: the public datasets' archives, UCF11's folder per group, and the twin of `unlabelled`.
_NOT_A_CLASS = re.compile(r"(ucf[-_]?(101|50|11)|hmdb[-_]?51)([-_].*)?|v_.+_\d\d|labell?ed", re.IGNORECASE)


def list_clips(root: Path) -> list[Listed]:
    if not root.is_dir():
        problem = "is a file; name the folder that holds it" if root.exists() else "does not exist"
        raise NcdError(f"data.root: {root} {problem}")
    if tables := sorted(root.glob("[Cc][Ll][Ii][Pp][Ss].[Cc][Ss][Vv]")):
        return read_clips_csv(tables[-1])
    paths = find_videos(root)
    if not paths:
        raise NcdError(f"data.root: {root} holds no videos and no clips.csv")
    return _list_folders(root, paths)


def _list_folders(root: Path, paths: list[str]) -> list[Listed]:
    folders = _without_wrappers({path.rpartition("/")[0] for path in paths})
    subset_folders = _subset_folders(folders.values())
    official_lists = cache(lambda dataset: read_official_lists(root, dataset))
    clips, loose, unlisted = [], [], []
    for path in paths:
        folder, _, file_name = path.rpartition("/")
        stem = file_name.rpartition(".")[0]
        name = parse_stem(stem)
        parts = folders[folder]
        lists = official_lists(name.dataset)
        subsets = lists.get(stem.lower(), ())
        if lists and not subsets:
            unlisted.append(path)
        if parts and parts[0] in subset_folders:
            subsets, parts = subset_folders[parts[0]] or subsets, parts[1:]

        if any(part.casefold() in _UNLABELLED for part in parts):
            label = None
        elif parts and name.dataset != "ixmas":  # IXMAS is also kept in a folder per subject or camera
            label = parts[0]
        else:
            label = name.label
            if label is None:
                loose.append(path)
        clips.append(Listed(path, label, name.group, name.view, name.performance, subsets))
    if loose and any(clip.label for clip in clips):
        logger.warning("Videos in no class folder count as unlabelled: %s", name_some(loose))
    if unlisted:
        logger.warning("Not in the official lists, so split with their groups: %s", name_some(unlisted))
    return clips


def _without_wrappers(folders: set[str]) -> dict[str, list[str]]:
    """Each folder's parts, less those that only hold the class folders, as unpacked archives do."""
    inner = {
        folder: [part for part in folder.split("/") if part and not _NOT_A_CLASS.fullmatch(part)] for folder in folders
    }
    while all(len(parts) > 1 for parts in inner.values()):
        outermost = {parts[0].casefold() for parts in inner.values()}
        if len(outermost) > 1 or outermost & _UNLABELLED:
            break
        inner = {folder: parts[1:] for folder, parts in inner.items()}
    return inner


def _subset_folders(folders: Collection[list[str]]) -> dict[str, tuple[str, ...]]:
    """The subsets that top folders such as `train` and `test` stand for. Empty if they are classes."""
    tops = {parts[0] for parts in folders if parts}
    train, test, validation = (
        {top for top in tops if top.casefold() in names}
        for names in (_TRAIN_FOLDERS, _TEST_FOLDERS, _VALIDATION_FOLDERS)
    )
    if train and (held_out := test or validation):
        return dict.fromkeys(train | validation, (TRAIN,)) | dict.fromkeys(held_out, (TEST,))
    # Alone, `train` is a class unless it holds nothing but folders. It then says nothing about the split.
    return {top: () for top in train if [top] not in folders}
