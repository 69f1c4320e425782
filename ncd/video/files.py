"""Finding the video files under a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

_EXTENSIONS = (
    *(
        ".mp4",
        ".m4v",
        ".mov",
        ".qt",
        ".3gp",
        ".3g2",
        ".avi",
        ".divx",
        ".mkv",
        ".webm",
        ".ogv",
        ".flv",
        ".f4v",
    ),
    *(".mpg", ".mpeg", ".m2v", ".vob", ".ts", ".mts", ".m2ts", ".mxf", ".dv", ".wmv", ".asf", ".y4m", ".gif"),
)
# Archivers, file servers and Windows keep previews and deleted videos in these.
_SYSTEM_FOLDERS = {
    "__macosx",
    "@eadir",
    "#recycle",
    "$recycle.bin",
    "system volume information",
    "lost+found",
}


def find_videos(root: Path) -> list[str]:
    """Sorted paths relative to the root. Links are followed, except back up to a folder that holds them."""
    real_root = root.resolve()
    return sorted(_walk(str(real_root), "", {_identity(folder) for folder in (real_root, *real_root.parents)}))


def _identity(folder: Path | os.DirEntry[str]) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _walk(folder: str, prefix: str, ancestors: set[tuple[int, int]]) -> Iterator[str]:
    for entry in list(os.scandir(folder)):
        name = entry.name.casefold()
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            continue
        # `is_dir` raises on a link that points at itself.
        if Path(entry).is_dir() if entry.is_symlink() else entry.is_dir():
            if (identity := _identity(entry)) not in ancestors:
                yield from _walk(entry.path, f"{prefix}{entry.name}/", ancestors | {identity})
        elif name.endswith(_EXTENSIONS):
            yield prefix + entry.name
