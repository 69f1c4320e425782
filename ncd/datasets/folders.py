"""Reading classes, subsets, groups and views from folders.

A folder is judged by its own name and by what it holds, so that one more folder beside it changes nothing.
Where that cannot tell which of two levels holds the classes, the layout is refused.
"""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from ncd.datasets import folder_names as names
from ncd.datasets.names import caseless, folded, name_some
from ncd.errors import NcdError

CLASSES_FILE = "classes.txt"


@dataclass(frozen=True)
class Folder:
    """What the path of a folder says of the videos in it."""

    candidates: tuple[str, ...] = ()  # the parts that could be the class, outermost first
    label: str | None = None
    unlabelled_by: str = ""  # the part that says that there is no label
    subset: str = ""
    group: str = ""
    view: str = ""


@dataclass
class _Node:
    """A candidate, and the candidates under it, by their folded names."""

    name: str = ""
    has_videos: bool = False
    is_class: bool = False
    children: dict[str, "_Node"] = field(default_factory=dict)

    def descendants(self) -> Iterator["_Node"]:
        for child in self.children.values():
            yield child
            yield from child.descendants()


class FolderReader:
    def __init__(self, stated_classes: Collection[str] = ()) -> None:
        self._stated = {folded(name) for name in stated_classes if not names.says_unsorted(name)}

    def read(self, paths: Collection[str]) -> dict[str, Folder]:
        """The meaning of each of the folders that hold videos."""
        folders = {path: self._parse(path) for path in paths}
        folders |= _subsets_that_are_classes(folders)
        top = _Node()
        for folder in folders.values():
            node = top
            for name in folder.candidates:
                node = node.children.setdefault(folded(name), _Node(name))
            node.has_videos = True
        self._choose_classes(top)
        return {path: replace(folder, label=_label(folder, top)) for path, folder in folders.items()}

    def is_unlabelled(self, path: str) -> bool:
        return bool(self._parse(path).unlabelled_by)

    def is_class_name(self, name: str) -> bool:
        return folded(name) in self._stated or names.is_action(name)

    def _parse(self, path: str) -> Folder:
        candidates: list[str] = []
        numbered: list[str] = []
        said: dict[str, str] = {}
        for name in filter(None, path.split("/")):
            if folded(name) in self._stated:
                candidates.append(name)
            elif names.says_unlabelled(name):
                said.setdefault("unlabelled_by", name)
            elif names.says_unsorted(name):
                if not any(map(self.is_class_name, candidates)):
                    said.setdefault("unlabelled_by", name)
            elif "subset" not in said and (subset := names.subset_named(name)):
                said["subset"] = subset
            elif names.is_subject(name):
                said.setdefault("group", caseless(name))
            elif names.is_camera(name):
                said.setdefault("view", caseless(name))
            elif not names.is_container(name):
                (numbered if names.is_numbered(name) else candidates).append(name)
        return Folder(() if "unlabelled_by" in said else tuple(candidates or numbered[:1]), **said)

    def _choose_classes(self, parent: _Node) -> None:
        # What lies in a class, such as a folder for each person, is no class elsewhere either.
        in_classes = {
            key for node in parent.children.values() if self.is_class_name(node.name) for key in node.children
        }
        for key, node in parent.children.items():
            inner = [other.name for other in node.descendants()]
            holding_actions = sum(
                any(names.is_action(each.name) for each in (child, *child.descendants()))
                for child in node.children.values()
            )
            if key in self._stated or not inner:
                node.is_class = True
            elif any(folded(name) in self._stated for name in inner):
                node.is_class = False
            elif names.is_action(node.name):
                node.is_class = True
            elif 2 * holding_actions >= len(node.children):
                node.is_class = False
            elif not holding_actions and (node.has_videos or in_classes & node.children.keys()):
                node.is_class = True
            elif len(parent.children) > 1:
                raise NcdError(
                    f"{node.name!r} could be a class, or hold the classes "
                    f"{name_some(child.name for child in node.children.values())}; "
                    f"name the class folders, one a line, in a {CLASSES_FILE} at the top, or add a clips.csv"
                )
            if not node.is_class:
                self._choose_classes(node)


def _subsets_that_are_classes(folders: dict[str, Folder]) -> dict[str, Folder]:
    """`train/` beside `bus/`, or `valid/` beside `invalid/`, is a class if it holds videos and no folders."""
    parents = {posixpath.dirname(path) for path, folder in folders.items() if folder.candidates and not folder.subset}
    return {
        path: replace(folder, candidates=(posixpath.basename(path),), subset="")
        for path, folder in folders.items()
        if folded(posixpath.basename(path)) in ("train", "training", "valid")
        and not (folder.candidates or folder.unlabelled_by)
        and posixpath.dirname(path) in parents
        and not any(other.startswith(f"{path}/") for other in folders)
    }


def _label(folder: Folder, top: _Node) -> str | None:
    node = top
    for name in folder.candidates:
        node = node.children[folded(name)]
        if node.is_class:
            return name
    return None


def describe(folders: dict[str, Folder]) -> list[str]:
    """How the folders were read, wherever that is more than a folder for each class."""
    above, below = set[str](), defaultdict[str, set[str]](set)
    for path, folder in folders.items():
        if folder.label:
            parts = path.split("/")
            at = parts.index(folder.label)
            above.update(
                name
                for name in parts[:at]
                if not names.subset_named(name) and caseless(name) not in (folder.group, folder.view)
            )
            below[folder.label].update(folder.candidates[folder.candidates.index(folder.label) + 1 :][:1])
    lines = ["Each class is a folder."] if below else []
    if above:
        lines.append(f"The classes are the folders inside {name_some(above)}.")
    if merged := [f"{label}/{name}" for label, inner in below.items() for name in inner]:
        lines.append(f"These count as the class that holds them: {name_some(merged)}.")
    for column, what in (("unlabelled_by", "Unlabelled"), ("group", "Groups"), ("view", "Views")):
        if found := {getattr(folder, column) for folder in folders.values()} - {""}:
            lines.append(f"{what}, by the folder's name: {name_some(found)}.")
    return lines
