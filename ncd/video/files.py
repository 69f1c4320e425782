"""Finding the video files under a folder, and saying why each other entry is skipped."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

logger = logging.getLogger(__name__)


def _extensions(names: str) -> set[str]:
    return set(names.split())


_VIDEOS = _extensions(
    "mp4 m4v mov qt 3gp 3g2 3gpp avi divx xvid mkv webm ogv ogm flv f4v wmv asf wtv dvr-ms rm rmvb amv nut ivf y4m gif "
    "mpg mpeg mpe m1v m2v mpv vob vro mod tod ts mts m2t m2ts trp mxf dv "
    "h264 264 avc h265 265 hevc dav mjpeg mjpg"
)
_TABLES = _extensions("csv tsv xlsx xlsm xls ods numbers")
_ARCHIVES = _extensions("zip rar 7z tar gz tgz bz2 xz")
_NOT_VIDEOS = _extensions(
    "txt md rst pdf doc docx html json xml xgtf yaml yml toml ini cfg log db dvc py ipynb sh m r mat npy npz "
    "jpg jpeg png bmp tif tiff webp heic svg thm wav mp3 m4a aac flac srt vtt xmp aae moi pfsx"
)
# Archivers, file servers and Windows keep previews and deleted videos in these.
_SYSTEM_FOLDERS = {"__macosx", "@eadir", "#recycle", "$recycle.bin", "system volume information", "lost+found"}
_PATHS_IN_A_WARNING = 5

UNUSED_TABLE = "the table is not used; to have it read, call it clips.csv or clips.xlsx"
ANNOTATION_SUFFIXES = (".boris", ".eaf")
ANNOTATION_FILE = "it holds annotations"


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str
    harmless: bool = False  # it holds no footage or labels, so it earns no warning


@dataclass(frozen=True)
class Contents:
    """Paths are sorted, and relative to the folder, with forward slashes."""

    videos: list[str] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def find_videos(root: Path) -> list[str]:
    """The videos under a folder, with a warning of whatever else may hold footage."""
    contents = walk_folder(root)
    warn_of_skipped(entry for entry in contents.skipped if entry.reason not in (UNUSED_TABLE, ANNOTATION_FILE))
    return contents.videos


def walk_folder(root: Path) -> Contents:
    """Links are followed, except back up to a folder that holds them. No file is opened."""
    real_root, found = root.resolve(), Contents()
    ancestors = {_identity(folder) for folder in (real_root, *real_root.parents)}
    _walk(list(os.scandir(real_root)), "", ancestors, found)
    return Contents(sorted(found.videos), sorted(found.skipped, key=lambda entry: entry.path))


def paths_by_reason(skipped: Iterable[Skipped]) -> dict[str, list[str]]:
    paths = defaultdict(list)
    for entry in skipped:
        paths[entry.reason].append(entry.path)
    return paths


def warn_of_skipped(skipped: Iterable[Skipped]) -> None:
    for reason, paths in paths_by_reason(entry for entry in skipped if not entry.harmless).items():
        more = f" and {len(paths) - _PATHS_IN_A_WARNING} more" if len(paths) > _PATHS_IN_A_WARNING else ""
        logger.warning("skipped %s%s: %s", ", ".join(map(repr, paths[:_PATHS_IN_A_WARNING])), more, reason)


def _identity(folder: Path) -> tuple[int, int]:
    # Not from a directory entry, whose inode is always 0 on Windows.
    status = folder.stat()
    return status.st_dev, status.st_ino


def _walk(entries: list[os.DirEntry[str]], prefix: str, ancestors: set[tuple[int, int]], found: Contents) -> None:
    for entry in entries:
        path, name = prefix + entry.name, entry.name.casefold()
        extension = name.rpartition(".")[2] if "." in name else ""
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            is_video = extension in _VIDEOS and not name.startswith("._")
            found.skipped.append(Skipped(path, "it is hidden, or belongs to the system", harmless=not is_video))
        elif entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 (Path.exists raises where it may not look)
            if extension in _VIDEOS:
                # It stays a clip, so that it counts among those that cannot be read.
                found.videos.append(path)
            else:
                reason = f"it links to {str(Path(entry).readlink())!r}, which is missing or not mounted"
                found.skipped.append(Skipped(path, reason))
        elif entry.is_dir():
            _enter(Path(entry), path, ancestors, found)
        elif extension in _VIDEOS:
            found.videos.append(path)
        else:
            found.skipped.append(_other_file(path, extension))


def _enter(folder: Path, path: str, ancestors: set[tuple[int, int]], found: Contents) -> None:
    try:
        identity, entries = _identity(folder), list(os.scandir(folder))
    except OSError as error:
        found.skipped.append(Skipped(path, f"the folder cannot be read: {error.strerror}"))
        return
    if identity in ancestors:
        found.skipped.append(Skipped(path, "it links back to a folder that holds it", harmless=True))
        return
    if all(entry.name.startswith(".") for entry in entries):
        found.skipped.append(Skipped(path, "the folder is empty, or is a share that is not mounted"))
    _walk(entries, f"{path}/", ancestors | {identity}, found)


def _other_file(path: str, extension: str) -> Skipped:
    # Excel keeps a lock file, `~$name`, beside an open workbook.
    if extension in _NOT_VIDEOS or path.rpartition("/")[2].startswith("~$"):
        return Skipped(path, "it is not a video", harmless=True)
    if extension in _TABLES:
        return Skipped(path, UNUSED_TABLE)
    if f".{extension}" in ANNOTATION_SUFFIXES:
        return Skipped(path, ANNOTATION_FILE)
    if extension in _ARCHIVES:
        return Skipped(path, "it is an archive; unpack it to have its videos read")
    what = f"{'.' + extension!r} is not a known video extension" if extension else "it has no extension"
    return Skipped(path, f"{what}; if it is a video, rename it or list it in a clips.csv")
