"""Finding the videos that annotation files name by the paths of another machine."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from ncd.datasets.names import caseless, name_some
from ncd.errors import NcdError

_FILE_URL = re.compile(r"^file:(//localhost|//(?=[/.]|[a-z]:))?(/(?=[a-z]:))?", re.IGNORECASE)


class Link(NamedTuple):
    file: Path  # the annotation file
    paths: tuple[str, ...]  # the ways in which it writes one video's path


class _Match(NamedTuple):
    video: str
    by_name_alone: bool
    folder: str  # the name of the folder in which the link expects the video


def file_name(written: str) -> str:
    return _plain(written).rpartition("/")[2]


def find_linked(links: Iterable[Link], videos: Iterable[str], base: Path) -> dict[Link, str]:
    """Which of the videos, whose paths start from `base`, each link means. Those that are missing are left out."""
    by_name = defaultdict(list)
    for video in videos:
        by_name[caseless(file_name(video))].append(video)
    claims: dict[str, dict[Link, _Match]] = defaultdict(dict)
    for link in dict.fromkeys(links):
        names = dict.fromkeys(caseless(file_name(path)) for path in link.paths)
        if match := _best_match(link, [video for name in names for video in by_name[name]], base):
            claims[match.video][link] = match
    return {link: video for video, matches in claims.items() for link in _rightful(video, matches)}


def _plain(written: str) -> str:
    return _FILE_URL.sub("", written.replace("\\", "/"))


def _absolute(folder: Path, path: str) -> str:
    return os.path.abspath(folder / path).replace(os.sep, "/")  # noqa: PTH100 (links are not followed)


def _common_end(first: str, second: str) -> int:
    pairs = zip(*(reversed(caseless(path).split("/")) for path in (first, second)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _best_match(link: Link, namesakes: list[str], base: Path) -> _Match | None:
    """Where the path leads, or else the namesake whose folders agree furthest, or else the one beside the file."""
    paths, home = [_plain(path) for path in link.paths], _absolute(link.file.parent, "")
    places = {video: _absolute(base, video) for video in namesakes}
    targets = [_absolute(link.file.parent, path) for path in paths]
    folder = caseless(posixpath.basename(posixpath.dirname(targets[-1])))
    for target in targets:
        if exact := [video for video, place in places.items() if place == target]:
            return _Match(exact[0], False, folder)
    # A file that is where the link says is no namesake from another folder.
    here = [target for target in targets if target.startswith(f"{home}/") and os.path.isfile(target)]  # noqa: PTH113
    if here:
        needed = here[0].removeprefix(f"{home}/").count("/") + 1
        places = {v: place for v, place in places.items() if _common_end(here[0], v) >= min(needed, v.count("/") + 1)}
    ranks = {
        video: (max(_common_end(target, place) for target in targets), place.startswith(f"{home}/"))
        for video, place in places.items()
    }
    top = max(ranks.values(), default=None)
    best = [video for video, rank in ranks.items() if rank == top]
    if len(best) > 1:
        raise NcdError(
            f"{link.file}: its video {link.paths[-1]!r} could be any of {name_some(best)}; "
            "link the right one, or move the file into that one's folder"
        )
    return _Match(best[0], ranks[best[0]][0] == 1, folder) if best else None


def _rightful(video: str, matches: dict[Link, _Match]) -> list[Link]:
    """Cameras reuse names. The labels of a missing `day2/cam.mp4` must not go to `day1/cam.mp4`."""
    sure = {link: match.folder for link, match in matches.items() if not match.by_name_alone}
    if sure and "/" in video:
        return [link for link, match in matches.items() if link in sure or match.folder in sure.values()]
    first_in_file: dict[Path, Link] = {}
    for link, match in matches.items():
        if matches[other := first_in_file.setdefault(link.file, link)].folder != match.folder:
            raise NcdError(
                f"{link.file}: its videos {other.paths[-1]!r} and {link.paths[-1]!r} could both be {video!r}; "
                "keep each video in a folder of the name that it had, or link the right one"
            )
    return list(matches)
