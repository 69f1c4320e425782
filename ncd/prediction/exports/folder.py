"""A folder of exports: what each video's files are called, and which files ncd may replace."""

import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ncd.core.files import digest, write_atomically
from ncd.datasets.names import caseless, name_some
from ncd.errors import UNSAFE, NcdError

# A line for each file that ncd has written. Lines are only added, so a crash or a second writer loses none.
RECORD = ".ncd-exports.jsonl"
# File systems allow 255, and a suffix follows.
MAX_NAME_BYTES = 200
MAX_FOLDERS_IN_NAME = 3
_NOT_IN_FILE_NAMES = re.compile(rf'{UNSAFE.pattern}|[<>:"/\\|?*]')


class Written(NamedTuple):
    file: str
    sha256: str
    # The rest is empty for a file of all videos.
    name: str = ""
    video: str = ""
    relative_video: str = ""  # still right once the folder has moved together with the videos


class ExportFolder:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise NcdError(f"{path} is a file, and the exports need a folder")
        self.path = path
        self._record = _read_record(path / RECORD)
        self._checksums = {(entry.file, entry.sha256) for entry in self._record}

    def names(self, videos: Sequence[Path]) -> dict[Path, str]:
        """The start of each video's file names. It stays the same in later runs, and no other video gets it."""
        earlier = {entry.name: entry for entry in self._record if entry.name}
        by_path = {entry.video: name for name, entry in earlier.items()}
        moved = {entry.relative_video: name for name, entry in earlier.items() if not Path(entry.video).exists()}
        places = {video: real_place(video) for video in videos}
        names = {place: by_path[str(place)] for place in places.values() if str(place) in by_path}
        for place in set(places.values()) - set(names):
            relative = relative_path(place, self.path)
            if relative in moved and moved[relative] not in names.values():
                names[place] = moved[relative]
        others = {Path(entry.video) for entry in earlier.values()}
        names |= _new_names(set(places.values()) - set(names), others, earlier)
        return {video: names[place] for video, place in places.items()}

    def refuse_users_work(self, files: Iterable[str]) -> None:
        if theirs := [file for file in files if self._is_users_work(file)]:
            them = "it" if len(theirs) == 1 else "them"
            raise NcdError(
                f"will not overwrite {name_some(theirs)} in {self.path}: someone has edited {them}, or ncd did not "
                f"write {them} there; move {them} or choose another folder"
            )

    def write(self, file: str, content: bytes, name: str = "", video: Path | None = None) -> None:
        # Someone may have saved it while the files before it were written.
        self.refuse_users_work([file])
        places = (str(real_place(video)), relative_path(video, self.path) or "") if video else ()
        entry = Written(file, _checksum(content), name, *places)
        self.path.mkdir(parents=True, exist_ok=True)
        # The record comes first, so that a crash leaves no file that would pass for a user's.
        with (self.path / RECORD).open("a", encoding="ascii") as record:
            record.write(f"\n{json.dumps(entry._asdict())}")
        write_atomically(self.path / file, content)

    def _is_users_work(self, file: str) -> bool:
        path = self.path / file
        if path.is_symlink() or path.is_dir():
            return True
        return path.exists() and (file, _checksum(path.read_bytes())) not in self._checksums


def relative_path(video: Path, folder: Path) -> str | None:
    """With forward slashes. None where Windows has them on different drives."""
    with suppress(ValueError):
        return Path(os.path.relpath(real_place(video), folder.resolve())).as_posix()
    return None


def real_place(video: Path) -> Path:
    """A video that is itself a link keeps its name, since the link may lead into a cache of hashes."""
    return video.parent.resolve() / video.name


def _checksum(content: bytes) -> str:
    """Git may change the line endings, which is nobody's work."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read_record(path: Path) -> list[Written]:
    entries = []
    for line in path.read_bytes().splitlines() if path.exists() else []:
        # A line that a crash cut short stands for a file that was never written.
        with suppress(ValueError, TypeError):
            entries.append(Written(**json.loads(line)))
    return entries


def _new_names(videos: set[Path], others: set[Path], taken: Iterable[str]) -> dict[Path, str]:
    """The first of each video's choices that tells it from all the rest, also where file names ignore case."""
    choices = {video: _choices(video) for video in videos | others}
    rivals = Counter(name for each in choices.values() for name in set(map(caseless, each)))
    rivals.update(map(caseless, taken))
    return {
        video: next((name for name in choices[video] if rivals[caseless(name)] == 1), choices[video][-1])
        for video in videos
    }


def _choices(video: Path) -> list[str]:
    folders = video.parent.parts[1:]
    names = [video.stem, f"{video.stem}_{video.suffix[1:]}"]
    names += ["_".join([*folders[-count:], video.stem]) for count in range(1, MAX_FOLDERS_IN_NAME + 1)]
    safe = [_NOT_IN_FILE_NAMES.sub("_", name).encode()[:MAX_NAME_BYTES].decode(errors="ignore") for name in names]
    safe = [name.strip() or "_" for name in safe]
    return [*safe, f"{safe[0]}_{digest(str(video))}"]
