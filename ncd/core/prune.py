"""Freeing the store. Only files that a cache's own usage records name, and unfinished writes, are deleted."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from ncd.core.files import allow_removal
from ncd.core.store import MARKER_FILE, READER_SUFFIX, USAGE_SUFFIX, store_lock

CACHE_NAME = re.compile(r"\w+-[0-9a-f]{20}")
USAGE_NAME = re.compile(rf"[0-9a-f]{{20}}{re.escape(USAGE_SUFFIX)}")
# safetensors writes through a temporary file of its own.
UNFINISHED_NAME = re.compile(r"\.[0-9a-f]{32}\.partial|\.tmp[0-9A-Za-z]{6}")
READER_NAME = re.compile(rf"\.[0-9a-f]{{32}}{re.escape(READER_SUFFIX)}")
DAY_SECONDS = 24 * 60 * 60


@dataclass(frozen=True)
class Pruned:
    name: str
    files: int = 0
    freed_bytes: int = 0
    in_use: bool = False


def prune_store(store: Path, days: float, everything: bool = False, dry_run: bool = False) -> Iterator[Pruned]:
    """Delete what no run has used for `days`, but keep what the last run of each kind of work used.

    DVC skips a stage that is up to date, so the entries of the current dataset can be of any age.
    """
    caches = [folder for folder in sorted(store.glob("*")) if _is_cache(folder)]
    latest: dict[str, float] = {}
    for folder in caches:
        latest[_work(folder)] = max([latest.get(_work(folder), 0), *_files(folder, USAGE_NAME).values()])
    now = time.time()
    for folder in caches:
        keep_from = float("inf") if everything else min(now - days * DAY_SECONDS, latest[_work(folder)])
        yield prune_cache(folder, keep_from, dry_run)
    # These are written under no lock, so only their age shows that their writer is gone.
    drafts = [path for path, written in _files(store, UNFINISHED_NAME).items() if written < now - DAY_SECONDS]
    yield _delete("hashes.json", drafts, dry_run)


def prune_cache(folder: Path, keep_from: float = float("inf"), dry_run: bool = False) -> Pruned:
    """Delete the entries that were last used before the time `keep_from`, unless the cache is in use."""
    with store_lock(folder.parent):
        if _is_in_use(folder):
            return Pruned(folder.name, in_use=True)
        records = _files(folder, USAGE_NAME)
        expired = [record for record, written in records.items() if written < keep_from]
        unused = _recorded(expired) - _recorded([record for record in records if record not in expired])
        # Taken from the folder's listing, so that no name in a record can lead out of it.
        entries = [path for path in _files(folder) if path.name in unused]
        # Records go last: a prune that is interrupted can then be finished by the next.
        pruned = _delete(folder.name, [*entries, *_files(folder, UNFINISHED_NAME), *expired], dry_run)
        if not dry_run and [path.name for path in folder.iterdir()] == [MARKER_FILE]:
            (folder / MARKER_FILE).unlink()
            folder.rmdir()
        return pruned


def _is_in_use(folder: Path) -> bool:
    for reader in _files(folder, READER_NAME):
        try:
            with FileLock(reader, timeout=0):
                pass
        except Timeout:
            return True
        # Its process has died.
        reader.unlink(missing_ok=True)
    return False


def _is_cache(folder: Path) -> bool:
    return bool(CACHE_NAME.fullmatch(folder.name)) and not folder.is_symlink() and (folder / MARKER_FILE).is_file()


def _work(folder: Path) -> str:
    return folder.name.rpartition("-")[0]


def _files(folder: Path, pattern: re.Pattern[str] | None = None) -> dict[Path, float]:
    """The plain files with such a name, and when each was written."""
    files = {}
    for path in folder.glob("*"):
        if (pattern is None or pattern.fullmatch(path.name)) and not path.is_symlink() and path.is_file():
            with suppress(FileNotFoundError):
                files[path] = path.stat().st_mtime
    return files


def _recorded(records: list[Path]) -> set[str]:
    names = set()
    for record in records:
        # A power cut can leave a record empty.
        with suppress(ValueError):
            names.update(json.loads(record.read_bytes()))
    return names


def _delete(name: str, files: list[Path], dry_run: bool) -> Pruned:
    # A file that is also an out, or in DVC's cache, frees nothing.
    freed_bytes = sum(status.st_size for status in map(Path.stat, files) if status.st_nlink == 1)
    if not dry_run:
        for path in files:
            allow_removal(path)
            path.unlink(missing_ok=True)
    return Pruned(name, len(files), freed_bytes)
