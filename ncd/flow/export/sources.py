"""From the command's arguments to videos, each with the name of its output."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from ncd.core.tables import read_lines
from ncd.errors import NcdError
from ncd.flow.export.outputs import RECEIPT
from ncd.video.files import find_videos

LIST_EXTENSIONS = (".txt", ".list", ".lst")


@dataclass(frozen=True)
class Source:
    video: Path
    name: PurePath  # its output folder, relative to `--out`


def find_sources(arguments: Sequence[Path], class_folders: bool) -> list[Source]:
    """The videos in these files, folders and lists. A missing one is kept, to be named as bad later."""
    sources: dict[tuple[str, PurePath], Source] = {}
    for argument in arguments:
        is_list = argument.suffix.lower() in LIST_EXTENSIONS and not argument.is_dir()
        paths = _listed_paths(argument) if is_list else [argument]
        found = [source for path in paths for source in _sources_at(path, class_folders)]
        if not found:
            raise NcdError(f"there are no videos in {argument}")
        for source in found:
            sources.setdefault((os.path.realpath(source.video), source.name), source)
    return list(sources.values())


def name_clashes(sources: Sequence[Source]) -> dict[Source, str]:
    """The videos whose output folder another video needs too, with the reason."""
    users: dict[PurePath, list[Source]] = defaultdict(list)
    for source in sources:
        for folder in (source.name, *source.name.parents):
            users[folder].append(source)
    clashes = {}
    for source in sources:
        if other := next((user for user in users[source.name] if user != source), None):
            clashes[source] = (
                f"it would share the output folder {source.name} with {other.video}; "
                "rename one, or tell them apart by their folders with --class-folders"
            )
    return clashes


def _listed_paths(list_file: Path) -> Iterator[Path]:
    for line in filter(None, map(str.strip, read_lines(list_file))):
        # The lists of UCF101 and MMAction2 put a class number after each path.
        spellings = (line, re.sub(r"\s+\d+$", "", line).replace("\\", "/"))
        places = [folder / spelling for folder in (list_file.parent, Path()) for spelling in spellings]
        yield next(filter(os.path.exists, places), places[1])


def _sources_at(path: Path, class_folders: bool) -> Iterator[Source]:
    if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where it may not look)
        yield _source(path, PurePath(path.name), class_folders)
        return
    for relative in find_videos(path):
        video = path / relative
        # The output folder may lie among the videos, and a preview is not one of them.
        if not video.with_name(RECEIPT).exists():
            yield _source(video, PurePath(relative), class_folders)


def _source(video: Path, relative: PurePath, class_folders: bool) -> Source:
    folder = relative.parent
    if class_folders and not folder.parts:
        folder = PurePath(PurePath(os.path.normpath(video.absolute())).parent.name)
    # A stem of dots would name the output folder itself, or the one above it.
    return Source(video, folder / (relative.stem if relative.stem.strip(".") else relative.name))
