"""Recognising a dataset's layout and listing its clips. No video is read."""

import logging
import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ncd.core.tables import read_lines
from ncd.datasets.annotation_formats import may_be_annotations
from ncd.datasets.clips import TEST, TRAIN, VALIDATION, Listed, Listing
from ncd.datasets.clips_csv import read_clips_csv
from ncd.datasets.folder_names import is_action
from ncd.datasets.folders import CLASSES_FILE, Folder, FolderReader, describe
from ncd.datasets.names import IGNORED, caseless, folded, means_no_class, name_some, usual_spellings
from ncd.datasets.public import TITLES, FileName, file_stem, is_official_list, public_names, read_official_lists
from ncd.datasets.spreadsheet import choose_table, is_saved_as
from ncd.errors import NcdError
from ncd.video.files import Contents, Skipped, walk_folder, warn_of_skipped

logger = logging.getLogger(__name__)


def list_clips(root: Path, setting: str = "") -> list[Listed]:
    """The clips of `read_dataset`, with its warnings logged."""
    listing = read_dataset(root, setting)
    warn_of_skipped(listing.skipped)
    for warning in listing.warnings:
        logger.warning("%s", warning)
    return listing.clips


def read_dataset(root: Path, setting: str = "") -> Listing:
    """A table speaks for its own folder, BORIS's and ELAN's files for their videos, and folders for the rest.

    Errors name the `setting` that gave the root.
    """
    place = f"{setting}: {root}" if setting else root
    if not root.is_dir():
        problem = "is a file; name the folder that holds it" if root.exists() else "does not exist"
        raise NcdError(f"{place} {'links to a folder that is missing or not mounted' if _dangles(root) else problem}")
    contents = walk_folder(root)
    listing = Listing()
    tables = _find_tables(root, contents)
    for table in tables.values():
        listing.extend(read_clips_csv(root, table))
    # Groups are often titles of videos, in which a space or a hyphen tells two apart.
    for column in ("group", "view"):
        _use_one_spelling(listing, column, caseless)
    unlisted = _unlisted(root, contents.videos, {clip.path for clip in listing.clips})
    used = {*tables.values(), *(clip.path for clip in listing.clips)}
    paths = [path for path in unlisted if not _table_over(path, tables)]
    annotations = [
        entry.path for entry in contents.skipped if entry.path not in used and may_be_annotations(root, entry)
    ]
    overruled = {path: over for path in annotations if (over := _table_over(path, tables))}
    listing.skipped = [Skipped(path, f"{table!r} is read in its place") for path, table in overruled.items()]
    used.update(overruled)
    spans, mentioned = list[Listed](), set[str]()
    if annotations := [path for path in annotations if path not in overruled]:
        from ncd.datasets.annotation_files import read_annotation_files

        annotated = read_annotation_files(root, annotations, paths)
        spans, mentioned = annotated.listing.clips, annotated.mentioned
        listing.extend(replace(annotated.listing, clips=[]))
        used.update(annotated.files)
    if paths:
        listing.extend(_list_folders(root, paths, spans, mentioned))
        used.add(CLASSES_FILE)
        if any(len(clip.subsets) > 1 for clip in listing.clips):
            used.update(entry.path for entry in contents.skipped if is_official_list(entry.path))
    listing.skipped += [_beside_table(entry, tables) for entry in contents.skipped if entry.path not in used]
    listing.skipped += [
        Skipped(path, f"{over!r} does not list it") for path in unlisted if (over := _table_over(path, tables))
    ]
    if not listing.clips:
        clues = [f"; {entry.path!r} is skipped: {entry.reason}" for entry in listing.skipped if not entry.harmless]
        raise NcdError(f"{place} holds no videos and no clips.csv{clues[0] if clues else ''}")
    _drop_labels_that_mean_none(listing)
    _use_one_spelling(listing, "label", folded)
    _settle_subsets(listing)
    return listing


def _dangles(path: Path) -> bool:
    return path.is_symlink() and not path.exists()


def _is_clips_table(path: str) -> bool:
    return is_saved_as(posixpath.basename(path), "clips")


def _find_tables(root: Path, contents: Contents) -> dict[str, str]:
    """The path of each folder's table, by that folder. One further down is not read."""
    by_folder = defaultdict(list)
    for entry in contents.skipped:
        if _is_clips_table(entry.path):
            by_folder[posixpath.dirname(entry.path)].append(root / entry.path)
    tables: dict[str, str] = {}
    for folder, files in sorted(by_folder.items()):
        if not _table_over(f"{folder}/", tables) and (file := choose_table(files, "clips.csv")):
            tables[folder] = posixpath.join(folder, file.name)
    return tables


def _table_over(path: str, tables: Mapping[str, str]) -> str | None:
    while path and tables:
        path = path.rpartition("/")[0]
        if path in tables:
            return tables[path]
    return None


def _beside_table(entry: Skipped, tables: Mapping[str, str]) -> Skipped:
    if not _is_clips_table(entry.path):
        return entry
    table = _table_over(entry.path, tables)
    return Skipped(entry.path, f"the table is not used, for {table!r} is" if table else "it has no header with a path")


def _unlisted(root: Path, videos: list[str], listed: set[str]) -> list[str]:
    """A table may reach a file by a link, or spell it in another case where the file system allows that."""

    def identity(path: str) -> object:
        return (status := (root / path).stat()).st_dev, status.st_ino

    others = [path for path in videos if path not in listed]
    if not (others and (elsewhere := set(map(identity, listed.difference(videos))))):
        return others
    return [path for path in others if not os.path.exists(root / path) or identity(path) not in elsewhere]  # noqa: PTH110


def _list_folders(root: Path, paths: list[str], spans: list[Listed], mentioned: Collection[str]) -> Listing:
    """A video that has `spans` is listed as those, and takes all but a label from its folders."""
    stated = [line.strip() for line in read_lines(root / CLASSES_FILE)] if (root / CLASSES_FILE).is_file() else []
    reader = FolderReader(stated)
    homes = _homes(paths)
    unlabelled = {home for home in set(homes.values()) if reader.is_unlabelled(home)}
    names = public_names(paths, {path for path in paths if homes[path] in unlabelled})
    homes |= {path: _without_subject(homes[path], name) for path, name in names.items() if name.dataset == "ixmas"}
    spans_of = defaultdict(list)
    for span in spans:
        spans_of[span.path].append(span)
    recording_homes = _homes_of_recordings(reader, homes, spans, mentioned)
    try:
        folders = reader.read(set(homes.values()) - recording_homes)
    except NcdError as error:
        raise NcdError(f"{root}: {error}") from None
    folders |= {home: replace(reader.read([home])[home], label=None) for home in recording_homes}
    named_homes = _homes_of_named_classes(reader, homes, folders, names)
    folders |= {home: replace(folders[home], label=None) for home in named_homes}
    lists = {dataset: read_official_lists(root, dataset) for dataset in sorted({n.dataset for n in names.values()})}
    # With nothing held out beside it, `train/` says nothing about the split.
    holds_out = any(folder.subset in (TEST, VALIDATION) for folder in folders.values())

    listing = Listing(layout=describe(folders))
    found_classes = {folded(folder.label) for folder in folders.values() if folder.label}
    if absent := {name for name in stated if name and folded(name) not in found_classes}:
        listing.warnings.append(f"{CLASSES_FILE} names no folder of videos with {name_some(absent)}")
    if any(folder.subset == TRAIN for folder in folders.values()) and (
        outside := {home for home, folder in folders.items() if folder.label and not folder.subset}
    ):
        listing.warnings.append(f"Trained on, for lying in neither a train nor a test folder: {name_some(outside)}")
    loose, unlisted, plain = [], [], FileName()
    for path in paths:
        folder, name = folders[homes[path]], names.get(path, plain)
        label = name.label if homes[path] in named_homes else folder.label
        subsets = lists[name.dataset].get(file_stem(path).lower(), ()) if name.dataset else ()
        if lists.get(name.dataset) and not subsets:
            unlisted.append(path)
        if not (label or folder.unlabelled_by or path in spans_of):
            loose.append(path)
        if folder.subset and holds_out:
            subsets = (folder.subset,)
        group, view = name.group or folder.group, name.view or folder.view
        if path in spans_of:
            listing.clips += [replace(span, group=group, view=view, subsets=subsets) for span in spans_of[path]]
        else:
            listing.clips.append(Listed(path, label, group, view, name.performance, subsets))

    for dataset, official in lists.items():
        gives = "classes and groups" if named_homes else "groups"
        split = ", and its official lists give the split" if official else ""
        listing.layout.append(f"The files are named as in {TITLES[dataset]}, which gives their {gives}{split}.")
    if spans and (unused := found_classes - {folded(span.label or "") for span in spans}):
        others = {folder.label for folder in folders.values() if folder.label and folded(folder.label) in unused}
        listing.layout.append(f"These classes come from folders, and are in no annotation: {name_some(others)}.")
    if loose and any(clip.label and clip.path not in spans_of for clip in listing.clips):
        listing.warnings.append(f"Videos in no class folder count as unlabelled: {name_some(loose)}")
    elif loose and spans:
        listing.layout.append(f"These have no annotation, and count as unlabelled: {name_some(loose)}.")
    elif loose:
        listing.layout.append("No folder names a class, so every video is unlabelled.")
    if unlisted:
        listing.warnings.append(f"Not in the official lists, so split with their groups: {name_some(unlisted)}")
    return listing


def _homes(paths: list[str]) -> dict[str, str]:
    """The folder that speaks for each video. One that only wraps a video of its own name, inside another, does not."""
    homes = {path: posixpath.dirname(path) for path in paths}
    sizes = Counter(homes.values())
    for path, home in homes.items():
        above, _, name = home.rpartition("/")
        if (
            above
            and sizes[home] == 1
            and name == file_stem(path)
            and not is_action(name)
            and any(map(str.isdigit, name))
        ):
            homes[path] = above
    return homes


def _homes_of_recordings(
    reader: FolderReader, homes: Mapping[str, str], spans: list[Listed], mentioned: Collection[str]
) -> set[str]:
    """A folder that holds an annotated video is no class, unless it is named as one and holds other videos too."""
    if not mentioned:
        return set()
    labels, annotated = {folded(span.label or "") for span in spans}, {span.path for span in spans}
    with_others = {home for path, home in homes.items() if path not in annotated}
    return {
        home
        for home in {homes[path] for path in mentioned}
        if home not in with_others or not any(reader.is_class_name(n) or folded(n) in labels for n in home.split("/"))
    }


def _without_subject(home: str, name: FileName) -> str:
    """IXMAS is also kept in a folder for each subject or take."""
    return "/".join(part for part in home.split("/") if part.rstrip("0123456789").casefold() != name.group.casefold())


def _homes_of_named_classes(
    reader: FolderReader, homes: Mapping[str, str], folders: Mapping[str, Folder], names: Mapping[str, FileName]
) -> set[str]:
    """The folders that are no class and hold a public dataset, whose file names then give the classes."""
    sizes, named = Counter(homes.values()), Counter(homes[path] for path in names)
    public = {home for home, count in named.items() if 2 * count > sizes[home] and not folders[home].unlabelled_by}
    inside = {home for home in public if folders[home].label}
    labels = {folded(folders[home].label or "") for home in inside}
    classes = {folded(name.label or "") for path, name in names.items() if homes[path] in inside}
    # The one folder around all the classes of a dataset is not a class.
    if (
        len(labels) == 1 < len(classes)
        and labels.isdisjoint(classes)
        and not any(reader.is_class_name(folders[home].label or "") for home in inside)
    ):
        return public
    return {home for home in public if not folders[home].label}


def _drop_labels_that_mean_none(listing: Listing) -> None:
    labels = {clip.label for clip in listing.clips if clip.label}
    if none := {label for label in labels if means_no_class(label) or folded(label) == IGNORED}:
        listing.clips = [replace(clip, label=None) if clip.label in none else clip for clip in listing.clips]
        listing.layout.append(f"Clips labelled {name_some(none)} are unlabelled.")


def _use_one_spelling(listing: Listing, column: str, same: Callable[[str], str]) -> None:
    usual = usual_spellings(filter(None, (getattr(clip, column) for clip in listing.clips)), same)
    changes: dict[str, Any] = {name: {column: spelling} for name, spelling in usual.items() if name != spelling}
    listing.clips = [
        replace(clip, **change) if (change := changes.get(getattr(clip, column))) else clip for clip in listing.clips
    ]
    spellings = Counter(usual.values())
    if merged := [name for name in usual if spellings[usual[name]] > 1]:
        listing.warnings.append(f"Spellings of one {column} count as one: {name_some(merged)}")


def _settle_subsets(listing: Listing) -> None:
    counts = Counter(clip.subsets[0] for clip in listing.clips if len(clip.subsets) == 1)
    if counts[VALIDATION]:
        role = TRAIN if counts[TEST] else TEST
        listing.clips = [replace(c, subsets=(role,)) if c.subsets == (VALIDATION,) else c for c in listing.clips]
        use = "train, since there are test clips" if counts[TEST] else "stand in for test clips"
        listing.layout.append(f"The validation clips {use}.")
    if held_out := counts[TEST] or counts[VALIDATION]:
        listing.layout.append(f"Held out for testing: {held_out:,} of {len(listing.clips):,} clips.")
        if held_out == len(listing.clips):
            listing.warnings.append("Every clip is held out for testing, so there is nothing to train on")
